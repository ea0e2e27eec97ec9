"""Each script of examples/, through `exec`."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from forked import run_exec
from helpers import ROOT, needs_mpi, read_monitor, read_progress, run_cli

from baselines_imit import load_policy

EXAMPLES = ROOT / "examples"
pytestmark = pytest.mark.slow


def example(name, flags=""):
    return run_exec(EXAMPLES / name, *flags.split())


def test_bgail_launcher():
    result = example("bgail_launcher.py", "--alg=gail --max_iters=2 --timesteps_per_batch=200")
    assert "gail with 1 particle" in result.stdout
    assert "Running Hopper-v2 for Hopper-v1" in result.stderr
    assert read_progress("outputs")[1]["TimestepsSoFar"] == read_monitor("outputs/0.monitor.csv")[:, 1].sum()
    assert Path("outputs/model-final").is_file()


@needs_mpi
def test_trpo_from_a_config_file_on_two_ranks():
    run_cli("exec", EXAMPLES / "trpo_from_config.py", EXAMPLES / "trpo_config.yaml", ranks=2)
    rows = read_progress("log/trpo_from_config")
    assert [row["TimestepsSoFar"] for row in rows] == [1024 * number for number in range(1, 7)]
    assert rows[-1]["EpRewMean"] > 1.5 * rows[0]["EpRewMean"]
    assert load_policy("log/trpo_from_config/policy").predict(np.zeros(4))[0].shape == (1,)


def test_namespace_arguments():
    assert float(re.search(r"mean return: (\S+)", example("namespace_arguments.py").stdout)[1]) > 60  # random: 22


def test_saving_loop():
    example("saving_loop.py", "--env=Hopper-v2 --num_timesteps=512 --nsteps=256 --nminibatches=2 --log_path=loop")
    counts = [[rms.count for rms in pickle.loads(Path(f"loop/rms-{i}").read_bytes())] for i in range(2)]
    np.testing.assert_allclose(counts, [[256, 256], [512, 512]], atol=1e-3)
    obs = np.random.RandomState(0).randn(5, 11)
    own, matching, stale = (
        load_policy("loop/model-1", it).predict(obs)[0] for it in (None, "loop/rms-1", "loop/rms-0")
    )
    np.testing.assert_array_equal(own, matching)
    assert not np.array_equal(own, stale)


def test_copos_launcher():
    flags = "--env=Hopper-v2 --num_timesteps=512 --timesteps_per_batch=256 --log_path=copos"
    entropy, beta = re.search(
        r"initial entropy: (\S+), beta: (\S+)", example("copos_launcher.py", flags).stdout
    ).groups()
    assert float(entropy) == float(beta) == pytest.approx(1.5 * np.log(2 * np.pi * np.e))
    first, second = (row["Entropy"] for row in read_progress("copos"))
    assert float(entropy) > first > second


def test_a_fork_with_its_own_learner():
    example("own_learner/run.py", "--alg=npg --env=CartPole-v1 --num_timesteps=4000 --log_path=npg")
    rows = read_progress("npg")
    assert rows[-1]["EpRewMean"] > 1.5 * rows[0]["EpRewMean"]
