"""What a user does with the model that `learn` returns: act with it, save it and load it."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.common.vec_env import VecEnv, VecNormalize
from baselines_imit.engine.agent import Agent
from baselines_imit.formats.files import read_model
from baselines_imit.runtime import normalized, notices
from baselines_imit.runtime.policy import Policy
from baselines_imit.runtime.spaces import Flat, as_input
from baselines_imit.storage.files import PathLike

__all__ = ["TrainedModel"]


class TrainedModel:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.predict_rng = agent.streams.own("predict")

    def get_env(self) -> VecEnv:
        return self.get_vec_normalize_env() or self.agent.venv

    def get_vec_normalize_env(self) -> VecNormalize | None:
        return self.agent.normalizer.given if self.agent.normalizer.adopted else None

    @property
    def initial_state(self) -> np.ndarray | None:
        state: Any = self.agent.pi.initial_state
        return None if state is None else np.zeros((self.agent.venv.num_envs, state.shape[1]), np.float32)

    def step(
        self, observation: Any, stochastic: bool = True, **recurrent: Any
    ) -> tuple[np.ndarray, np.ndarray, Any, np.ndarray]:
        """(unclipped actions, values, state, neglogp) for what the env given to `learn` emits. Always batched."""
        stochastic = stochastic and not recurrent.pop("deterministic", False)
        return self.agent.pi.step(self._as_inputs(observation), stochastic, **_as_S_and_M(recurrent))

    def value(self, observation: Any, *_: Any, **recurrent: Any) -> np.ndarray:
        return self.agent.pi.value(self._as_inputs(observation), **_as_S_and_M(recurrent))

    def _as_inputs(self, observation: Any) -> Any:
        observation = as_input(self.agent.venv.observation_space, observation)
        return observation if self.agent.normalizer.adopted else self.agent.inputs(self.as_raw(observation))

    def as_raw(self, obs: Any) -> Any:
        """`obs`, with the work of a VecNormalize undone if this model would do it a second time."""
        space = self.agent.venv.observation_space
        if not self.agent.normalizer.wrapper.norm_obs or isinstance(space, Flat):
            return obs
        return normalized.as_raw(obs, space.shape)

    def acting_policy(self) -> Policy:
        """A copy of the policy as it stands, whose noise is apart from that of training."""
        policy = self.agent.actor()
        policy.rng = self.predict_rng
        return policy

    def predict(
        self, obs: Any, state: Any = None, deterministic: bool = True, mask: Any = None
    ) -> tuple[np.ndarray, Any]:
        """(actions, state) for raw observations, or those of a VecNormalize. Actions are clipped to their space."""
        if (deterministic is None or np.ndim(deterministic) > 0) and np.ndim(mask) == 0:
            notices.warn(
                "The third argument of predict is `deterministic`, but it was given a mask, so the arguments are read "
                "in stable-baselines' order. Give mask= and deterministic= by name."
            )
            mask, deterministic = deterministic, bool(mask)
        return self.acting_policy().predict(obs, state, deterministic, mask)

    def __getattr__(self, name: str) -> Any:
        """baselines returned the policy itself, so its tensors are found here too."""
        if name in ("X", "pd", "pdtype", "pi", "vf", "action", "neglogp", "rms", "sess"):
            return getattr(self.agent.pi, name)
        raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")

    def save(self, save_path: PathLike) -> None:
        """Writes the model file: weights and input scaling."""
        self.agent.model_file().write(save_path)

    def load(self, load_path: PathLike) -> None:
        self.agent.load(read_model(load_path))


def _as_S_and_M(keywords: dict[str, Any]) -> dict[str, Any]:
    """stable-baselines' names for a recurrent policy's inputs become baselines'."""
    return {{"state": "S", "mask": "M"}.get(name, name): value for name, value in keywords.items()}
