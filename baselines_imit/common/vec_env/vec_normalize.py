"""Normalises observations and rewards by running statistics."""

from __future__ import annotations

import pickle
from typing import Any

import numpy as np

from baselines_imit.common.running_mean_std import RunningMeanStd
from baselines_imit.common.vec_env.vec_env import VecEnv, VecEnvWrapper, VecStep
from baselines_imit.runtime import normalized, spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.policy import Scaling
from baselines_imit.storage import archive, statistics
from baselines_imit.storage.files import PathLike, atomic_write, user_path

__all__ = ["VecNormalize", "sync_envs_normalization", "unwrap_vec_normalize"]

FEW_ROWS = 100
_SWITCH_OF = {"ob_rms": "norm_obs", "ret_rms": "norm_reward"}


def _also_called(name: str) -> Any:
    return property(lambda self: getattr(self, name), lambda self, value: setattr(self, name, value))


class VecNormalize(VecEnvWrapper):
    """Standardises observations, and divides rewards by the spread of the discounted return.

    Stepped directly, it updates `ob_rms` and `ret_rms` at every step unless `training` is false. A learner instead
    adopts those two objects, steps the env beneath, and updates them once an iteration from all ranks' data.
    `use_tf` is accepted and changes nothing: the statistics are saved with the model either way.

    The keywords after the star are stable-baselines'. As there, `norm_obs` and `norm_reward` are switches over
    statistics that are kept either way, while baselines' `ob=False` and `ret=False` leave the statistics None.
    """

    obs_rms, is_training = _also_called("ob_rms"), _also_called("training")
    clip_obs, clip_reward = _also_called("clipob"), _also_called("cliprew")
    old_obs, old_rews = _also_called("raw_obs"), _also_called("raw_reward")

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
        is_vector = spaces.is_box(self.observation_space) and not spaces.is_image(self.observation_space)
        self.ob_rms = self._new_ob_rms() if ob and (norm_obs or is_vector) else None
        self.ret_rms = RunningMeanStd() if ret else None
        self.norm_obs, self.norm_reward, self.training = ob and norm_obs, ret and norm_reward, is_training and training
        self.clipob, self.cliprew = clip_obs or clipob, clip_reward or cliprew
        self.gamma, self.epsilon = gamma, epsilon
        self.ret = np.zeros(self.num_envs)

    def __setattr__(self, name: str, value: Any) -> None:
        """Switching on makes the statistics if there are none. As in baselines, giving the first ones switches on."""
        attributes = vars(self)
        if name in _SWITCH_OF and value is not None and attributes.get(name, value) is None:
            attributes[_SWITCH_OF[name]] = True
        elif name == "norm_obs" and value and attributes.get("ob_rms") is None:
            attributes["ob_rms"] = self._new_ob_rms()
        elif name == "norm_reward" and value and attributes.get("ret_rms") is None:
            attributes["ret_rms"] = RunningMeanStd()
        super().__setattr__(name, value)

    def _new_ob_rms(self) -> RunningMeanStd:
        if not spaces.is_box(self.observation_space):
            raise UserError(
                f"VecNormalize normalises Box observations, not {spaces.summary(self.observation_space)}. "
                "Turn observation normalisation off, or put a VecFlatten beneath it."
            )
        return RunningMeanStd(shape=self.observation_space.shape)

    def set_venv(self, venv: VecEnv) -> None:
        """Moves the statistics and the settings to other envs."""
        if self.ob_rms is not None and np.shape(self.ob_rms.mean) != venv.observation_space.shape:
            raise UserError("The statistics of this VecNormalize do not fit that env's observations. Give its own.")
        VecEnvWrapper.__init__(self, venv)
        self.ret = np.zeros(self.num_envs)

    def reset(self) -> np.ndarray:
        self.ret = np.zeros(self.num_envs)
        obs = self.venv.reset()
        self._fit(obs)
        return self.normalize_obs(obs)

    def step_wait(self) -> VecStep:
        obs, rewards, dones, infos = self.venv.step_wait()
        self.raw_reward = rewards
        self.ret = self.ret * self.gamma + rewards
        if self.training and self.ret_rms is not None:
            self.ret_rms.update(self.ret)
        self.ret[dones] = 0
        self._fit(obs)
        for info in infos:
            if "terminal_observation" in info:
                info["terminal_observation"] = self.normalize_obs(info["terminal_observation"])
        return self.normalize_obs(obs), self.normalize_reward(rewards), dones, infos

    def _fit(self, obs: np.ndarray) -> None:
        self.raw_obs = obs
        if self.training and self.ob_rms is not None:
            were_loaded = self.has_loaded_statistics
            self.ob_rms.update(obs)
            if not were_loaded:
                self.mark_as_fitted()

    def warm_up(self, steps: int, seed: int | None = None) -> None:
        """Fits the statistics to `steps` steps of random actions, even if they are frozen. Reset the envs after it."""
        training, self.training = self.training, True
        self.action_space.seed(seed)
        self.reset()
        for _ in range(steps):
            self.step(np.array([self.action_space.sample() for _ in range(self.num_envs)]))
        self.training = training

    @property
    def has_loaded_statistics(self) -> bool:
        """Whether the user put the observation statistics here, by any means, as opposed to stepping or a learner."""
        rms = self.ob_rms
        if rms is None or getattr(rms, "fitted_here", None) == _fingerprint(rms):
            return False
        return bool(np.any(rms.mean != 0) or np.any(rms.var != 1))

    @property
    def has_statistics(self) -> bool:
        """Whether observation statistics were loaded, or fitted to more than the few rows of a reset."""
        return self.ob_rms is not None and (self.has_loaded_statistics or self.ob_rms.count >= FEW_ROWS)

    def mark_as_fitted(self) -> None:
        """Says that today's observation statistics are not the user's, so that a model may replace them by its own."""
        if self.ob_rms is not None:
            vars(self.ob_rms)["fitted_here"] = _fingerprint(self.ob_rms)

    def ob_scaling(self) -> Scaling | None:
        """Today's normalisation of observations, which later updates leave alone."""
        if self.ob_rms is None or not self.norm_obs:
            return None
        return Scaling(np.array(self.ob_rms.mean), np.sqrt(self.ob_rms.var + self.epsilon), self.clipob)

    def normalize_obs(self, obs: np.ndarray) -> np.ndarray:
        scaling = self.ob_scaling()
        if scaling is None:
            return obs
        result = scaling(obs)
        normalized.remember(result, obs, self.observation_space.shape)
        return result

    def unnormalize_obs(self, obs: np.ndarray) -> np.ndarray:
        """The inverse of `normalize_obs`, except where that clipped."""
        scaling = self.ob_scaling()
        return obs if scaling is None else obs * scaling.std + scaling.mean

    def normalize_reward(self, reward: np.ndarray) -> np.ndarray:
        if self.ret_rms is None or not self.norm_reward:
            return reward
        return np.clip(reward / np.sqrt(self.ret_rms.var + self.epsilon), -self.cliprew, self.cliprew)

    def unnormalize_reward(self, reward: np.ndarray) -> np.ndarray:
        if self.ret_rms is None or not self.norm_reward:
            return reward
        return reward * np.sqrt(self.ret_rms.var + self.epsilon)

    process_obs, process_reward = normalize_obs, normalize_reward

    def get_original_obs(self) -> np.ndarray:
        return self.raw_obs.copy()

    def get_original_reward(self) -> np.ndarray:
        return self.raw_reward.copy()

    def statistics(self) -> dict[str, Any]:
        """The settings, and `ob_rms` and `ret_rms` if they are in use. Those that are not lie under `switched_off`."""
        saved: dict[str, Any] = {"ob_rms": None, "ret_rms": None}
        saved.update({name: getattr(self, name) for name in ("clipob", "cliprew", "gamma", "epsilon")})
        for name, switch in _SWITCH_OF.items():
            rms = getattr(self, name)
            if rms is not None:
                place = saved if getattr(self, switch) else saved.setdefault("switched_off", {})
                place[name] = RunningMeanStd.state(rms)
        return saved

    def set_statistics(self, saved: dict[str, Any]) -> None:
        """Observations become normalised as they were when `saved`. Whether rewards are stays as it is."""
        self.clipob, self.epsilon = saved["clipob"], saved["epsilon"]
        observations, returns = _either(saved, "ob_rms"), _either(saved, "ret_rms")
        if observations is not None:
            self.ob_rms = self.ob_rms or RunningMeanStd()
            RunningMeanStd.restore(self.ob_rms, observations)
        elif self.norm_obs and not self.has_statistics:
            self.ob_rms = None
        self.norm_obs = saved["ob_rms"] is not None
        if returns is not None and self.ret_rms is not None:
            RunningMeanStd.restore(self.ret_rms, returns)

    def save(self, path: PathLike) -> None:
        archive.write(
            user_path(path), "statistics", statistics.VERSION, {**self.statistics(), "training": self.training}
        )

    @staticmethod
    def load(path: PathLike, venv: VecEnv) -> VecNormalize:
        """From `save`, an rms-<i> file, or stable-baselines' pickles."""
        saved = _read(path, venv)
        ob, ret = (_either(saved, name) is not None for name in _SWITCH_OF)
        loaded = VecNormalize(venv, ob, ret, cliprew=saved["cliprew"], gamma=saved["gamma"])
        loaded.set_statistics(saved)
        loaded.norm_reward, loaded.training = saved["ret_rms"] is not None, saved.get("training", True)
        return loaded

    def save_running_average(self, path: PathLike) -> None:
        """Writes obs_rms.pkl and ret_rms.pkl into the folder `path`."""
        for name, rms in (("obs_rms.pkl", self.ob_rms), ("ret_rms.pkl", self.ret_rms)):
            if rms is not None:
                with atomic_write(user_path(path) / name) as file:
                    pickle.dump(rms, file, protocol=2)

    def load_running_average(self, path: PathLike) -> None:
        """Takes the statistics in a folder of `save_running_average`, or in any file of `load`. The settings stay."""
        saved = _read(path, self)
        for name in _SWITCH_OF:
            state = _either(saved, name)
            if state is not None and (name == "ob_rms" or self.ret_rms is not None):
                rms = RunningMeanStd()
                rms.restore(state)
                setattr(self, name, rms)


