"""Self-imitation learning (Oh et al. 2018, arXiv:1806.05635): repeat past actions that did better than expected.

It is added to an on-policy learner, its host. It stores the episodes in which some reward was positive, with each
step's discounted return R. After each update of the host it draws by priority from those steps, and minimises

    sil_loss * sum of W * (A * neglogp - ent_coef * [R > V] * entropy - sil_value * A * V / 2) / n

where the clipped advantage A = clip(R - V, 0, 1) is held constant, W is the importance weight, and
n = max(64, count of R > V).
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from baselines_imit import logger
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.engine.advantages import linear_recurrence
from baselines_imit.engine.collector import Batch
from baselines_imit.engine.minibatch import MinibatchDriver
from baselines_imit.engine.on_policy import OnPolicyLearner
from baselines_imit.engine.settings import TrainingSettings
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.settings import setting
from baselines_imit.runtime.tf import tf

__all__ = ["SelfImitation", "SilSettings"]

BATCH_SIZE = 512
MIN_STORED = 100  # no step is taken from a buffer of this size or less
MIN_DIVISOR = 64
MAX_GRAD_NORM = 0.5


@dataclass
class SilSettings(TrainingSettings):
    heading: ClassVar[str] = "Self-imitation"

    sil_update: float | None = setting(
        None,
        "Self-imitation steps in each iteration; 0.2 is one step in five iterations. None: 10 if sil_loss is given, "
        "and otherwise 0.",
        at_least=0,
    )
    sil_loss: float | None = setting(None, "The weight of the self-imitation loss. None: 0.1.", at_least=0)
    sil_value: float = setting(0.01, "The weight of its value term.", at_least=0)
    sil_alpha: float = setting(0.6, "The exponent of its priorities.", at_least=0)
    sil_beta: float = setting(0.1, "The exponent of its importance weights.", at_least=0)
    sil_gamma: float = setting(0.99, "The discount of its stored returns.", at_least=0, at_most=1)
    sil_buffer_size: int = setting(50_000, "The steps that each rank stores for it.", above=MIN_STORED)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sil_update is None:
            self.sil_update = 0.0 if self.sil_loss is None else 10.0
        if self.sil_update and self.sil_loss is None:
            self.sil_loss = 0.1
        if self.sil_update and self.network.is_recurrent:
            raise UserError("Self-imitation needs a feed-forward network. Give sil_update=0, or another network.")

    def without_effect(self, action_space: Space) -> dict[str, str]:
        names = ["sil_loss", "sil_value", "sil_alpha", "sil_beta", "sil_gamma", "sil_buffer_size"]
        ignored = dict.fromkeys([] if self.sil_update else names, "self-imitation is off; give sil_update")
        return {**super().without_effect(action_space), **ignored}


class PrioritizedBuffer:
    """A ring of rows, drawn with replacement with probability proportional to priority ** alpha."""

    def __init__(self, capacity: int, alpha: float, beta: float) -> None:
        self.capacity, self.alpha, self.beta = capacity, alpha, beta
        self.columns: list[np.ndarray] = []
        self.chances = np.zeros(capacity)  # priority ** alpha
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, *arrays: np.ndarray) -> None:
        """New rows get the priority 1, the largest there is."""
        arrays = tuple(array[-self.capacity :] for array in arrays)
        self.columns = self.columns or [np.zeros((self.capacity, *it.shape[1:]), it.dtype) for it in arrays]
        rows = (self.added + np.arange(len(arrays[0]))) % self.capacity
        for column, array in zip(self.columns, arrays):
            column[rows] = array
        self.chances[rows] = 1
        self.added += len(rows)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Row numbers, and their importance weights (P / smallest P) ** -beta."""
        chances = self.chances[: len(self)]
        bounds = np.cumsum(chances)
        rows = np.searchsorted(bounds, bounds[-1] * rng.random(size))
        return rows, (chances[rows] / chances.min()) ** -self.beta

    def prioritize(self, rows: np.ndarray, priorities: np.ndarray) -> None:
        self.chances[rows] = np.maximum(priorities, 1e-6) ** self.alpha


