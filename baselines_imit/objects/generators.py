"""A model object as the Generator of AdversarialTrainer's round."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from baselines_imit.common.vec_env import VecEnv, VecNormalize
from baselines_imit.demos.pairs import Pairs
from baselines_imit.engine.discriminator.expert_data import as_pairs
from baselines_imit.engine.discriminator.reward_file import RewardFn
from baselines_imit.engine.discriminator.wrappers import BufferingWrapper, RewardVecEnvWrapper
from baselines_imit.engine.sb_bridge import adopt, is_model, log_probs
from baselines_imit.envs.raw import beneath_scaling
from baselines_imit.runtime import spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.imports import one_thread

__all__ = ["as_generator"]


def _scaled(venv: VecEnv, given: VecNormalize | None, obs: bool, reward: bool) -> VecNormalize:
    """With the statistics of the `given` wrapper, if there is one. Images are not scaled."""
    scaled = VecNormalize(venv, ob=obs and not spaces.is_image(venv.observation_space), ret=reward)
    if given is not None and given.ob_rms is not None and scaled.ob_rms is not None:
        scaled.ob_rms, scaled.clipob = given.ob_rms, given.clipob
    return scaled


class OwnGenerator:
    """A PPO2, TRPO or COPOS object. It steps the raw env, and is rewarded for a whole batch at once."""

    def __init__(self, model: Any, env: Env, reward_fn: RewardFn | None, obs: bool, reward: bool) -> None:
        raw, given = beneath_scaling(env)
        if model.settings.network.is_recurrent:
            raise UserError("The generator must be feed-forward. Give it another policy.")
        scaling = _scaled(raw, given, obs, reward)
        is_new, fresh = model.num_timesteps == 0 and model.settings.start_model is None, scaling.ob_rms
        model.settings.reward_fn = reward_fn
        model.set_env(scaling)  # which keeps the model's own scaling of observations, as its weights need
        if is_new and scaling.ob_rms is None and model.agent.pi.rms is None:
            scaling.ob_rms, scaling.norm_obs = fresh, fresh is not None
        self.model, self.n_batch = model, model.n_batch
        self.venv_train = raw if reward_fn is None else RewardVecEnvWrapper(raw, reward_fn)
        self.venv_train_norm = _scaled(self.venv_train, scaling, scaling.norm_obs, reward)
        self.venv_train_norm.ret_rms, self.venv_train_norm.training = scaling.ret_rms, False

    @property
    def num_timesteps(self) -> int:
        return self.model.num_timesteps

    def log_probs(self, obs: np.ndarray, acts: np.ndarray, clipped: bool) -> np.ndarray:
        return self.model.agent.log_probs(obs, acts, clipped)

    def train_on(
        self, reward: Callable[[Pairs], np.ndarray] | None, fraction_left: float
    ) -> tuple[Pairs, dict[str, float]]:
        learner = self.model.learner
        with one_thread():
            if learner.iteration == 0:
                learner.begin()
            pairs, metrics = learner.train_on(reward, fraction_left)
        new_episodes = learner.count()
        learner.iteration += 1
        return pairs, learner.columns(metrics, new_episodes)


class ForeignGenerator:
    """A model of stable-baselines, which steps `venv_train_norm` in its own `learn`."""

    def __init__(self, model: Any, env: Env, reward_fn: RewardFn | None, obs: bool, reward: bool) -> None:
        raw, given = beneath_scaling(env)
        self._buffer = BufferingWrapper(raw, error_on_premature_reset=False)
        self.venv_train = self._buffer if reward_fn is None else RewardVecEnvWrapper(self._buffer, reward_fn)
        self.venv_train_norm = _scaled(self.venv_train, given, obs, reward)
        self.model = model
        self.n_batch = adopt(model, self.venv_train_norm)

    @property
    def num_timesteps(self) -> int:
        return self.model.num_timesteps

    def log_probs(self, obs: np.ndarray, acts: np.ndarray, clipped: bool) -> np.ndarray:
        return log_probs(self.model, self.venv_train_norm.normalize_obs(obs), acts, clipped)

    def train_on(self, reward: Any, fraction_left: float) -> tuple[Pairs, dict[str, float]]:
        """It gets the same reward step by step, from `venv_train`."""
        self.model.learn(self.n_batch, reset_num_timesteps=False)
        steps = self._buffer.pop_transitions()
        assert steps.rews is not None
        return as_pairs(steps), {"true_reward": float(steps.rews.mean()), "TimestepsSoFar": self.num_timesteps}


def as_generator(
    model: Any, env: Env, reward_fn: RewardFn | None, obs: bool, reward: bool
) -> OwnGenerator | ForeignGenerator:
    if hasattr(type(model), "learner_class"):
        return OwnGenerator(model, env, reward_fn, obs, reward)
    if is_model(model):
        return ForeignGenerator(model, env, reward_fn, obs, reward)
    raise UserError(
        f"The generator must be a PPO2, TRPO or COPOS object, or a model of stable-baselines, not {model!r}."
    )
