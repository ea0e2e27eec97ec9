"""What can be known of a sweep's trials without starting a process: that they can run, and which are finished."""

from __future__ import annotations

import contextlib
import re
from typing import Any, Sequence

from baselines_imit.envs.stand_in import NO_ENV
from baselines_imit.runs import inputs, resume
from baselines_imit.runs.environment import build_scoring_env
from baselines_imit.runs.plan import Plan
from baselines_imit.runs.training_run import with_inputs
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage.files import noting_inputs, user_path
from baselines_imit.studies.sweep import Trial

__all__ = ["check_all", "check_plan", "is_finished"]


def check_plan(plan: Plan) -> None:
    """Refuses what a run alone may do, however it was spelt, and even if a `config` file asks for it."""
    if plan.options.save_path is not None:
        raise UserError("save_path would be the same for every trial. Leave it out: each saves in its own folder.")
    if plan.options.play or not plan.trains:
        raise UserError(
            "A trial must train and end. Leave play and eval_only out, and start from a model by init_path."
        )


def check_all(trials: Sequence[Trial], plans: Sequence[Plan], source: str) -> None:
    """No two points of the grid are the same experiment, and every env, file and model can be used."""
    first_with: dict[str, Trial] = {}
    inputs_read = set()
    for trial, plan in zip(trials, plans):
        settings = {name: value for name, value in plan.as_dict().items() if name != "log_path"}
        sample = re.findall(r"(?:^|/)sample_\d+", trial.name)  # two draws may be equal by chance
        first = first_with.setdefault(str([settings, sample]), trial)
        if first is not trial:
            raise UserError(
                f"The trials {first.name} and {trial.name} of {source} have the same settings. "
                "Look for a value that is listed twice, or a setting that is given under two spellings."
            )
        choice = str({name: it for name, it in settings.items() if name != "seed" and not isinstance(it, float)})
        if choice not in inputs_read:  # a seed or a rate chooses no input
            inputs_read.add(choice)
            try:
                _read_inputs(plan)
            except UserError as error:
                raise UserError(f"In the trial {trial.name} of {source}: {error}") from None


def _read_inputs(plan: Plan) -> tuple[Plan, dict[str, Any]]:
    """The plan with its files read, and their fingerprints."""
    made = plan.settings.stand_in() if plan.options.env == NO_ENV else build_scoring_env(plan.options)
    with contextlib.closing(made) as env, noting_inputs() as opened:
        plan = with_inputs(plan, env)
    return plan, inputs.fingerprints(plan, opened)


def is_finished(plan: Plan) -> tuple[bool, list[str]]:
    """As `--resume` would judge it, with its notes. A trial that it would refuse is left to start and say why."""
    folder = user_path(plan.options.log_path or "")
    try:
        plan, fingerprints = _read_inputs(plan)
        status, notes = resume.check(plan, folder, folder, fingerprints)
    except UserError:
        return False, []
    return status == "finished", notes
