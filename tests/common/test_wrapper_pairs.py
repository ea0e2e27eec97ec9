"""Every wrapper around every other gives the right episode, or is refused when it is built."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pytest
from helpers import needs
from numpy.testing import assert_allclose

from baselines_imit.bench import Monitor
from baselines_imit.common import atari_wrappers, vec_env, wrappers
from baselines_imit.common.vec_env.vec_env import as_vec_env
from baselines_imit.envs.delayed_reward import DelayedReward
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import spaces

pytestmark = needs("cv2")


class Fade:
    """Step t shows a picture of brightness 100 - 10 t, in an array that is reused, and gives the reward 2 t."""

    observation_space, action_space = spaces.Box(0, 255, (4, 4, 3), np.uint8), spaces.Box(-1, 1, (1,), np.float32)

    def reset(self):
        self.t, self.picture = 0, np.full((4, 4, 3), 100, np.uint8)
        return self.picture

    def step(self, action):
        self.t += 1
        self.picture -= 10
        return self.picture, 2.0 * self.t, self.t == 8, {}


@dataclass
class Episode:
    obs: np.ndarray  # [steps + 1, ...]
    rewards: np.ndarray
    truncated: bool = False
    record: Any = None  # (return, length) according to the innermost monitor
    unscaled: Any = None  # the rewards beneath a VecNormalize


def limited(it):
    if len(it.rewards) <= 6:
        return it
    return Episode(it.obs[:7], it.rewards[:6], truncated=True, record=it.record and (it.rewards[:6].sum(), 6))


def monitored(it):
    rewards = it.rewards if it.unscaled is None else it.unscaled
    return replace(it, record=it.record or (rewards.sum(), len(rewards)))


def in_pairs(it):
    return it.rewards.reshape(-1, 2).sum(1)


def delayed(it):
    return replace(it, rewards=np.column_stack([0 * in_pairs(it), in_pairs(it)]).ravel())


def skipped(it):
    return replace(it, obs=np.concatenate([it.obs[:1], np.maximum(it.obs[1::2], it.obs[2::2])]), rewards=in_pairs(it))


def stacked(it, before_start):
    return replace(it, obs=np.concatenate([np.concatenate([before_start * it.obs[:1], it.obs[:-1]]), it.obs], -1))


def flattened(it):
    return replace(it, obs=it.obs.reshape(len(it.obs), -1))


def normalize(venv):
    wrapper = vec_env.VecNormalize(venv, clipob=1e3, cliprew=1e3, epsilon=0, training=False)
    wrapper.ob_rms.var, wrapper.ret_rms.var = wrapper.ob_rms.var * 4, wrapper.ret_rms.var * 16
    return wrapper


def normalized(it):
    return replace(it, obs=it.obs / 2, rewards=it.rewards / 4, unscaled=it.rewards)


SINGLE = {
    "TimeLimit": (lambda env: wrappers.TimeLimit(env, 6), limited),
    "Monitor": (Monitor, monitored),
    "ClipActions": (wrappers.ClipActionsWrapper, lambda it: it),
    "RewardScaler": (lambda env: wrappers.RewardScaler(env, 0.5), lambda it: replace(it, rewards=it.rewards / 2)),
    "ClipReward": (atari_wrappers.ClipRewardEnv, lambda it: replace(it, rewards=np.sign(it.rewards))),
    "DelayedReward": (lambda env: DelayedReward(env, 2), delayed),
    "MaxAndSkip": (lambda env: atari_wrappers.MaxAndSkipEnv(env, 2), skipped),
    "Warp": (lambda env: atari_wrappers.WarpFrame(env, 2, 2), lambda it: replace(it, obs=it.obs[:, :2, :2, :1])),
    "Scaled": (atari_wrappers.ScaledFloatFrame, lambda it: replace(it, obs=it.obs / 255) if it.obs.max() > 1 else it),
    "FrameStack": (lambda env: atari_wrappers.FrameStack(env, 2), lambda it: stacked(it, 1)),
    "Flatten": (wrappers.FlattenObservation, flattened),
}
VECTOR = {
    "VecMonitor": (vec_env.VecMonitor, monitored),
    "VecFrameStack": (lambda venv: vec_env.VecFrameStack(venv, 2), lambda it: stacked(it, 0)),
    "VecFlatten": (vec_env.VecFlatten, flattened),
    "VecNormalize": (normalize, normalized),
}
WRAPPERS = {**SINGLE, **VECTOR}
REFUSED = {("TimeLimit", "DelayedReward"), ("Warp", "FrameStack"), ("Warp", "Flatten")}
REFUSED |= {(outer, inner) for outer in SINGLE for inner in VECTOR}


def play(venv):
    obs, rewards, done = [venv.reset()[0]], [], False
    while not done:
        new_obs, reward, (done,), (info,) = venv.step(np.zeros((1, 1)))
        obs.append(info["terminal_observation"] if done else new_obs[0])
        rewards.append(reward[0])
    assert_allclose(new_obs[0], obs[0], err_msg="the next episode must start afresh")
    record = info.get("episode")
    return Episode(
        np.array(obs), np.array(rewards), info.get("TimeLimit.truncated", False), record and (record["r"], record["l"])
    )


@pytest.mark.parametrize("outer", WRAPPERS)
def test_a_wrapper_around_each_other(outer):
    steps = np.arange(9.0)
    plain = Episode(np.tile((100 - 10 * steps)[:, None, None, None], (1, 4, 4, 3)), 2 * steps[1:])
    wrap_outer, expect_outer = WRAPPERS[outer]
    for inner, (wrap_inner, expect_inner) in WRAPPERS.items():
        if (outer, inner) in REFUSED:
            with pytest.raises(UserError):
                wrap_outer(wrap_inner(Fade()))
            continue
        venv = as_vec_env(wrap_outer(wrap_inner(Fade())))
        found, expected = play(venv), expect_outer(expect_inner(plain))
        assert found.obs.shape == expected.obs.shape == (len(found.obs), *venv.observation_space.shape), inner
        assert_allclose(found.obs, expected.obs, rtol=1e-5, err_msg=inner)
        assert_allclose(found.rewards, expected.rewards, err_msg=inner)
        assert (found.truncated, found.record) == (expected.truncated, expected.record), inner
