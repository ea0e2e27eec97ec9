from __future__ import annotations

import numpy as np

from baselines_imit.common.running_mean_std import RunningMeanStd
from baselines_imit.common.vec_env.vec_env import VecEnv, VecEnvWrapper, VecStep
from baselines_imit.core.policy import Scaling


class VecNormalize(VecEnvWrapper):
    """Standardises observations, and divides rewards by the spread of the discounted return.

    Stepped directly, it updates `ob_rms` and `ret_rms` at every step unless `training` is false. A learner instead
    adopts those two objects, steps the env beneath, and updates them once an iteration from all ranks' data.
    `use_tf` is accepted and changes nothing: the statistics are saved with the model either way.
    """

    def __init__(
        self,
        venv: VecEnv,
        ob: bool = True,
        ret: bool = True,
        clipob: float = 10.0,
        cliprew: float = 10.0,
        gamma: float = 0.99,
        epsilon: float = 1e-8,
        use_tf: bool = False,
        is_training: bool = True,
    ) -> None:
        super().__init__(venv)
        self.ob_rms = RunningMeanStd(shape=self.observation_space.shape) if ob else None
        self.ret_rms = RunningMeanStd() if ret else None
        self.clipob, self.cliprew, self.gamma, self.epsilon = clipob, cliprew, gamma, epsilon
        self.training = is_training
        self.ret = np.zeros(self.num_envs)

    def reset(self) -> np.ndarray:
        self.ret = np.zeros(self.num_envs)
        return self._observe(self.venv.reset())

    def step_wait(self) -> VecStep:
        obs, rewards, dones, infos = self.venv.step_wait()
        self.raw_reward = rewards
        self.ret = self.ret * self.gamma + rewards
        obs = self._observe(obs)
        if self.training and self.ret_rms is not None:
            self.ret_rms.update(self.ret)
        self.ret[dones] = 0
        for info in infos:
            if "terminal_observation" in info:
                info["terminal_observation"] = self.normalize_obs(info["terminal_observation"])
        return obs, self.normalize_reward(rewards), dones, infos

    def _observe(self, obs: np.ndarray) -> np.ndarray:
        self.raw_obs = obs
        if self.training and self.ob_rms is not None:
            self.ob_rms.update(obs)
        return self.normalize_obs(obs)

    def ob_scaling(self) -> Scaling | None:
        """Today's scaling of observations, which later updates leave alone."""
        if self.ob_rms is None:
            return None
        return Scaling(np.array(self.ob_rms.mean), np.sqrt(self.ob_rms.var + self.epsilon), self.clipob)

    def normalize_obs(self, obs: np.ndarray) -> np.ndarray:
        scaling = self.ob_scaling()
        return obs if scaling is None else scaling(obs)

    def normalize_reward(self, reward: np.ndarray) -> np.ndarray:
        if self.ret_rms is None:
            return reward
        return np.clip(reward / np.sqrt(self.ret_rms.var + self.epsilon), -self.cliprew, self.cliprew)
