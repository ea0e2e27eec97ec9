from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from baselines_imit.bco import files
from baselines_imit.common.models import Network, make_network
from baselines_imit.engine.demonstration_settings import DemonstrationSettings
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.settings import setting
from baselines_imit.storage.files import check_writable, user_path

S = TypeVar("S", bound="BcoSettings")


@dataclass
class BcoSettings(DemonstrationSettings):
    """The defaults of the bco_ settings are rl-toolkit's. Steps are counted over all envs and ranks."""

    imitates: ClassVar[bool] = True

    max_iters: int | None = setting(None, "Stop after this many rounds, the first included. None: 1.", at_least=0)  # type: ignore[assignment]
    bco_alpha: int | None = setting(
        None, "The rounds after the first, in place of any other limit. 0 is BCO(0).", at_least=0
    )
    bco_expl_steps: int = setting(1000, "The random steps of the first round.", at_least=2)
    bco_alpha_size: int = setting(1000, "The policy's steps in each later round.", at_least=2)
    bco_keep_steps: bool = setting(False, "Fit the inverse model to all rounds' steps, not only the last one's.")
    bco_expl_load: str | None = setting(None, "A file for the random steps: read if it exists, and else written.")
    bco_expl_refresh: bool = setting(False, "Explore again and replace that file.")

    bco_inv_network: Network = setting("mlp(activation='relu')", "The inverse model's network; cnn_small for images.")
    bco_inv_lr: float = setting(1e-3, "Adam's step size for it.", at_least=0)
    bco_inv_epochs: int = setting(1, "Passes over the steps in each round.", at_least=1)
    bco_inv_batch_size: int = setting(32, "Its minibatch, over all ranks.", at_least=1)
    bco_inv_eval_holdout: float = setting(
        0.0, "The share of the steps on which it is only scored.", at_least=0, at_most=0.9
    )
    bco_inv_load: str | None = setting(None, "A saved inverse model, or its run folder. The first round only uses it.")
    bco_oracle_actions: bool = setting(False, "Clone the demonstrations' true actions, as an upper bound.")
    save_path: str | None = setting(None, "A file for the last model.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.bco_inv_network = make_network(self.bco_inv_network)
        if self.bco_alpha is not None:
            self.max_iters, self.total_timesteps, self.max_episodes = self.bco_alpha + 1, 0, 0
        elif self.max_iters is None:
            self.max_iters = 0 if self.total_timesteps or self.max_episodes else 1
        if self.pretrained:
            raise UserError("bco clones the demonstrations anyway. Leave pretrained out.")
        if self.bco_expl_refresh and self.bco_expl_load is None:
            raise UserError("bco_expl_refresh replaces the file of bco_expl_load. Name one.")

    @property
    def needs_actions(self) -> bool:
        return self.bco_oracle_actions

    def without_budget(self) -> dict[str, Any]:
        return {**super().without_budget(), "bco_alpha": None}

    def batch_size(self, num_env: int) -> int:
        return num_env * self.steps_of_each_env(self.bco_alpha_size, num_env)

    @staticmethod
    def steps_of_each_env(total: int, num_env: int) -> int:
        return max(2, total // (num_env * mpi.world().size))

    def with_inputs(self: S, env: Env) -> S:
        self.saved_exploration(env)
        self.saved_inverse_model(env)
        return super().with_inputs(env)

    def saved_exploration(self, env: Env) -> Any:
        """The steps in `bco_expl_load`, or None if they have yet to be taken."""
        if self.bco_expl_load is None:
            return None
        path = user_path(self.bco_expl_load)

        def read() -> Any:
            if not path.exists():
                return check_writable(path)
            return files.read_exploration(path, None if self.bco_expl_refresh else env)  # no other file is replaced

        steps = mpi.world().from_root(read)
        return None if self.bco_expl_refresh else steps

    def saved_inverse_model(self, env: Env) -> Any:
        if self.bco_inv_load is None:
            return None
        path = user_path(self.bco_inv_load)
        return mpi.world().from_root(lambda: files.read_inverse_model(path, env, self.bco_inv_network))
