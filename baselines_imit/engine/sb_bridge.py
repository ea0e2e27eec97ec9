"""The one place that imports stable-baselines 2.10."""

from __future__ import annotations

import functools
import importlib
import inspect
from typing import Any

import numpy as np

from baselines_imit import registry
from baselines_imit.common.vec_env import VecEnv
from baselines_imit.runtime import clipped_gaussian, spaces
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.imports import quietly
from baselines_imit.runtime.tf import tf

INSTALL = "pip install --no-deps stable-baselines==2.10.2 joblib pandas opencv-python-headless"
OFF_POLICY_BATCH = 1024  # env steps between two rounds of a discriminator


@functools.lru_cache(maxsize=None)
def library() -> Any:
    tf.Graph()  # loads TensorFlow quietly
    try:
        with quietly():
            # By name, since the bridge to old libraries is a higher layer. It changes nothing for other modules.
            return importlib.import_module("baselines_imit.compat.stable_baselines").load()
    except ImportError as error:
        raise UserError(f"This learner needs stable-baselines 2.10 ({error}). Run `{INSTALL}`.") from None


def model_class(name: str) -> Any:
    """For a name such as 'sb.sac'."""
    if name not in registry.STABLE_BASELINES:
        known = registry.STABLE_BASELINES
        raise UserError(f"Unknown learner '{name}'.{did_you_mean(name, known)} There are: {', '.join(known)}.")
    found = getattr(library(), name.rpartition(".")[2].upper(), None)
    if found is None:
        raise UserError(f"stable-baselines has {name} only where mpi4py is installed. Run `pip install mpi4py mpich`.")
    return found


def is_model_class(thing: Any) -> bool:
    return isinstance(thing, type) and any(it.__module__.startswith("stable_baselines.") for it in thing.__mro__)


def is_model(thing: Any) -> bool:
    return is_model_class(type(thing))


def keywords(cls: Any) -> list[str]:
    return [name for name in inspect.signature(cls).parameters if name not in ("policy", "env")]


def as_their_env(venv: VecEnv) -> Any:
    """stable-baselines takes only its own class for a VecEnv."""
    names = ("reset", "step_async", "step_wait", "get_attr", "set_attr", "env_method", "seed", "close", "render")
    members = {name: getattr(venv, name) for name in (*names, "metadata", "spec", "unwrapped")}
    adapter = type("Adapter", (library().common.vec_env.VecEnv,), {**members, "ours": venv})
    return adapter(venv.num_envs, venv.observation_space, venv.action_space)


def make_model(cls: Any, policy: Any, venv: VecEnv, **kwargs: Any) -> Any:
    for name in set(kwargs) - set(keywords(cls)):
        raise UserError(f"Unknown setting '{name}' for {cls.__name__}.{did_you_mean(name, keywords(cls))}")
    check_env(cls, venv)
    with quietly():
        return cls(policy, as_their_env(venv), **{"n_cpu_tf_sess": 1, **kwargs})


def check_env(cls: Any, venv: VecEnv) -> None:
    name, count = cls.__name__, getattr(venv, "num_envs", 1)
    if count > 1 and name in ("SAC", "TD3", "DDPG", "DQN", "TRPO"):
        raise UserError(f"stable-baselines' {name} takes one env, not {count}. Give it one.")
    wanted = "Discrete" if name in ("DQN", "ACER") else "Box" if name in ("SAC", "TD3", "DDPG") else None
    if wanted not in (None, spaces.kind(venv.action_space)):
        raise UserError(f"{name} needs {wanted} actions, not {spaces.summary(venv.action_space)}. Use sb.ppo2.")


def adopt(model: Any, venv: VecEnv) -> int:
    """Moves the model to `venv`, and returns the env steps of one of its updates."""
    check_env(type(model), venv)
    model.set_env(as_their_env(venv))
    if hasattr(model, "n_steps"):
        model.n_batch = model.n_steps * venv.num_envs
        return model.n_batch
    return getattr(model, "timesteps_per_batch", OFF_POLICY_BATCH)


def log_probs(model: Any, obs: np.ndarray, acts: np.ndarray, clipped: bool) -> np.ndarray:
    """For observations as the model takes them."""
    if type(model).__name__ in ("SAC", "TD3", "DDPG"):
        raise UserError(f"AIRL needs log pi, which {type(model).__name__} does not give. Use PPO2, TRPO or A2C.")
    if clipped:
        mean, std = model.action_probability(obs)
        return clipped_gaussian.log_probs(acts, mean, std, model.action_space)
    return np.ravel(model.action_probability(obs, actions=acts, logp=True))
