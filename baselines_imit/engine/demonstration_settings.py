"""The settings that choose demonstrations."""

from __future__ import annotations

import dataclasses
import os
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from baselines_imit.demos.csv_format import Columns
from baselines_imit.demos.dataset import select
from baselines_imit.demos.files import find_demonstrations, in_memory, read_demonstrations
from baselines_imit.demos.pairs import Pairs, thin
from baselines_imit.demos.trajectory import Demonstrations
from baselines_imit.engine.settings import TrainingSettings
from baselines_imit.envs.stand_in import StandIn
from baselines_imit.runtime import mpi
from baselines_imit.runtime.env_api import env_id_of
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space, spaces
from baselines_imit.runtime.settings import setting
from baselines_imit.runtime.spaces import as_input

__all__ = ["DemonstrationSettings"]

S = TypeVar("S", bound="DemonstrationSettings")

MAX_CHOICES = 1000  # whole numbers beyond this are measurements


@dataclass
class DemonstrationSettings(TrainingSettings, Columns):
    heading: ClassVar[str] = "Demonstrations"

    expert_trajs_path: Any = setting(
        None,
        "A demonstration file or data set, or a folder with trajs_<task>.pkl. None: ./expert_trajs if it has the "
        "task's file, else the shipped demonstrations.",
        aliases=["expert_path", "traj_load_path"],
        main=True,
    )
    num_expert_trajs: int | None = setting(
        None, "Use the first this many episodes; None uses all.", at_least=1, main=True
    )
    traj_frac: float = setting(1.0, "Or use this fraction of them, the same in every run.", above=0, at_most=1)
    data_subsample_freq: int = setting(
        1,
        "Subsample: keep one step in this many of each episode.",
        at_least=1,
        aliases=["traj_subsample_factor"],
        main=True,
    )

    def without_effect(self, action_space: Space) -> dict[str, str]:
        reasons = super().without_effect(action_space)
        if not self.uses_demonstrations:
            names = ["num_expert_trajs", "traj_frac", "data_subsample_freq", *Columns.declared()]
            reasons.update(dict.fromkeys(names, "no demonstrations are used; add --pretrained, or imitate"))
        return reasons

    @property
    def clones(self) -> bool:
        """Whether the policy is fitted to the demonstrations' actions."""
        return False

    @property
    def needs_actions(self) -> bool:
        return True

    @property
    def demonstrations(self) -> Demonstrations:
        """The episodes in use, once `with_inputs` has read them."""
        assert isinstance(self.expert_trajs_path, Demonstrations)
        return self.expert_trajs_path

    def expert_pairs(self, ob_space: Space, ac_space: Space, **for_thin: bool) -> Pairs:
        """Subsampled, and with observations in the learner's `ob_space`."""
        pairs = thin(self.demonstrations.trajectories, ac_space, self.data_subsample_freq, **for_thin)
        next_obs = None if pairs.next_obs is None else as_input(ob_space, pairs.next_obs)
        return pairs._replace(obs=as_input(ob_space, pairs.obs), next_obs=next_obs)

    def read_demonstrations(self, env_id: str | None) -> Demonstrations:
        """All episodes of `expert_trajs_path`, read by rank 0."""
        source = self.expert_trajs_path
        if isinstance(source, Demonstrations):
            return source
        if source is not None and not isinstance(source, (str, os.PathLike)):
            return in_memory(source, self)
        path = None if source in ("", "None") else source
        return mpi.world().from_root(lambda: read_demonstrations(find_demonstrations(path, env_id), self))

    def with_inputs(self: S, env: Env) -> S:
        settings = super().with_inputs(env)
        if not self.uses_demonstrations and self.expert_trajs_path not in (None, "", "None"):
            raise UserError("This learner uses demonstrations only to pre-train. Add --pretrained, or use --alg=gail.")
        if not self.uses_demonstrations or self.only_evaluates:
            return settings
        found = self.read_demonstrations(env_id_of(env))
        found = found.fitted_to(env)
        if (self.needs_actions or getattr(self, "pretrained", False)) and not found.has_actions:
            raise UserError(
                f"There are no actions in {found}, and this learner needs them. Use --alg=bco, or --alg=gail with "
                "--use_action=False. If a CSV file has them, name them with --action_columns."
            )
        if not found.is_selection:
            if (self.num_expert_trajs or 0) > len(found):
                raise UserError(
                    f"num_expert_trajs is {self.num_expert_trajs}, but {found} holds only {len(found)} episodes. "
                    f"Give --num_expert_trajs={len(found)} or fewer, or record more."
                )
            count = self.num_expert_trajs
            chosen = select(found.trajectories, None if self.traj_frac < 1 else count, self.traj_frac)
            if count not in (None, len(chosen)):  # a saved run has both, in agreement
                raise UserError("num_expert_trajs and traj_frac both say how many episodes to use. Give one of them.")
            found = dataclasses.replace(found, trajectories=chosen, is_selection=self.traj_frac < 1)
        return dataclasses.replace(settings, expert_trajs_path=found, num_expert_trajs=len(found))

    def stand_in(self) -> StandIn:
        """The spaces that the demonstrations imply. Actions are bounded by the least and the greatest in them."""
        found = self.expert_trajs_path = self.read_demonstrations(None)
        if not found.has_actions:
            raise UserError(
                f"There are no actions in {found}, and this learner needs them. Use --alg=bco, with an env."
            )
        return StandIn(*_spaces_of(found), found.env_id)


def _spaces_of(demonstrations: Demonstrations) -> tuple[Any, Any]:
    obs, acts = demonstrations.trajectories[0].obs, np.concatenate([it.acts for it in demonstrations.trajectories])
    bounds = (
        (0, 255, obs.shape[1:], np.uint8) if obs.dtype == np.uint8 else (-np.inf, np.inf, obs.shape[1:], np.float64)
    )
    if acts.ndim == 1 and acts.dtype.kind in "biu" and 0 <= acts.min() <= acts.max() < MAX_CHOICES:
        return spaces.Box(*bounds), spaces.Discrete(int(acts.max()) + 1)
    acts = acts.reshape(len(acts), -1).astype(np.float32)
    return spaces.Box(*bounds), spaces.Box(acts.min(0), acts.max(0), dtype=np.float32)
