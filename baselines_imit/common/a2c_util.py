"""What `a2c.utils` has besides its layers: categorical helpers, returns, learning-rate schedules and episode means."""

from __future__ import annotations

import collections
import os
from typing import Any, Callable, Sequence

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tf import Tensor, tf

__all__ = [
    "EpisodeStats",
    "Scheduler",
    "avg_norm",
    "cat_entropy",
    "cat_entropy_softmax",
    "check_shape",
    "constant",
    "discount_with_dones",
    "double_linear_con",
    "double_middle_drop",
    "find_trainable_variables",
    "get_by_index",
    "gradient_add",
    "linear",
    "make_path",
    "middle_drop",
    "mse",
    "q_explained_variance",
    "sample",
    "schedules",
]


def sample(logits: Tensor) -> Tensor:
    """One category for each row, by the Gumbel-max trick."""
    return tf.argmax(logits - tf.log(-tf.log(tf.random_uniform(tf.shape(logits)))), -1)


def cat_entropy(logits: Tensor) -> Tensor:
    return -tf.reduce_sum(tf.nn.softmax(logits) * tf.nn.log_softmax(logits), -1)


def cat_entropy_softmax(p0: Tensor) -> Tensor:
    """The entropy of each row of probabilities."""
    return -tf.reduce_sum(p0 * tf.log(p0 + 1e-6), -1)


def mse(pred: Tensor, target: Tensor) -> Tensor:
    """Half of each squared error."""
    return tf.square(pred - target) / 2


def discount_with_dones(rewards: Sequence[float], dones: Sequence[Any], gamma: float) -> list[float]:
    """R[t] = rewards[t] + gamma * R[t + 1], where dones[t] says that step t ended its episode."""
    returns, later = [], 0.0
    for reward, done in zip(reversed(rewards), reversed(dones)):
        later = reward + gamma * later * (1.0 - done)
        returns.append(later)
    return returns[::-1]


def find_trainable_variables(key: str) -> list[Tensor]:
    """Those of the scope `key`. If it has none, all of the graph's, which is what baselines gave until 2018."""
    return tf.trainable_variables(key) or tf.trainable_variables()


def make_path(f: str) -> None:
    os.makedirs(f, exist_ok=True)


# Each schedule takes the fraction of training that is done, and gives a factor.
def constant(p: float) -> float:
    return 1.0


def linear(p: float) -> float:
    return 1 - p


def middle_drop(p: float) -> float:
    return 1 - p if p <= 0.25 else 0.075


def double_linear_con(p: float) -> float:
    return max(1 - 2 * p, 0.125)


def double_middle_drop(p: float) -> float:
    return middle_drop(p) if p <= 0.75 else 0.125


schedules: dict[str, Callable[[float], float]] = {
    it.__name__: it for it in (linear, constant, double_linear_con, middle_drop, double_middle_drop)
}


class Scheduler:
    """`v` times the schedule's factor, over `nvalues` steps."""

    def __init__(self, v: float, nvalues: float, schedule: str) -> None:
        if schedule not in schedules:
            raise UserError(f"The schedule must be one of {', '.join(schedules)}, not {schedule!r}.")
        self.v, self.nvalues, self.schedule, self.n = v, nvalues, schedules[schedule], 0

    def value(self) -> float:
        """Each call is a step."""
        self.n += 1
        return self.value_steps(self.n - 1)

    def value_steps(self, steps: float) -> float:
        return self.v * self.schedule(steps / self.nvalues)


class EpisodeStats:
    """The mean length and return of the last 40 episodes, or 0 before the first has ended."""

    def __init__(self, nsteps: int, nenvs: int) -> None:
        self.nsteps, self.nenvs = nsteps, nenvs
        self.episode_rewards: list[list[float]] = [[] for _ in range(nenvs)]
        self.lenbuffer: collections.deque[int] = collections.deque(maxlen=40)
        self.rewbuffer: collections.deque[float] = collections.deque(maxlen=40)

    def feed(self, rewards: Any, masks: Any) -> None:
        """Both are [nenvs * nsteps], env by env. A true mask ends an episode."""
        by_env = (np.reshape(it, (self.nenvs, self.nsteps)) for it in (rewards, masks))
        for running, env_rewards, ends in zip(self.episode_rewards, *by_env):
            for reward, end in zip(env_rewards, ends):
                running.append(reward)
                if end:
                    self.lenbuffer.append(len(running))
                    self.rewbuffer.append(sum(running))
                    running.clear()

    def mean_length(self) -> float:
        return float(np.mean(self.lenbuffer or 0))

    def mean_reward(self) -> float:
        return float(np.mean(self.rewbuffer or 0))


def get_by_index(x: Tensor, idx: Tensor) -> Tensor:
    """x[i, idx[i]] for each row i."""
    rows = tf.range(tf.shape(x)[0])
    return tf.gather_nd(x, tf.stack([rows, tf.cast(idx, tf.int32)], 1))


def check_shape(ts: Sequence[Tensor], shapes: Sequence[Sequence[int]]) -> None:
    for tensor, shape in zip(ts, shapes):
        if tensor.shape.as_list() != list(shape):
            raise UserError(f"{tensor.name} has the shape {tensor.shape}, not {shape}.")


def avg_norm(t: Tensor) -> Tensor:
    return tf.reduce_mean(tf.norm(t, axis=-1))


def gradient_add(g1: Tensor, g2: Tensor, param: Tensor) -> Tensor:
    """The sum of two gradients of `param`, one of which may be None."""
    return tf.add_n([tf.convert_to_tensor(gradient) for gradient in (g1, g2) if gradient is not None])


def q_explained_variance(qpred: Tensor, q: Tensor) -> Tensor:
    return 1 - tf.math.reduce_variance(q - qpred) / tf.math.reduce_variance(q)
