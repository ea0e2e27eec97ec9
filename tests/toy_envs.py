"""Small envs, registered as a user would register theirs: give `toy_envs:<Id>`."""

import os
import signal

import numpy as np

from baselines_imit.core.gym import gym, spaces

RANK = int(os.environ.get("PMI_RANK", os.environ.get("OMPI_COMM_WORLD_RANK", 0)))


class Follow(gym.Env):
    """Old API. Pays for an action near the observation. Episodes have a fixed length, so survival earns nothing."""

    observation_space = spaces.Box(-1, 1, (1,), np.float32)
    action_space = spaces.Box(-2, 2, (1,), np.float32)

    def __init__(self, reward_sign=1, fault=None):
        self.rng, self.reward_sign, self.fault, self.steps = np.random.RandomState(), reward_sign, fault, 0

    def seed(self, seed=None):
        self.rng.seed(seed)

    def reset(self):
        self.obs = self.rng.uniform(-1, 1, 1)
        return self.obs

    def step(self, action):
        self.steps += 1
        reward = -self.reward_sign * abs(float(action[0] - self.obs[0]))
        if self.steps == 70 and int(os.environ.get("FAULTY_RANK", 0)) == RANK:
            if self.fault == "raise":
                raise RuntimeError("the robot caught fire")
            if self.fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.fault == "nan":
                return self.obs * np.nan, reward, False, {}
        return self.reset(), reward, False, {}


class Counter(gym.Env):
    """Observes and pays the step's number, in a buffer that it reuses, and ends at `ends_at`."""

    observation_space = spaces.Box(0, 100, (1,), np.float32)
    action_space = spaces.Discrete(2)

    def __init__(self, ends_at=None):
        self.ends_at, self.buffer = ends_at, np.zeros(1, np.float32)

    def seed(self, seed=None):
        pass

    def reset(self):
        self.buffer[0] = 0
        return self.buffer

    def step(self, action):
        self.buffer += 1
        return self.buffer, float(self.buffer[0]), self.buffer[0] == self.ends_at, {}


class Pixels(Counter):
    observation_space = spaces.Box(0, 255, (36, 36, 1), np.uint8)

    def reset(self):
        self.rng = np.random.RandomState(0)
        return self.step(0)[0]

    def step(self, action):
        return self.rng.randint(256, size=(36, 36, 1)).astype(np.uint8), float(action), False, {}


class NewApi(gym.Env):
    """Seeds in `reset`, and steps with five values."""

    observation_space = Follow.observation_space
    action_space = Follow.action_space

    def reset(self, *, seed=None, options=None):
        self.rng = self.rng if seed is None and hasattr(self, "rng") else np.random.RandomState(seed)
        self.steps = 0
        return self.rng.uniform(-1, 1, 1), {}

    def step(self, action):
        self.steps += 1
        return self.rng.uniform(-1, 1, 1), 1.0, False, self.steps == 3, {}


for name, kwargs in {
    "Follow": {},
    "FollowMisled": {"reward_sign": -1},
    "Raises": {"fault": "raise"},
    "Dies": {"fault": "kill"},
    "GoesNan": {"fault": "nan"},
}.items():
    gym.envs.register(f"{name}-v0", entry_point="toy_envs:Follow", kwargs=kwargs, max_episode_steps=10)
gym.envs.register("Pixels-v0", entry_point="toy_envs:Pixels", max_episode_steps=5)
