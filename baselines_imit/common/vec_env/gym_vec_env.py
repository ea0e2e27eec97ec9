"""The vector envs of gym and gymnasium as VecEnvs, whichever way they reset an env whose episode has ended."""

from __future__ import annotations

import functools
from typing import Any, Mapping

import numpy as np

from baselines_imit.common.vec_env.dummy_vec_env import DummyVecEnv, FinalInfo
from baselines_imit.common.vec_env.vec_env import Indices, VecEnv, VecStep
from baselines_imit.runtime.env_layers import layers
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import IS_OLD_GYM, Env, gym
from baselines_imit.runtime.spaces import over_parts

__all__ = ["GymVecEnv", "adapt"]

_LAST_OBSERVATION_KEYS = ("final_obs", "final_observation")  # gymnasium's, and gym's


def adapt(env: Env) -> VecEnv:
    """A SyncVectorEnv with no wrapper is no more than a list of envs, so they are stepped directly."""
    if type(env).__name__ == "SyncVectorEnv":
        return DummyVecEnv([functools.partial(env.envs.__getitem__, index) for index in range(env.num_envs)])
    return GymVecEnv(env)


class GymVecEnv(VecEnv):
    """gym's vector envs reset an env within its last step, as a VecEnv does, and so does gymnasium's mode SAME_STEP.

    In the mode NEXT_STEP the next step would ignore its action and only reset, and in the mode DISABLED nothing
    resets. In both, this class resets the env at once, so that every step that a learner sees is a real one.
    """

    def __init__(self, env: Env) -> None:
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self.env = env
        self.spec, self.metadata = getattr(env, "spec", None), getattr(env, "metadata", {})
        self._resets_itself = _resets_in_the_same_step(env)
        if not self._resets_itself:
            _check_resets_single_envs(env)
        self._reset_kwargs: dict[str, Any] = {}

    def seed(self, seed: int | None = None) -> list[Any]:
        if IS_OLD_GYM:
            self.env.seed(seed)
        else:
            self._reset_kwargs = {"seed": None if seed is None else int(seed)}
        return [[None if seed is None else seed + index] for index in range(self.num_envs)]

    def reset(self) -> Any:
        result = self.env.reset(**self._reset_kwargs)
        self._reset_kwargs = {}
        return self._copy(result if IS_OLD_GYM else result[0])

    def step_async(self, actions: Any) -> None:
        self._actions = np.asarray(actions)

    def step_wait(self) -> VecStep:
        """gym 0.15 gives four values, and keeps no last observation."""
        obs, rewards, *ends, batched_infos = self.env.step(self._actions)
        obs, rewards = self._copy(obs), np.array(rewards, np.float32)
        terminated, dones = np.array(ends[0], bool), np.any(ends, axis=0)
        infos = [_info_of(index, batched_infos) for index in range(self.num_envs)]
        for index in np.flatnonzero(dones):
            infos[index] = self._final_info(infos[index], obs, index)
            if len(ends) == 2 and ends[1][index]:
                infos[index]["TimeLimit.truncated"] = not terminated[index]
        if dones.any() and not self._resets_itself:
            starts, _ = self.env.reset(options=_ResetMask(dones.copy()))
            for index in np.flatnonzero(dones):
                over_parts(functools.partial(_copy_row, index), self.observation_space, obs, starts)
        return obs, rewards, dones, infos

    def _final_info(self, info: dict[str, Any], obs: Any, index: int) -> FinalInfo:
        final = FinalInfo(info)
        final.update(final.pop("final_info", None) or {})
        for key in _LAST_OBSERVATION_KEYS:
            if key in final:
                final["terminal_observation"] = self._copy(final.pop(key))
        if not self._resets_itself:
            final["terminal_observation"] = over_parts(lambda _, it: np.array(it[index]), self.observation_space, obs)
        return final

    def _copy(self, obs: Any) -> Any:
        return over_parts(lambda part, value: np.array(value, part.dtype), self.observation_space, obs)

    def env_method(self, method_name: str, *args: Any, indices: Indices = None, **kwargs: Any) -> list[Any]:
        self._check_all(indices)
        return list(self.env.unwrapped.call(method_name, *args, **kwargs))

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        values = self.env.unwrapped.get_attr(attr_name)
        return [values[index] for index in self._indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Indices = None) -> None:
        self._check_all(indices)
        self.env.unwrapped.set_attr(attr_name, [value] * self.num_envs)

    def _check_all(self, indices: Indices) -> None:
        if len(self._indices(indices)) != self.num_envs:
            raise UserError(f"A {type(self.env).__name__} reaches only all of its envs at once. Leave indices out.")

    def get_images(self) -> list[np.ndarray]:
        return list(self.env.render())

    def close_extras(self) -> None:
        self.env.close()


class _ResetMask(dict):
    """The options {"reset_mask": mask}, which every layer may pop, and which the single envs see as empty.

    gymnasium's vector envs pop the mask before RecordEpisodeStatistics looks for it, which then clears all its counts.
    """

    def __init__(self, mask: np.ndarray) -> None:
        super().__init__()
        self._mask = mask

    def __contains__(self, key: object) -> bool:
        return key == "reset_mask"

    def __missing__(self, key: str) -> np.ndarray:
        return {"reset_mask": self._mask}[key]

    def pop(self, key: str, *default: Any) -> Any:
        return {"reset_mask": self._mask}.pop(key, *default)


def _copy_row(index: int, _: Any, target: np.ndarray, source: Any) -> None:
    target[index] = source[index]


def _resets_in_the_same_step(env: Env) -> bool:
    """The attribute is trusted over the metadata, which gymnasium shares among all vector envs of one task."""
    inner = env.unwrapped
    if isinstance(inner, gym.vector.VectorEnv) or hasattr(inner, "is_vector_env"):  # gym's, or gymnasium's before 1.0
        return True
    mode = getattr(inner, "autoreset_mode", None) or inner.metadata.get("autoreset_mode")
    return getattr(mode, "value", mode) == "SameStep"


def _check_resets_single_envs(env: Env) -> None:
    """Others ignore `reset_mask`, and would restart all episodes whenever one ends."""
    inner = env.unwrapped
    is_general = {"SyncVectorEnv", "AsyncVectorEnv"} & {parent.__name__ for parent in type(inner).__mro__}
    if not is_general or not hasattr(inner, "autoreset_mode"):
        raise UserError(
            f"The vector env {type(inner).__name__} cannot reset one env alone, so it would add a false step to each "
            "episode. Give gymnasium.make_vec(id, n, vectorization_mode='sync'), or a VecEnv from make_vec_env."
        )
    for name in (type(layer).__name__ for layer in layers(env)):
        if name in ("NormalizeObservation", "NormalizeReward"):
            raise UserError(
                f"gymnasium's vector wrapper {name} cannot reset one env alone. Put "
                "baselines_imit.common.vec_env.VecNormalize in its place, whose statistics are saved with the model."
            )


def _info_of(index: int, infos: Any) -> dict[str, Any]:
    """One env's info, from a list, or from a dict of arrays in which `_<key>` marks the envs that gave `<key>`."""
    if not isinstance(infos, Mapping):
        return dict(infos[index])
    info = {}
    for key, values in infos.items():
        is_mask = isinstance(key, str) and key.startswith("_") and key[1:] in infos
        if is_mask or (f"_{key}" in infos and not infos[f"_{key}"][index]):
            continue
        if isinstance(values, Mapping):
            info[key] = _info_of(index, values)
        else:
            info[key] = values[index] if hasattr(values, "__getitem__") and not np.isscalar(values) else values
    return info
