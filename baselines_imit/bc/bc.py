"""Behavioural cloning as a learner. The loss is in engine/cloning.py."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from baselines_imit.demos.pairs import thin
from baselines_imit.demos.trajectory import Demonstrations
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.cloning import Cloner, count_epochs
from baselines_imit.engine.demonstration_settings import DemonstrationSettings
from baselines_imit.engine.learner import Learner
from baselines_imit.engine.loop import StoppedByCallback
from baselines_imit.envs.stand_in import StandIn
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, spaces
from baselines_imit.runtime.settings import setting, with_default

S = TypeVar("S", bound="Settings")

MAX_CHOICES = 1000  # whole numbers beyond this are measurements


@dataclass
class Settings(DemonstrationSettings):
    imitates: ClassVar[bool] = True
    needs_env: ClassVar[bool] = False

    total_timesteps: int = setting(
        0, "Stop once this many pairs have been trained on.", at_least=0, aliases=["num_timesteps"]
    )
    max_iters: int | None = setting(None, "Stop after this many epochs. None: bc_num_epochs.", at_least=0)  # type: ignore[assignment]
    save_interval: int = with_default(DemonstrationSettings, "save_interval", 0)
    save_path: str | None = setting(None, "A file for the last model.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_episodes or self.pretrained:
            raise UserError("bc runs no episodes and is its own pre-training. Leave max_episodes and pretrained out.")

    def with_inputs(self: S, env: Env) -> S:
        settings = super().with_inputs(env)
        if settings.max_iters is None:
            settings.max_iters = (
                0
                if self.total_timesteps
                else count_epochs(
                    settings, len(thin(settings.demonstrations.trajectories, None, self.data_subsample_freq).obs)
                )
            )
        return settings

    def stand_in(self) -> StandIn:
        """The spaces that the demonstrations imply. Actions are bounded by the least and the greatest in them."""
        found = self.expert_trajs_path = self.read_demonstrations(None)
        if not found.has_actions:
            raise UserError(f"There are no actions in {found}, and bc needs them. Use --alg=bco, with an env.")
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


class CloningLearner(Learner):
    """An iteration is an epoch. No env is stepped: `num_timesteps` counts the pairs that were trained on."""

    settings: Settings
    steps_are = "pairs"

    def __init__(self, env: Env, settings: Settings) -> None:
        env = settings.stand_in() if env is None else env
        settings = settings.with_inputs(env)
        agent = Agent(env, settings)
        self.pairs = settings.expert_pairs(agent.venv.observation_space, agent.venv.action_space)
        self.cloner = Cloner(agent, settings, self.pairs.obs)
        super().__init__(agent, settings, len(self.cloner.training))

    def begin(self) -> None:
        self.cloner.scale_inputs()

    @property
    def fraction_left(self) -> float:
        return 0.0 if self.cloner.has_stalled else super().fraction_left

    def run_iteration(self) -> dict[str, float]:
        with self.hooks.epoch() as on_step:

            def before_step(rows: np.ndarray) -> None:
                assert on_step is not None
                self.uncounted_steps += len(rows) * mpi.world().size
                on_step(self.pairs.obs[rows], self.pairs.acts[rows])
                if self.hooks.stopped:
                    raise StoppedByCallback

            row = self.cloner.epoch(self.pairs.acts, self.fraction_left, before_step if on_step else None)
        self.uncounted_steps = len(self.cloner.training)
        self.losses.append([row["bc_loss"], row.get("bc_holdout_loss", np.nan)])
        return row

    def count(self) -> int:
        self.counted_steps, self.uncounted_steps = self.num_timesteps, 0
        return 0

    def finish(self) -> None:
        self.cloner.keep_best()

    def reset_counters(self) -> None:
        super().reset_counters()
        self.losses: list[list[float]] = []  # for each epoch: on the pairs trained on, and on those held out

    def loss_curves(self) -> dict[str, Any]:
        return {"learning_curve": ("epoch", f"cloning's loss ({self.settings.bc_loss})", self.losses)}

    def status(self) -> str:
        return f"epoch {self.iteration:,}"

    def columns(self, losses: dict[str, float], new_episodes: int) -> dict[str, float]:
        return {**losses, "Epoch": self.iteration, "TimestepsSoFar": self.num_timesteps, "TimeElapsed": self.seconds}

    def state(self) -> dict[str, Any]:
        state = super().state()
        state["shared"].update(cloner=self.cloner.state(), losses=np.array(self.losses))
        return state

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.cloner.restore(state["shared"]["cloner"])
        self.losses = state["shared"]["losses"].tolist()


make_learner = CloningLearner


def learn(*, env: Env = None, **kwargs: Any) -> Any:
    """Returns the model. The keywords are the fields of Settings. With no env, the spaces come from the data."""
    return CloningLearner(env, Settings.from_kwargs({"rescale_actions": env is None, **kwargs})).result()
