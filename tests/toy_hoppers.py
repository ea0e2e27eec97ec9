"""Hopper for the learners that cannot take it as it is, and a small goal task. toy_envs.py registers them."""

from collections import OrderedDict

import numpy as np

from baselines_imit.envs.mujoco import HopperEnv
from baselines_imit.runtime.gym import gym, spaces


def goal_space(**sizes):
    return spaces.Dict(OrderedDict((key, spaces.Box(-np.inf, np.inf, (n,), np.float32)) for key, n in sizes.items()))


class DiscreteHopper(HopperEnv):
    """Each joint is pushed one way or the other."""

    def __init__(self):
        super().__init__()
        self.action_space = spaces.Discrete(8)

    def step(self, action):
        return super().step(np.array([action & 1, action >> 1 & 1, action >> 2]) - 0.5)


class GoalHopper(HopperEnv):
    """The first two entries of the observation are called goals."""

    def __init__(self):
        super().__init__()
        self.observation_space = goal_space(achieved_goal=1, desired_goal=1, observation=9)

    def _parts(self, obs):
        return dict(zip(self.observation_space.spaces, np.split(obs, [1, 2])))

    def reset(self):
        return self._parts(super().reset())

    def step(self, action):
        obs, *rest = super().step(action)
        return (self._parts(obs), *rest)

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -1.0 * (np.abs(achieved_goal - desired_goal)[..., 0] > 0.05)


class Reach(gym.Env):
    """A point in four dimensions must end near its goal, which chance alone almost never brings about."""

    observation_space = goal_space(achieved_goal=4, desired_goal=4)
    action_space = spaces.Box(-1, 1, (4,), np.float32)
    rng = np.random.RandomState(0)

    def seed(self, seed=None):
        self.rng = np.random.RandomState(seed)

    def reset(self):
        self.point, self.goal = self.rng.uniform(-1, 1, (2, 4))
        return {"achieved_goal": self.point, "desired_goal": self.goal}

    def step(self, action):
        self.point = self.point + 0.3 * action
        reward = self.compute_reward(self.point, self.goal, {})
        return {"achieved_goal": self.point, "desired_goal": self.goal}, reward, False, {"is_success": reward == 0}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -1.0 * (np.linalg.norm(achieved_goal - desired_goal, axis=-1) > 0.3)
