"""A budget of steps that is rounded down to whole iterations, as some of baselines' learners have it."""

from __future__ import annotations

from typing import ClassVar

from baselines_imit.engine.base_learner import BaseLearner
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError

__all__ = ["RoundsDown", "check_one_batch_fits"]


class RoundsDown(BaseLearner):
    counts_each_rank: ClassVar[bool] = True  # or else the steps of all ranks together
    n_batch: int  # the env steps of a rank in an iteration

    @property
    def planned_iterations(self) -> int | None:
        if self.settings.max_episodes:
            return None
        steps = self.n_batch * (1 if self.counts_each_rank else mpi.world().size)
        return self.settings.max_iters or self.settings.total_timesteps // steps

    @property
    def fraction_left(self) -> float:
        planned = self.planned_iterations
        if planned is None:
            return super().fraction_left
        if self.iteration >= planned:
            return 0.0
        return 1 - (self.iteration - self.first_iteration) / (planned - self.first_iteration)


def check_one_batch_fits(budget: int, batch: int, formula: str, setting: str) -> None:
    """`formula` says how the `batch` comes about, and `setting` is what lowers it."""
    if 0 < budget < batch:
        raise UserError(
            f"The budget of {budget:,} steps is less than one batch of {formula} = {batch:,}, "
            f"so nothing would be trained. Raise num_timesteps, or lower {setting}."
        )
