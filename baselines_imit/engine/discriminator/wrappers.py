"""VecEnv wrappers that keep a policy's steps, or reward them with a learned reward."""

from __future__ import annotations

import collections
from typing import Any

import numpy as np

from baselines_imit import logger
from baselines_imit.common.vec_env import VecEnv, VecEnvWrapper
from baselines_imit.common.vec_env.vec_env import VecStep
from baselines_imit.demos.transitions import PARTS, Transitions
from baselines_imit.engine.discriminator.reward_file import RewardFn
from baselines_imit.runtime.errors import UserError

__all__ = ["BufferingWrapper", "RewardVecEnvWrapper"]


class SeesTransitions(VecEnvWrapper):
    """The base of wrappers that need each step whole: `transitions` gives it, with episodes' true last observations."""

    def reset(self) -> Any:
        self._obs = np.array(self.venv.reset())
        return self._obs.copy()

    def step_async(self, actions: Any) -> None:
        self._actions = np.array(actions).reshape(self.num_envs, *self.action_space.shape)
        self.venv.step_async(actions)

    def transitions(self, step: VecStep) -> Transitions:
        obs, rewards, dones, infos = step
        before, self._obs = self._obs, np.array(obs)
        after = np.array([info.get("terminal_observation", row) for info, row in zip(infos, self._obs)])
        return Transitions(before, self._actions, None, after, np.array(dones), np.array(rewards))


class BufferingWrapper(SeesTransitions):
    """Keeps every step until `pop_transitions` is called."""

    def __init__(self, venv: VecEnv, error_on_premature_reset: bool = True) -> None:
        super().__init__(venv)
        self.error_on_premature_reset = error_on_premature_reset
        self._steps: list[Transitions] = []

    @property
    def n_transitions(self) -> int:
        return len(self._steps) * self.num_envs

    def reset(self) -> Any:
        if self._steps and self.error_on_premature_reset:
            raise RuntimeError("BufferingWrapper was reset with steps in it. Call pop_transitions() first.")
        return super().reset()

    def step_wait(self) -> VecStep:
        step = self.venv.step_wait()
        self._steps.append(self.transitions(step))
        return step

    def pop_transitions(self) -> Transitions:
        """All steps of env 0, then of env 1, and so on, with their rewards."""
        if not self._steps:
            raise RuntimeError("BufferingWrapper holds no steps. Step it first.")
        steps, self._steps = self._steps, []
        parts = {name: np.concatenate(np.stack([getattr(it, name) for it in steps], 1)) for name in (*PARTS, "rews")}
        return Transitions(infos=None, **parts)


class RewardVecEnvWrapper(SeesTransitions):
    """Gives the rewards of `reward_fn` in place of the env's reward, which stays in `info['wrapped_env_rew']`.

    Put it beneath any VecNormalize, since a learned reward takes raw observations. `episode_rewards` holds the learned
    returns of the last `ep_history` episodes.
    """

    def __init__(self, venv: VecEnv, reward_fn: RewardFn, ep_history: int = 100) -> None:
        super().__init__(venv)
        if getattr(venv, "norm_obs", False):
            raise UserError("A learned reward takes raw observations. Put the VecNormalize around RewardVecEnvWrapper.")
        self.reward_fn = reward_fn
        self.episode_rewards: collections.deque[float] = collections.deque(maxlen=ep_history)
        self._returns = np.zeros(self.num_envs)

    def reset(self) -> Any:
        self._returns[:] = 0
        return super().reset()

    def step_wait(self) -> VecStep:
        obs, true_rewards, dones, infos = step = self.venv.step_wait()
        seen = self.transitions(step)
        rewards = np.asarray(self.reward_fn(seen.obs, seen.acts, seen.next_obs, seen.dones), np.float32)
        if rewards.shape != (self.num_envs,):
            raise UserError(
                f"reward_fn gave the shape {rewards.shape} for {self.num_envs} envs. Give a number for each."
            )
        self._returns += rewards
        self.episode_rewards.extend(self._returns[seen.dones].tolist())
        self._returns[seen.dones] = 0
        return obs, rewards, dones, [{"wrapped_env_rew": reward, **info} for reward, info in zip(true_rewards, infos)]

    def log_callback(self, log: Any = logger) -> None:
        """Adds `eprewmean_wrapped` to the logger's next row."""
        if self.episode_rewards:
            log.logkv("eprewmean_wrapped", float(np.mean(self.episode_rewards)))
