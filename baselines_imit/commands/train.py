"""Train a policy: what run.py does when it is given flags alone."""

from __future__ import annotations

from typing import Any, Container, Mapping, Sequence

from baselines_imit import registry
from baselines_imit.commands.parsing import read_flags
from baselines_imit.engine.learner import Learner
from baselines_imit.runs import training_run
from baselines_imit.runs.plan import Plan, RunOptions, make_plan, presets_of, with_config
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError

# argparse let baselines' flags be shortened, and commands with --num_timestep are common.
_MAY_BE_SHORTENED = ("num_timesteps", "network", "reward_scale", "save_path", "log_path")
_SHORTEST = 6
_ONLY_FOR_LEARN = ("save_path", "checkpoint_dir")  # a command has its own save_path, and a run folder


def _flags(argv: Sequence[str]) -> dict[str, Any]:
    learners = [registry.learner_class(alg).settings_class({}) for alg in registry.LEARNERS]
    flags, words = read_flags(argv, RunOptions, *learners)
    if words:
        raise UserError(
            f"Unexpected word '{words[0]}'. Write settings as --name=value, and quote values that hold spaces."
        )
    return {_in_full(name): value for name, value in flags.items()}


def _in_full(name: str) -> str:
    return next((full for full in _MAY_BE_SHORTENED if len(name) >= _SHORTEST and full.startswith(name)), name)


def help_text(argv: Sequence[str]) -> str:
    """The main flags, or with --all every one. --alg adds the learner's, with the values that the command would use."""
    given = with_config(_flags([word for word in argv if word not in ("-h", "--help", "--all")]))
    only_main = "--all" not in argv
    more = ["--help --all lists every flag."] if only_main else []
    if "alg" not in given:
        more.append("--alg=NAME --help adds that learner's settings.")
        return "\n\n".join([*_sections(RunOptions, {}, only_main), " ".join(more)])
    plan = make_plan(given if "env" in given else {**given, "env": "Hopper-v2"})
    options, values, learner = plan.options, plan.as_dict(), type(plan.settings)
    introduction = (
        f"The values are those of {options.alg} on {options.env} under the preset '{options.preset}' "
        f"(presets: {', '.join(presets_of(options.alg))})."
    )
    hidden = [name for name in learner.declared() if name in _ONLY_FOR_LEARN or not learner.has_setting(name)]
    sections = [*_sections(RunOptions, values, only_main), *_sections(learner, values, only_main, hidden)]
    return "\n\n".join([introduction, *sections, *more])


def _sections(settings: Any, values: Mapping[str, Any], only_main: bool, hidden: Container[str] = ()) -> list[str]:
    sections = []
    for heading, names in settings.help_groups(only_main).items():
        entries = [settings.help_entry(name, values) for name in names if name not in hidden]
        if entries:
            sections.append("\n".join([f"{heading or 'Reading demonstration files'}:", *entries]))
    return sections


def plan_from(argv: Sequence[str]) -> Plan:
    flags = _flags(argv)
    return make_plan(with_config(flags), typed=flags)


def main(argv: Sequence[str]) -> Learner | None:
    mpi.refuse_lone_tasks()
    return training_run.run(plan_from(argv), argv)
