"""The set-up in which numbers were recorded from openai/baselines' own classes, on TensorFlow 1.15."""

import contextlib
import zlib

import numpy as np

from baselines_imit.common import tf_util
from baselines_imit.ddpg.memory import Memory
from baselines_imit.runtime.gym import gym, spaces
from baselines_imit.runtime.tf import tf


def drawn_by_name(shape, name):
    return (np.random.RandomState(zlib.crc32(name.encode())).randn(*shape) * 0.3).astype(np.float32)


@contextlib.contextmanager
def weights_by_name():
    """A new session, in which a weight's first value follows from its name. So a wrong name changes the results."""

    def get(getter, name, *args, **kwargs):
        if kwargs.get("trainable") is not False and kwargs.get("shape") is not None and "KFAC" not in name:
            kwargs["initializer"] = tf.constant_initializer(
                drawn_by_name(tf.TensorShape(kwargs["shape"]).as_list(), name)
            )
        return getter(name, *args, **kwargs)

    with tf.Graph().as_default(), tf_util.single_threaded_session() as session:
        tf.get_variable_scope().set_custom_getter(get)
        np.random.seed(0)
        yield session


class EveryThird(Memory):
    def sample(self, batch_size):
        rows = np.arange(batch_size) * 3 % self.nb_entries
        return {name: ring.get_batch(rows) for name, ring in self._rings().items()}


class Point(gym.Env):
    observation_space, action_space = spaces.Box(-9, 9, (3,)), spaces.Box(-2, 2, (2,))

    def __init__(self):
        self.rng = np.random.RandomState(1)

    def seed(self, seed=None):
        """Its episodes are always the same."""

    def reset(self):
        self.steps, self.x = 0, self.rng.randn(3).astype(np.float32)
        return self.x

    def step(self, action):
        self.steps, self.x = self.steps + 1, (self.x + 0.2 * np.append(action, 1)).astype(np.float32)
        return self.x, float(-self.x @ self.x), self.steps == 7, {}


class PointWithGoal(Point):
    action_space = spaces.Box(-1, 1, (2,))
    observation_space = spaces.Dict(
        {
            "observation": spaces.Box(-9, 9, (3,)),
            **dict.fromkeys(["achieved_goal", "desired_goal"], spaces.Box(-9, 9, (2,))),
        }
    )

    def parts(self):
        return {"observation": self.x.copy(), "achieved_goal": self.x[:2].copy(), "desired_goal": self.goal.copy()}

    def reset(self):
        super().reset()
        self.goal = self.rng.randn(2).astype(np.float32)
        return self.parts()

    def step(self, action):
        super().step(action)
        reward = self.compute_reward(self.x[:2], self.goal, {})
        return self.parts(), reward, False, {"is_success": float(reward == 0)}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -1.0 * (np.linalg.norm(achieved_goal - desired_goal, axis=-1) > 1.2)


gym.envs.register("PointWithGoal-v0", entry_point="as_recorded:PointWithGoal", max_episode_steps=6)
