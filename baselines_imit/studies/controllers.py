"""A scripted controller, `module:name`, in the place of a saved policy."""

from __future__ import annotations

import copy
import inspect
import random
import re
from typing import Any

import numpy as np

from baselines_imit.common.wrappers import FlattenObservation
from baselines_imit.runtime import spaces
from baselines_imit.runtime.env_api import Step, Wrapper
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.imports import import_user_module
from baselines_imit.storage.files import user_path

__all__ = ["Controller", "is_reference"]


def is_reference(word: str) -> bool:
    """Whether the word is `module:name`, and not a file."""
    return re.fullmatch(r"[\w.]+:\w+", word) is not None and not user_path(word).exists()


class _KeepsObservation(Wrapper):
    """Lies beneath the wrapper that flattens a Dict or a Tuple."""

    observation: Any = None

    def reset(self, **kwargs: Any) -> Any:
        self.observation = self.env.reset(**kwargs)
        return self.observation

    def step(self, action: Any) -> Step:
        self.observation, reward, done, info = self.env.step(action)
        return self.observation, reward, done, info


class Controller:
    """Acts as a Policy does, for one env.

    `name` is a function of the observation as the env gives it, or a class or an object that is called likewise. A
    class gets a new instance for each episode, and an object's `reset()` is called. Whatever has a parameter `env` is
    given the unwrapped env.
    """

    def __init__(self, reference: str, env: Env, clips: bool = True) -> None:
        module_name, _, name = reference.partition(":")
        module = import_user_module(module_name)
        self._source: Any = getattr(module, name, None)
        if not callable(self._source):
            hint = did_you_mean(name, [key for key, value in vars(module).items() if callable(value)])
            raise UserError(f"The module {module_name} has no function or class '{name}'.{hint}")
        self._reference, self._env, self._clips = reference, env, clips
        self._act: Any = None  # the function or the instance of this episode
        self._structured = None
        if isinstance(env, FlattenObservation):
            self._structured = env.env = _KeepsObservation(env.env)

    def seed(self, seed: int) -> None:
        """Begins an episode. A controller's noise usually comes from the global generators."""
        np.random.seed(seed)
        random.seed(seed)
        self._env.action_space.seed(seed)
        self._act = None

    def predict(self, obs: Any, state: Any = None, deterministic: bool = True) -> tuple[Any, None]:
        if self._act is None:  # after the env's reset, which a new instance may look at
            self._start_episode()
        seen = copy.deepcopy(obs if self._structured is None else self._structured.observation)
        return self._checked(self._act(seen, **self._keywords)), None

    def _start_episode(self) -> None:
        source = self._source
        if inspect.isclass(source):
            source = source(**self._keywords_for(source, "with no argument"))
        if not callable(source):
            raise UserError(f"An instance of {self._reference} cannot be called. Give it __call__(self, observation).")
        if hasattr(source, "reset"):
            source.reset()
        self._keywords = self._keywords_for(source, "with one observation", None)
        self._act = source

    def _keywords_for(self, function: Any, how: str, *arguments: Any) -> dict[str, Any]:
        try:
            signature = inspect.signature(function)
        except ValueError:  # a compiled function
            return {}
        keywords = {"env": self._env.unwrapped} if "env" in signature.parameters else {}
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise UserError(f"{self._reference} must be callable {how}, and perhaps `env`: {error}.") from None
        return keywords

    def _checked(self, given: Any) -> Any:
        """A copy of the action, in the shape and the type of the action space."""
        space = self._env.action_space
        try:
            action = np.array(given, np.float64).reshape(space.shape)
        except (TypeError, ValueError):
            action = np.array(np.nan)
        if spaces.is_box(space) and np.isfinite(action).all():
            return (np.clip(action, space.low, space.high) if self._clips else action).astype(space.dtype)
        if np.isfinite(action).all() and np.all(action % 1 == 0):
            choice = int(action) if spaces.is_discrete(space) else action.astype(space.dtype)
            if space.contains(choice):
                return choice
        raise UserError(f"{self._reference} returned {given!r}, which is not an action in {spaces.summary(space)}.")
