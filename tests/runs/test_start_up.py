"""How a command sets up its process and its plan."""

import json

import pytest
from helpers import run_python

from baselines_imit.commands.train import plan_from
from baselines_imit.runs import config_file
from baselines_imit.runtime.errors import UserError

REPORT = """
import os, sys
from baselines_imit import run
from baselines_imit.runtime import mpi, tf
mpi.usable_cores = lambda: {0, 1, 2}
run.%s()
print(os.environ["TF_ENABLE_ONEDNN_OPTS"], tf.image_threads())
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("entry", "env", "expected"),
    [("cli", "toy_envs:Pixels", "1 3"), ("cli", "CartPole-v1", "0 1"), ("main", "toy_envs:Pixels", "0 1")],
)
def test_only_a_command_on_images_gets_onednn_and_threads(entry, env, expected, monkeypatch):
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS", raising=False)
    flags = ["--alg=ppo2", f"--env={env}", "--num_env=1", "--nsteps=8", "--max_iters=1", "--num_eval=0"]
    assert run_python("-c", REPORT % entry, *flags).stdout.splitlines()[-1] == expected


@pytest.mark.parametrize(("flags", "num_env", "batch"), [([], 8, 2048), (["--num_env=3"], 3, 2049)])
def test_the_fast_preset_chooses_its_envs_unless_they_are_given(flags, num_env, batch):
    plan = plan_from(["--alg=gail", "--env=Hopper-v2", "--preset=fast", *flags])
    assert (plan.options.num_env, plan.settings.timesteps_per_batch) == (num_env, batch)
    assert ("num_env" in plan.changed) == bool(flags)


def test_the_fast_preset_refuses_an_off_policy_generator():
    with pytest.raises(UserError, match="for an on-policy generator"):
        plan_from(["--alg=gail", "--env=Hopper-v2", "--preset=fast", "--generator=sac"])


def test_a_run_that_is_older_than_a_setting_keeps_its_default(tmp_path):
    flags = ["--alg=deepq", "--env=CartPole-v1", "--preset=tuned"]
    plan = plan_from(flags)
    assert plan.settings.huber_delta == 100
    settings = {name: value for name, value in plan.as_dict().items() if name != "huber_delta"}
    config = {"format": config_file.FORMAT, "version": 1, "settings": settings}
    (tmp_path / "config.json").write_text(json.dumps(config))

    for again in (["--resume", f"--log_path={tmp_path}"], [f"--config={tmp_path / 'config.json'}"]):
        assert plan_from(again).settings.huber_delta == 1
        assert plan_from([*flags, *again]).settings.huber_delta == 1
        assert plan_from([*again, "--huber_delta=5"]).settings.huber_delta == 5
