"""`gym.envs.toy_text.discrete`, the base of many tabular tasks."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from baselines_imit.envs import seeding
from baselines_imit.runtime.env_api import Step
from baselines_imit.runtime.gym import gym, spaces

__all__ = ["DiscreteEnv", "categorical_sample"]


def categorical_sample(prob_n: Sequence[float], np_random: Any) -> int:
    return int(np.argmax(np.cumsum(prob_n) > np_random.rand()))


class DiscreteEnv(gym.Env):
    """`P[state][action]` lists (probability, next state, reward, done). `isd` is the first state's distribution."""

    def __init__(self, nS: int, nA: int, P: Any, isd: Sequence[float]) -> None:
        self.nS, self.nA, self.P, self.isd = nS, nA, P, isd
        self.observation_space, self.action_space = spaces.Discrete(nS), spaces.Discrete(nA)
        self.seed()
        DiscreteEnv.reset(self)

    def seed(self, seed: int | None = None) -> list[int]:
        self.np_random, seed = seeding.np_random(seed)
        return [seed]

    def reset(self) -> int:
        self.s, self.lastaction = categorical_sample(self.isd, self.np_random), None
        return self.s

    def step(self, a: Any) -> Step:
        outcomes = self.P[self.s][a]
        probability, self.s, reward, done = outcomes[categorical_sample([it[0] for it in outcomes], self.np_random)]
        self.lastaction = a
        return self.s, reward, done, {"prob": probability}