def _fingerprint(rms: RunningMeanStd) -> bytes:
    return np.asarray(rms.mean).tobytes() + np.asarray(rms.var).tobytes()


def _either(saved: dict[str, Any], name: str) -> dict[str, Any] | None:
    """The saved statistics of that name, whether or not they were in use."""
    return saved[name] or saved.get("switched_off", {}).get(name)


def _read(path: PathLike, venv: VecEnv) -> dict[str, Any]:
    saved, _ = statistics.read_statistics(user_path(path))
    observations = _either(saved, "ob_rms")
    if observations is not None and np.shape(observations["mean"]) != venv.observation_space.shape:
        raise UserError(f"The statistics in {path} do not fit this env's observations. Give its own.")
    return saved


def unwrap_vec_normalize(env: Any) -> VecNormalize | None:
    """The VecNormalize among the wrappers of a VecEnv, if there is one."""
    while isinstance(env, VecEnvWrapper) and not isinstance(env, VecNormalize):
        env = env.venv
    return env if isinstance(env, VecNormalize) else None


def sync_envs_normalization(env: Any, eval_env: Any) -> None:
    """Copies the statistics of `env` into `eval_env`. Nothing happens if `env` has no VecNormalize."""
    source, target = unwrap_vec_normalize(env), unwrap_vec_normalize(eval_env)
    if source is None:
        return
    if target is None:
        raise UserError("The evaluation env has no VecNormalize to copy the statistics into. Wrap it in one.")
    target.set_statistics(source.statistics())
