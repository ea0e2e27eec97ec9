"""Small envs, registered as a user would register theirs: give `toy_envs:<Id>`."""

import copy
import os
import signal

import numpy as np

from baselines_imit.runtime.gym import gym, gymnasium, spaces

RANK = int(os.environ.get("PMI_RANK", os.environ.get("OMPI_COMM_WORLD_RANK", 0)))


class Follow(gym.Env):
    """Old API. Pays for an action near the observation. Episodes have a fixed length, so survival earns nothing."""

    observation_space = spaces.Box(-1, 1, (1,), np.float32)
    action_space = spaces.Box(-2, 2, (1,), np.float32)

    def __init__(self, reward_sign=1, fault=None):
        self.rng, self.reward_sign, self.fault, self.steps = np.random.RandomState(0), reward_sign, fault, 0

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
            if self.fault == "shape":
                return np.zeros(2), reward, False, {}
            if self.fault == "nan":
                return self.obs * np.nan, reward, False, {}
        return self.reset(), None if self.fault == "no reward" else reward, False, {}


class Echo(Follow):
    """Also observes the last action, so that it can be told from observations alone."""

    observation_space = spaces.Box(-2, 2, (2,), np.float32)

    def reset(self):
        return np.append(super().reset(), 0)

    def step(self, action):
        obs, *rest = super().step(action)
        return (np.array([obs[0], action[0]]), *rest)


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

    def render(self, mode="human"):
        return np.full((15, 21, 3), 20 * self.buffer[0], np.uint8)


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


class Match(gym.Env):
    """Pays 1 if the action's first entry is high exactly when the observation's is. The spaces are given by name."""

    def __init__(self, observations="Box", actions="Discrete", library="gym"):
        kinds = gymnasium().spaces if library == "gymnasium" else spaces
        table = {
            "Box": kinds.Box(-1, 1, (2,), np.float32),
            "Discrete": kinds.Discrete(2),
            "MultiDiscrete": kinds.MultiDiscrete([2, 3]),
            "MultiBinary": kinds.MultiBinary(3),
            "Dict": kinds.Dict({"cue": kinds.Discrete(2), "a grid": kinds.Box(0, 1, (2, 2), np.float32)}),
            "Wide": kinds.Box(np.float32([100, -1e-3]), np.float32([500, 1e-3]), dtype=np.float32),
        }
        self.observation_space, self.action_space = table[observations], copy.deepcopy(table[actions])
        self.threshold = 300 if actions == "Wide" else 0

    def seed(self, seed=None):
        for space in [self.observation_space, *getattr(self.observation_space, "spaces", {}).values()]:
            space.seed(seed)

    def reset(self):
        self.obs = self.observation_space.sample()
        return self.obs

    def step(self, action):
        assert self.action_space.contains(np.asarray(action, self.action_space.dtype)[()])
        cue = self.obs["cue"] if isinstance(self.obs, dict) else self.obs
        reward = (np.ravel(cue)[0] > 0) == (np.ravel(action)[0] > self.threshold)
        return self.reset(), reward, False, {}


class Recall(Follow):
    """Shows a cue at the start, then nothing, and at the fourth step pays 1 for the cue's action."""

    action_space = spaces.Discrete(2)

    def reset(self):
        self.cue, self.steps = self.rng.randint(2), 0
        return np.array([2.0 * self.cue - 1])

    def step(self, action):
        self.steps += 1
        success = bool(self.steps == 4 and action == self.cue)
        return np.zeros(1), float(success), self.steps == 4, {"is_success": success}


class Corner(Recall):
    """Pays 1 for naming the half of a noisy image that holds a bright square."""

    observation_space = spaces.Box(0, 255, (36, 36, 1), np.uint8)

    def reset(self):
        self.cue, image = self.rng.randint(2), self.rng.randint(60, size=(36, 36, 1)).astype(np.uint8)
        row, column = self.rng.randint(28), 20 * self.cue + self.rng.randint(8)
        image[row : row + 8, column : column + 8] = 255
        return image

    def step(self, action):
        reward = float(action == self.cue)
        return self.reset(), reward, False, {}


for name, kwargs in {
    "Follow": {},
    "FollowMisled": {"reward_sign": -1},
    "Raises": {"fault": "raise"},
    "Dies": {"fault": "kill"},
    "Misshapen": {"fault": "shape"},
    "Unpaid": {"fault": "no reward"},
    "GoesNan": {"fault": "nan"},
}.items():
    gym.envs.register(f"{name}-v0", entry_point="toy_envs:Follow", kwargs=kwargs, max_episode_steps=10)
gym.envs.register("FollowMisledEcho-v0", entry_point="toy_envs:Echo", kwargs={"reward_sign": -1}, max_episode_steps=10)
gym.envs.register("Pixels-v0", entry_point="toy_envs:Pixels", max_episode_steps=5)
gym.envs.register("Match-v0", entry_point="toy_envs:Match", max_episode_steps=10)
gym.envs.register("Recall-v0", entry_point="toy_envs:Recall")
gym.envs.register("Corner-v0", entry_point="toy_envs:Corner", max_episode_steps=10)
gym.envs.register("DiscreteHopper-v0", entry_point="toy_hoppers:DiscreteHopper", max_episode_steps=1000)
gym.envs.register("GoalHopper-v0", entry_point="toy_hoppers:GoalHopper", max_episode_steps=1000)
gym.envs.register("Reach-v0", entry_point="toy_hoppers:Reach", max_episode_steps=10)
