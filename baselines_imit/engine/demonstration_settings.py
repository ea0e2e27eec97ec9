"""The settings that choose demonstrations, and those of cloning them. Every learner has both, for `pretrained`."""

from __future__ import annotations

import dataclasses
import os
from dataclasses import dataclass
from typing import Any, TypeVar

from baselines_imit.demos.csv_format import Columns
from baselines_imit.demos.dataset import select
from baselines_imit.demos.files import find_demonstrations, in_memory, read_demonstrations
from baselines_imit.demos.pairs import Pairs, thin
from baselines_imit.demos.trajectory import Demonstrations
from baselines_imit.engine.settings import LearnerSettings
from baselines_imit.runtime import mpi
from baselines_imit.runtime.env_api import env_id_of
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.settings import Schedule, setting
from baselines_imit.runtime.spaces import as_input

S = TypeVar("S", bound="DemonstrationSettings")


@dataclass
class DemonstrationSettings(LearnerSettings, Columns):
    expert_trajs_path: Any = setting(
        None,
        "A demonstration file or data set, or a folder with trajs_<task>.pkl. None: ./expert_trajs if it has the "
        "task's file, else the shipped demonstrations.",
        aliases=["expert_path", "traj_load_path"],
    )
    num_expert_trajs: int | None = setting(None, "Use the first this many episodes; None uses all.", at_least=1)
    traj_frac: float = setting(1.0, "Or use this fraction of them, the same in every run.", above=0, at_most=1)
    data_subsample_freq: int = setting(
        1, "Keep every this-many-th step of each episode.", at_least=1, aliases=["traj_subsample_factor"]
    )

    bc_loss: str = setting(
        "likelihood",
        "What cloning minimises for Box actions: -log pi, the squared error of the mean action, or the expected "
        "squared error of a sampled one. Other actions always use -log pi.",
        choices=("likelihood", "squared_error", "sampled_error"),
    )
    bc_lr: Schedule = setting("lambda f: 2e-3 * f", "Adam's step size for cloning.", at_least=0)
    bc_batch_size: int = setting(128, "Cloning's minibatch, over all ranks.", at_least=1, aliases=["traj_batch_size"])
    bc_holdout: float = setting(
        0.1,
        "The share of pairs that is held out. The epoch whose actions fit those best is kept.",
        at_least=0,
        at_most=0.9,
        aliases=["traj_val_ratio"],
    )
    bc_patience: int = setting(0, "Stop cloning after this many epochs with no better fit; 0 never does.", at_least=0)
    bc_state_norm: bool = setting(True, "Standardise observations, but for images, by the demonstrations' statistics.")
    bc_noise: float = setting(
        0.0, "Add Gaussian noise to cloning's observations, in standard deviations of each entry.", at_least=0
    )
    bc_ent_coef: float = setting(0.0, "The weight of the policy's entropy in cloning.")
    bc_l2: float = setting(0.0, "The weight of half the policy's squared weights in cloning.", at_least=0)
    bc_num_epochs: int | None = setting(
        None,
        "Passes over the pairs in one cloning. None: as many as take 20,000 minibatches, but from 10 to 1,000.",
        at_least=1,
        aliases=["bc_pre_num_epochs"],
    )

    pretrained: bool = setting(False, "Clone the demonstrations first. Their observation statistics then stay fixed.")
    pretrain_std: float | None = setting(
        None,
        "After that, each Box action's std is this share of half its range. None: as much as the clone errs more on "
        "the pairs held out than on the others, but from 0.05 to 0.25.",
        above=0,
    )
    pretrain_warmup: int = setting(
        10, "After that, the policy stays as it is for this many updates, while its critics catch up.", at_least=0
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.uses_demonstrations and self.network.is_recurrent:
            raise UserError("Cloning needs a feed-forward network. Give another network, or leave pretrained out.")
        if self.bc_patience and not self.bc_holdout:
            raise UserError("bc_patience watches the pairs that are held out. Give a positive bc_holdout.")

    @property
    def uses_demonstrations(self) -> bool:
        return self.imitates or self.pretrained

    @property
    def clones(self) -> bool:
        return self.pretrained or (self.imitates and not hasattr(self, "generator"))

    @property
    def needs_actions(self) -> bool:
        return True

    @property
    def demonstrations(self) -> Demonstrations:
        """The episodes in use, once `with_inputs` has read them."""
        assert isinstance(self.expert_trajs_path, Demonstrations)
        return self.expert_trajs_path

    def expert_pairs(self, ob_space: Space, ac_space: Space, **for_thin: bool) -> Pairs:
        """Thinned, and with observations in the learner's `ob_space`."""
        pairs = thin(self.demonstrations.trajectories, ac_space, self.data_subsample_freq, **for_thin)
        next_obs = None if pairs.next_obs is None else as_input(ob_space, pairs.next_obs)
        return pairs._replace(obs=as_input(ob_space, pairs.obs), next_obs=next_obs)

    def read_demonstrations(self, env_id: str | None) -> Demonstrations:
        """All episodes of `expert_trajs_path`, read by rank 0."""
        source = self.expert_trajs_path
        if isinstance(source, Demonstrations):
            return source
        if source is not None and not isinstance(source, (str, os.PathLike)):
            return in_memory(source)
        path = None if source in ("", "None") else source
        return mpi.world().from_root(lambda: read_demonstrations(find_demonstrations(path, env_id), self))

    def with_inputs(self: S, env: Env) -> S:
        settings = super().with_inputs(env)
        if not self.uses_demonstrations and self.expert_trajs_path not in (None, "", "None"):
            raise UserError("This learner uses demonstrations only to pre-train. Add --pretrained, or use --alg=gail.")
        if not self.uses_demonstrations or self.only_evaluates:
            return settings
        found = self.read_demonstrations(env_id_of(env))
        found.check_fits(env)
        if (self.needs_actions or self.pretrained) and not found.has_actions:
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