class SelfImitation:
    """Each rank has its own buffer of raw values, which are normalised when drawn. Gradients are averaged."""

    def __init__(self, host: OnPolicyLearner, adam: MpiAdam) -> None:
        settings: Any = host.settings
        agent, pi = host.agent, host.agent.pi
        self.agent, self.settings, self._collector = agent, settings, host.collector
        host.own_parts.add(sil=self)
        self.buffer = PrioritizedBuffer(settings.sil_buffer_size, settings.sil_alpha, settings.sil_beta)
        self._rng = agent.streams.own("self-imitation")
        self._running: list[Any] = [None] * agent.venv.num_envs  # [obs, acts, rewards] of each unfinished episode
        self._updates, self._warned = 0, False
        with agent.building("self_imitation"):
            actions = pi.pdtype.sample_placeholder([None])
            advantages = tf.placeholder(tf.float32, [None])
            weights = tf.placeholder(tf.float32, [None])
            is_better = tf.sign(advantages)

            policy_and_value = advantages * (pi.pd.neglogp(actions) - settings.sil_value * pi.vf / 2)
            entropy_bonus = settings.ent_coef * is_better * pi.pd.entropy()
            count = tf.reduce_sum(is_better)
            total = tf.reduce_sum(weights * (policy_and_value - entropy_bonus))
            loss = settings.sil_loss * total / tf.maximum(count, MIN_DIVISOR)

            inputs = [pi.X, actions, advantages, weights]
            self.driver = MinibatchDriver("self-imitation", inputs, loss, adam, [count], MAX_GRAD_NORM)

    def update(self, batch: Batch, rewards: np.ndarray, stepsize: float) -> float:
        """Stores the batch's episodes and takes this iteration's steps. Returns the last step's count of R > V."""
        self._store(batch, rewards)
        self._updates += 1
        ready, stored, ended = mpi.world().sum([len(self.buffer) > MIN_STORED, len(self.buffer), batch.dones.sum()])
        if ended and not stored and not self._warned and mpi.world().rank == 0:
            logger.warn("Self-imitation has nothing to imitate yet: it keeps only episodes with a positive reward.")
            self._warned = True
        rate, count = self.settings.sil_update or 0.0, 0.0
        steps = int(rate) if rate >= 1 else int(self._updates % int(1 / rate) == 0)
        for _ in range(steps if ready else 0):
            count = float(self.driver.step(self._draw(batch), stepsize)[0])
        return count

    def _draw(self, batch: Batch) -> list[np.ndarray]:
        if len(self.buffer) <= MIN_STORED:  # only other ranks are ready: this one adds a gradient of zero
            return [self.agent.inputs(batch.obs[0, :1]), batch.acts[0, :1], np.zeros(1), np.zeros(1)]
        rows, weights = self.buffer.draw(min(BATCH_SIZE, len(self.buffer)), self._rng)
        obs, actions, returns = (column[rows] for column in self.buffer.columns)
        inputs = self.agent.inputs(obs)
        advantages = np.clip(returns * self.agent.normalizer.reward_scale() - self.agent.pi.value(inputs), 0, 1)
        self.buffer.prioritize(rows, advantages)
        return [inputs, actions, advantages, weights]

    def _store(self, batch: Batch, rewards: np.ndarray) -> None:
        for env, before in enumerate(self._running):
            arrays = [array[:, env] for array in (batch.obs, batch.acts, rewards)]
            ends = np.flatnonzero(batch.dones[:, env]) + 1
            if before is not None:
                arrays, ends = [np.concatenate(pair) for pair in zip(before, arrays)], ends + len(before[0])
            *episodes, rest = zip(*[np.split(array, ends) for array in arrays])
            self._running[env] = [array.copy() for array in rest]
            for obs, acts, earned in episodes:
                if earned.max() > 0:
                    discounts = np.full((len(earned), 1), self.settings.sil_gamma)
                    self.buffer.add(obs, acts, linear_recurrence(earned[::-1, None], discounts, np.zeros(1))[::-1, 0])

    def state(self) -> dict[str, Any]:
        buffer = {"columns": self.buffer.columns, "chances": self.buffer.chances, "added": self.buffer.added}
        return {**buffer, "running": self._running, "updates": self._updates, "rng": self._rng.bit_generator.state}

    def restore(self, state: dict[str, Any]) -> None:
        self.buffer.columns = [column.copy() for column in state["columns"]]
        self.buffer.chances = state["chances"].copy()
        self.buffer.added = state["added"]
        same_episodes = self._collector.state()["envs"] is not None  # or else the envs have started new ones
        self._running = list(state["running"]) if same_episodes else [None] * len(self._running)
        self._updates, self._rng.bit_generator.state = state["updates"], state["rng"]
