"""What a callback is, and the ways to combine them."""

from __future__ import annotations

import sys
from typing import Any, Callable

from baselines_imit import logger
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError


class BaseCallback:
    """Override the methods that start with an underscore. Training stops if `_on_step` returns False.

    The order is: init, training start; in each iteration rollout start, a step for each step of the VecEnv, rollout
    end, and the update; training end. `num_timesteps` counts the steps of all envs on all ranks.
    """

    def __init__(self, verbose: int = 0) -> None:
        theirs = sys.modules.get("stable_baselines.common.callbacks")
        if theirs is not None:  # whose `learn` takes only its own class for a callback
            theirs.BaseCallback.register(BaseCallback)
        self.verbose = verbose
        self.model: Any = None
        self.training_env: Any = None
        self.parent: BaseCallback | None = None
        self.n_calls = self.num_timesteps = 0
        self.locals: Any = {}
        self.globals: dict[str, Any] = {}
        self.logger = logger

    def children(self) -> list[BaseCallback]:
        """The callbacks that this one calls, which get the same model and locals."""
        return []

    def init_callback(self, model: Any) -> None:
        self.model, self.training_env = model, model.get_env()
        for child in self.children():
            child.init_callback(model)
        self._init_callback()

    def on_training_start(self, locals_: Any, globals_: dict[str, Any]) -> None:
        self.locals, self.globals, self.num_timesteps = locals_, globals_, self.model.num_timesteps
        for child in self.children():
            child.on_training_start(locals_, globals_)
        self._on_training_start()

    def update_locals(self, locals_: dict[str, Any]) -> None:
        self.locals.update(locals_)

    def on_rollout_start(self) -> None:
        self._on_rollout_start()

    def on_step(self) -> bool:
        self.n_calls += 1
        self.num_timesteps = self.model.num_timesteps
        result = self._on_step()
        return result is None or bool(result)

    def on_rollout_end(self) -> None:
        self._on_rollout_end()

    def on_training_end(self) -> None:
        for child in self.children():
            child.on_training_end()
        self._on_training_end()

    def _say(self, text: str, verbosity: int = 1) -> None:
        if self.verbose >= verbosity and mpi.world().rank == 0:
            print(text, flush=True)

    def _stop(self, reason: str) -> bool:
        self._say(f"Stopping training: {reason}.")
        return False

    def _init_callback(self) -> None:
        pass

    def _on_training_start(self) -> None:
        pass

    def _on_rollout_start(self) -> None:
        pass

    def _on_step(self) -> bool | None:
        return True

    def _on_rollout_end(self) -> None:
        pass

    def _on_training_end(self) -> None:
        pass


class CallbackList(BaseCallback):
    """Calls all of them, even after one has said stop."""

    def __init__(self, callbacks: list[Any]) -> None:
        super().__init__()
        self.callbacks = [as_callback(callback) for callback in callbacks]

    def children(self) -> list[BaseCallback]:
        return self.callbacks

    def _on_rollout_start(self) -> None:
        for callback in self.callbacks:
            callback.on_rollout_start()

    def _on_step(self) -> bool:
        return all([callback.on_step() for callback in self.callbacks])

    def _on_rollout_end(self) -> None:
        for callback in self.callbacks:
            callback.on_rollout_end()


class ConvertCallback(BaseCallback):
    """Calls a function of (locals, globals) at every step."""

    def __init__(self, callback: Callable[[Any, dict[str, Any]], Any] | None, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.callback = callback

    def _on_step(self) -> bool | None:
        return self.callback is None or self.callback(self.locals, self.globals)


class EventCallback(BaseCallback):
    """Calls its child at each `_on_event`."""

    def __init__(self, callback: Any = None, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.callback = None if callback is None else as_callback(callback)
        for child in self.children():
            for adopted in (child, *(child.callbacks if isinstance(child, CallbackList) else [])):
                adopted.parent = self

    def children(self) -> list[BaseCallback]:
        return [] if self.callback is None else [self.callback]

    def _on_event(self) -> bool:
        return self.callback is None or self.callback.on_step()


class EveryNTimesteps(EventCallback):
    def __init__(self, n_steps: int, callback: Any) -> None:
        super().__init__(callback)
        self.n_steps, self.last_time_trigger = n_steps, 0

    def _on_training_start(self) -> None:
        self.last_time_trigger = min(self.last_time_trigger, self.num_timesteps)  # the count may have been reset

    def _on_step(self) -> bool:
        if self.num_timesteps - self.last_time_trigger < self.n_steps:
            return True
        self.last_time_trigger = self.num_timesteps
        return self._on_event()


def as_callback(callback: Any) -> BaseCallback:
    """From a callback, a function of (locals, globals), or a list of either."""
    if isinstance(callback, BaseCallback):
        return callback
    if isinstance(callback, (list, tuple)):
        return CallbackList(list(callback))
    if not callable(callback) or isinstance(callback, type):
        raise UserError(f"callback must be a BaseCallback object, a function or a list of them, not {callback!r}.")
    return ConvertCallback(callback)
