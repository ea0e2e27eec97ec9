"""Envs in child processes, each of which runs a DummyVecEnv and answers calls of its methods."""

from __future__ import annotations

import contextlib
import functools
import multiprocessing
import multiprocessing.util
import pickle
import signal
import time
import traceback
from typing import Any, Callable, Sequence

import cloudpickle
import numpy as np

from baselines_imit.common.vec_env.dummy_vec_env import DummyVecEnv, check_same_spaces, checked_factories
from baselines_imit.common.vec_env.vec_env import (
    AlreadySteppingError,
    CloudpickleWrapper,
    Indices,
    NotSteppingError,
    VecEnv,
    VecStep,
    clear_mpi_env_vars,
)
from baselines_imit.runtime.env_api import env_id_of
from baselines_imit.runtime.env_layers import seed_global_generators
from baselines_imit.runtime.errors import TrainingError, UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.spaces import over_parts

CLOSING_SECONDS = 3


class ChildVecEnv(DummyVecEnv):
    def describe(self) -> CloudpickleWrapper:
        return CloudpickleWrapper((self.observation_space, self.action_space, self.spec, self.metadata))

    def seed(self, seed: int | None = None) -> list[Any]:
        seed_global_generators(seed)  # in this process they serve the envs alone
        return super().seed(seed)

    def apply_wrapped(self, function: CloudpickleWrapper, index: int) -> tuple[Any, Exception | None]:
        """The errors that a caller may want to catch are returned, and leave the envs running."""
        try:
            return self.apply(function.x, index)[0], None
        except (AttributeError, UserError) as error:
            return None, error


def _serve(pipe: Any, parents_end: Any, make: bytes) -> None:
    """Answers each (method, arguments) with (True, result) or (False, error), until it is closed or left alone."""
    parents_end.close()
    for number in (signal.SIGINT, signal.SIGTERM):  # they reach the parent too, which may want to save first
        signal.signal(number, signal.SIG_IGN)
    seed_global_generators(None)  # forked children would all draw their parent's numbers
    venv, method = None, None
    with contextlib.suppress(EOFError, OSError):
        while method != "close":
            method, arguments = pipe.recv()
            try:
                venv = venv or pickle.loads(make)()
                answer = pickle.dumps((True, getattr(venv, method)(*arguments)), 4)
            except (UserError, TrainingError) as error:
                answer = pickle.dumps((False, error))
            except Exception:
                answer = pickle.dumps((False, traceback.format_exc()))
            pipe.send_bytes(answer)
    if venv is not None:
        venv.close()


def _stop(pipes: Sequence[Any], processes: Sequence[Any]) -> None:
    for pipe in pipes:
        with contextlib.suppress(OSError), pipe:
            pipe.send(("close", ()))
    deadline = time.monotonic() + CLOSING_SECONDS
    for process in processes:
        process.join(max(0.0, deadline - time.monotonic()))
        process.kill()
        process.join()


class SubprocVecEnv(VecEnv):
    """`in_series` envs share a process. The factories travel by cloudpickle. `spaces` is accepted and not needed.

    With the default `context`, a script must start its work under `if __name__ == '__main__':`.
    """

    child_class = ChildVecEnv

    def __init__(
        self, env_fns: Sequence[Callable[[], Env]], spaces: Any = None, context: str = "spawn", in_series: int = 1
    ) -> None:
        env_fns = checked_factories(env_fns)
        if len(env_fns) % in_series:
            raise UserError(f"in_series ({in_series}) must divide the number of envs ({len(env_fns)}).")
        self.in_series, self.waiting, self._steps = in_series, False, 0
        self.remotes: list[Any] = []
        self.ps: list[Any] = []
        # Runs on close, when this object is collected, or at exit before multiprocessing waits for its children.
        self._stop = multiprocessing.util.Finalize(self, _stop, (self.remotes, self.ps), exitpriority=1)
        launcher: Any = multiprocessing.get_context(context)
        for start in range(0, len(env_fns), in_series):
            make = cloudpickle.dumps(functools.partial(self.child_class, env_fns[start : start + in_series]))
            ours, theirs = launcher.Pipe()
            process = launcher.Process(target=_serve, args=(theirs, ours, make), daemon=True)
            with clear_mpi_env_vars(), theirs:
                process.start()
            self.remotes.append(ours)
            self.ps.append(process)
        described = [answer.x for answer in self._call_all("describe")]
        check_same_spaces([description[:2] for description in described])
        observation_space, action_space, self.spec, self.metadata = described[0]
        super().__init__(len(env_fns), observation_space, action_space)

    def _ask(self, child: int, method: str, *arguments: Any) -> None:
        if self.closed:
            raise RuntimeError("This VecEnv is closed. Make a new one.")
        if self.waiting:
            raise AlreadySteppingError
        with contextlib.suppress(OSError):  # a dead child is reported when its answer is due
            self.remotes[child].send((method, arguments))

    def _answer(self, child: int) -> Any:
        try:
            succeeded, result = self.remotes[child].recv()
        except (EOFError, OSError):
            self.ps[child].join(CLOSING_SECONDS)
            succeeded, result = False, f"Its process died with the exit code {self.ps[child].exitcode}."
        if succeeded:
            return result
        self.close()
        if isinstance(result, Exception):
            raise result
        name = " ".join(filter(None, ["The env", env_id_of(self), f"in subprocess {child}"]))
        raise TrainingError(f"{name} failed at step {self._steps}. {result}")

    def _call_all(self, method: str) -> list[Any]:
        for child in range(len(self.ps)):
            self._ask(child, method)
        return self._answers()

    def _answers(self) -> list[Any]:
        return [self._answer(child) for child in range(len(self.ps))]

    def _join(self, observations: Sequence[Any]) -> Any:
        return over_parts(lambda _, *batches: np.concatenate(batches), self.observation_space, *observations)

    def reset(self) -> Any:
        return self._join(self._call_all("reset"))

    def step_async(self, actions: Any) -> None:
        if len(actions) != self.num_envs:
            raise ValueError(f"{len(actions)} actions were given to {self.num_envs} envs")
        for child in range(len(self.ps)):
            self._ask(child, "step", actions[child * self.in_series : (child + 1) * self.in_series])
        self.waiting = True
        self._steps += 1

    def step_wait(self) -> VecStep:
        if not self.waiting:
            raise NotSteppingError
        self.waiting = False
        observations, rewards, dones, by_child = zip(*self._answers())
        infos = [info for part in by_child for info in part]
        return self._join(observations), np.concatenate(rewards), np.concatenate(dones), infos

    def seed(self, seed: int | None = None) -> list[Any]:
        """Env i gets `seed + i`, and so do `random` and `np.random` in its process."""
        for child in range(len(self.ps)):
            self._ask(child, "seed", None if seed is None else seed + child * self.in_series)
        return [result for results in self._answers() for result in results]

    def apply(self, function: Callable[[Env], Any], indices: Indices = None) -> list[Any]:
        results = []
        for child, index in (divmod(number, self.in_series) for number in self._indices(indices)):
            self._ask(child, "apply_wrapped", CloudpickleWrapper(function), index)
            result, error = self._answer(child)
            if error is not None:
                raise error
            results.append(result)
        return results

    def close_extras(self) -> None:
        self._stop()
