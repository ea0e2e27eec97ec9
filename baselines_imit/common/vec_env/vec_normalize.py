from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.common.running_mean_std import RunningMeanStd
from baselines_imit.common.vec_env.vec_env import VecEnv, VecEnvWrapper, VecStep
from baselines_imit.runtime import spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.policy import Scaling
from baselines_imit.storage import archive, statistics
from baselines_imit.storage.files import PathLike, user_path


def _also_called(name: str) -> Any:
    return property(lambda self: getattr(self, name), lambda self, value: setattr(self, name, value))


class VecNormalize(VecEnvWrapper):
    """Standardises observations, and divides rewards by the spread of the discounted return.

    Stepped directly, it updates `ob_rms` and `ret_rms` at every step unless `training` is false. A learner instead
    adopts those two objects, steps the env beneath, and updates them once an iteration from all ranks' data.
    `use_tf` is accepted and changes nothing: the statistics are saved with the model either way. The keywords after
    the star are stable-baselines' spellings of those before it.
    """

    obs_rms, is_training = _also_called("ob_rms"), _also_called("training")
    clip_obs, clip_reward = _also_called("clipob"), _also_called("cliprew")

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
        *,
        training: bool = True,
        norm_obs: bool = True,
        norm_reward: bool = True,
        clip_obs: float | None = None,
        clip_reward: float | None = None,
    ) -> None:
        super().__init__(venv)
        self.norm_obs, self.norm_reward, self.training = ob and norm_obs, ret and norm_reward, is_training and training
        if self.norm_obs and not spaces.is_box(self.observation_space):
            raise UserError(
                f"VecNormalize scales Box observations, not {spaces.summary(self.observation_space)}. "
                "Turn the scaling of observations off, or put a VecFlatten beneath it."
            )
        self.ob_rms = RunningMeanStd(shape=self.observation_space.shape) if self.norm_obs else None
        self.ret_rms = RunningMeanStd() if self.norm_reward else None
        self.clipob, self.cliprew = clip_obs or clipob, clip_reward or cliprew
        self.gamma, self.epsilon = gamma, epsilon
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

    def warm_up(self, steps: int, seed: int | None = None) -> None:
        """Fits the statistics to `steps` steps of random actions, even if they are frozen. Reset the envs after it."""
        training, self.training = self.training, True
        self.action_space.seed(seed)
        self.reset()
        for _ in range(steps):
            self.step(np.array([self.action_space.sample() for _ in range(self.num_envs)]))
        self.training = training

    def ob_scaling(self) -> Scaling | None:
        """Today's scaling of observations, which later updates leave alone."""
        if self.ob_rms is None or not self.norm_obs:
            return None
        return Scaling(np.array(self.ob_rms.mean), np.sqrt(self.ob_rms.var + self.epsilon), self.clipob)

    def normalize_obs(self, obs: np.ndarray) -> np.ndarray:
        scaling = self.ob_scaling()
        return obs if scaling is None else scaling(obs)

    def normalize_reward(self, reward: np.ndarray) -> np.ndarray:
        if self.ret_rms is None or not self.norm_reward:
            return reward
        return np.clip(reward / np.sqrt(self.ret_rms.var + self.epsilon), -self.cliprew, self.cliprew)

    process_obs, process_reward = normalize_obs, normalize_reward

    def get_original_obs(self) -> np.ndarray:
        return self.raw_obs.copy()

    def get_original_reward(self) -> np.ndarray:
        return self.raw_reward.copy()

    def statistics(self) -> dict[str, Any]:
        """The statistics that are in use, and the settings."""
        return {
            "ob_rms": self.ob_rms.state() if self.ob_rms is not None and self.norm_obs else None,
            "ret_rms": self.ret_rms.state() if self.ret_rms is not None and self.norm_reward else None,
            **{name: getattr(self, name) for name in ("clipob", "cliprew", "gamma", "epsilon")},
        }

    def set_statistics(self, saved: dict[str, Any]) -> None:
        """Observations become scaled as they were when `saved`. Whether rewards are scaled stays as it is."""
        self.clipob, self.epsilon, self.norm_obs = saved["clipob"], saved["epsilon"], saved["ob_rms"] is not None
        self.ob_rms = (self.ob_rms or RunningMeanStd()) if self.norm_obs else None
        for rms, state in ((self.ob_rms, saved["ob_rms"]), (self.ret_rms, saved["ret_rms"])):
            if rms is not None and state is not None:
                rms.restore(state)

    def save(self, path: PathLike) -> None:
        archive.write(
            user_path(path), "statistics", statistics.VERSION, {**self.statistics(), "training": self.training}
        )

    @staticmethod
    def load(path: PathLike, venv: VecEnv) -> VecNormalize:
        """From `save`, an rms-<i> file, or stable-baselines' pickles."""
        saved, _ = statistics.read_statistics(user_path(path))
        ob, ret = saved["ob_rms"] is not None, saved["ret_rms"] is not None
        if ob and np.shape(saved["ob_rms"]["mean"]) != venv.observation_space.shape:
            raise UserError(f"The statistics in {path} do not fit this env's observations. Give its own.")
        loaded = VecNormalize(
            venv, ob, ret, cliprew=saved["cliprew"], gamma=saved["gamma"], training=saved.get("training", True)
        )
        loaded.set_statistics(saved)
        return loaded
