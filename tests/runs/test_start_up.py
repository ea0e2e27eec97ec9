"""How a command sets up its process, and the preset that chooses its own envs."""

import pytest
from helpers import run_python

from baselines_imit.commands.train import plan_from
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
