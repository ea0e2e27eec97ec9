"""A2C and ACKTR as they were called until August 2018. Until November 2017 they also stacked the frames themselves."""

from __future__ import annotations

import functools
import importlib
import inspect
from types import SimpleNamespace
from typing import Any, Callable

import numpy as np

from baselines_imit.common.vec_env import VecFrameStack
from baselines_imit.runtime import notices
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.spaces import repeated

__all__ = ["Runner", "stacking_frames", "take_early_arguments"]

# By name, since the old import paths are a higher layer.
_runner: Any = importlib.import_module("baselines_imit.a2c.runner")

NSTACK = 4


def _is_of_2017(policy: Any) -> bool:
    return "nstack" in inspect.signature(policy).parameters


def _on_stacks(policy: Any, frame_space: Space, nstack: int) -> Any:
    """A policy class with the arguments and results of 2018, for stacks of frames."""
    if not _is_of_2017(policy):
        return policy

    class Stacked(policy):
        def __init__(self, sess: Any, _: Space, ac_space: Space, nbatch: int, nsteps: int, reuse: bool = False) -> None:
            super().__init__(sess, frame_space, ac_space, nbatch // nsteps, nsteps, nstack, reuse=reuse)
            self.initial_state = self.initial_state if np.size(self.initial_state) else None  # type: ignore[has-type]
            step = self.step  # type: ignore[has-type]
            self.step = lambda *args: _with_four_results(step(*args))

    return Stacked


def _with_four_results(results: Any) -> tuple[Any, ...]:
    """`step` gave no neglogp in 2017. A2C does not use it."""
    return (*results[:3], np.zeros(len(results[0])))


class Runner(_runner.Runner):
    """`run` leaves out the episodes' infos, but for a `Model` that was made from an env, as in the last release."""

    def __init__(self, env: Env, model: Any, nsteps: int = 5, *args: Any, nstack: int = 0, gamma: float = 0.99) -> None:
        """By position come `gamma`, or `nstack` and then `gamma`."""
        if len(args) == 2 or (args and args[0] > 1):
            nstack, args = args[0], args[1:]
        gamma = args[0] if args else gamma
        nstack = nstack or getattr(model, "nstack", 0)
        self._gives_infos = getattr(model, "is_from_an_env", False)
        early = SimpleNamespace(
            initial_state=model.initial_state,
            step=lambda obs, S, M: _with_four_results(model.step(obs, S, M)),
            value=lambda obs, S, M: model.value(obs, S, M),
        )
        env = VecFrameStack(env, nstack) if nstack else env
        super().__init__(env, model if self._gives_infos else early, nsteps, gamma)

    def run(self) -> tuple[Any, ...]:
        results = super().run()
        return results if self._gives_infos else results[:-1]


def stacking_frames(learn: Callable[..., Any]) -> Callable[..., Any]:
    """Lets `learn(policy class, env, ...)` take `nstack`, which is 4 for a policy class that takes it too."""

    @functools.wraps(learn)
    def call(*args: Any, nstack: int | None = None, **kwargs: Any) -> Any:
        policy = kwargs.get("policy", args[0] if args else None)
        if not inspect.isclass(policy):
            return learn(*args, **kwargs, **({} if nstack is None else {"nstack": nstack}))
        kwargs.pop("policy", None)
        env = kwargs.pop("env") if "env" in kwargs else args[1]
        nstack = nstack or (NSTACK if _is_of_2017(policy) else None)
        if nstack:
            policy, env = _on_stacks(policy, env.observation_space, nstack), VecFrameStack(env, nstack)
        elif env.observation_space.shape[2:] == (1,):
            notices.warn(
                "The policy sees single frames. Until November 2017 learn stacked four: for that give nstack=4."
            )
        return learn(policy, env, *args[2:], **kwargs)

    return call


def take_early_arguments(a2c: Any) -> None:
    """Changes the module `a2c.a2c`. Its Model took the spaces and the number of envs, where it now takes the env."""
    from_env = a2c.Model.__init__

    def from_spaces(
        self: Any, policy: Any, ob_space: Space, ac_space: Space, nenvs: int, nsteps: int, *args: Any, **kwargs: Any
    ) -> None:
        if _is_of_2017(policy) and args:
            kwargs["nstack"], args = args[0], args[2:]
        kwargs.pop("num_procs", None)  # the session's threads
        self.nstack = kwargs.pop("nstack", 0)
        if self.nstack:
            policy, ob_space = _on_stacks(policy, ob_space, self.nstack), repeated(ob_space, self.nstack)
        env = SimpleNamespace(observation_space=ob_space, action_space=ac_space, num_envs=nenvs)
        from_env(self, policy, env, nsteps, *args, **kwargs)
        if self.nstack:
            step = self.step
            self.step = lambda *inputs: step(*inputs)[:3]

    def initialise(self: Any, *args: Any, **kwargs: Any) -> None:
        self.is_from_an_env = "env" in kwargs or (len(args) > 1 and hasattr(args[1], "action_space"))
        (from_env if self.is_from_an_env else from_spaces)(self, *args, **kwargs)

    a2c.Model.__init__, a2c.Runner, a2c.learn = initialise, Runner, stacking_frames(a2c.learn)
