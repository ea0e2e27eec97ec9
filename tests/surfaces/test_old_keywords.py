"""Keywords and methods of baselines' wrappers and networks that forks rely on."""

import numpy as np
from helpers import needs

from baselines_imit import envs
from baselines_imit.common import atari_wrappers, models
from baselines_imit.common.wrappers import ObservationWrapper, RewardScaler
from baselines_imit.runtime.gym import spaces
from baselines_imit.runtime.tf import tf


@needs("cv2")
def test_one_part_of_a_dict_is_warped():
    class InParts(ObservationWrapper):
        def observation(self, obs):
            return {"picture": np.full((8, 8, 3), 7, np.uint8), "state": obs}

    env = InParts(envs.make("CartPole-v0"))
    env.observation_space = spaces.Dict(picture=spaces.Box(0, 255, (8, 8, 3), np.uint8), state=env.observation_space)
    warped = atari_wrappers.WarpFrame(env, 2, 4, dict_space_key="picture")
    obs = warped.reset()
    assert (obs["picture"].tolist(), obs["state"].shape) == ([[[7], [7]]] * 4, (4,))
    assert [it.observation_space.spaces["picture"].shape for it in (env, warped)] == [(8, 8, 3), (4, 2, 1)]


def test_a_subclass_of_a_reward_wrapper_decides_the_reward():
    for kind in (atari_wrappers.ClipRewardEnv, RewardScaler):
        env = type("Own", (kind,), {"reward": lambda self, reward: reward + 4})(envs.make("CartPole-v0"))
        env.reset()
        assert env.step(0)[1] == 5


def test_cnn_lstm_takes_another_network(session):
    with session.graph.as_default():
        models.cnn_lstm(2, conv_fn=lambda images: images[:, 0, :, 0])(tf.zeros([1, 3, 5, 1]))
        assert tf.trainable_variables()[0].shape.as_list() == [5, 8]
