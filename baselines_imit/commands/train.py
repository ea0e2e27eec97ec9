"""Train a policy: what run.py does when it is given flags alone."""

from __future__ import annotations

from typing import Any, Sequence

from baselines_imit import registry
from baselines_imit.commands.parsing import read_flags
from baselines_imit.engine.learner import Learner
from baselines_imit.runs import training_run
from baselines_imit.runs.plan import Plan, RunOptions, make_plan, presets_of, settings_class, with_config
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError

# argparse let baselines' flags be shortened, and commands with --num_timestep are common.
_MAY_BE_SHORTENED = ("num_timesteps", "network", "reward_scale", "save_path", "log_path")
_SHORTEST = 6


def _given(argv: Sequence[str]) -> dict[str, Any]:
    learners = [settings_class(alg) for alg in registry.LEARNERS]
    flags, words = read_flags(argv, RunOptions, *learners)
    if words:
        raise UserError(
            f"Unexpected word '{words[0]}'. Write settings as --name=value, and quote values that hold spaces."
        )
    return with_config({_in_full(name): value for name, value in flags.items()})


def _in_full(name: str) -> str:
    return next((full for full in _MAY_BE_SHORTENED if len(name) >= _SHORTEST and full.startswith(name)), name)


def help_text(argv: Sequence[str]) -> str:
    """The run's flags; with --alg also the learner's settings, with the values that this command would use."""
    given = _given([word for word in argv if word not in ("-h", "--help")])
    if "alg" not in given:
        return f"Flags for training (--alg=NAME --help adds that learner's settings):\n{RunOptions.help({})}"
    plan = make_plan(given if "env" in given else {**given, "env": "Hopper-v2"})
    options, values = plan.options, plan.as_dict()
    presets = ", ".join(presets_of(options.alg))
    return (
        f"Flags for training:\n{RunOptions.help(values)}\n\n"
        f"Settings of {options.alg}, with their values on {options.env} under the preset '{options.preset}' "
        f"(presets: {presets}):\n{plan.settings.help(values, leave_out=['save_path', 'checkpoint_dir'])}"
    )


def plan_from(argv: Sequence[str]) -> Plan:
    return make_plan(_given(argv))


def main(argv: Sequence[str]) -> Learner | None:
    mpi.refuse_lone_tasks()
    return training_run.run(plan_from(argv), argv)
