"""The physics of several tasks during one rollout: one by one, or in one call of MuJoCo's on its threads."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, List, Sequence, Tuple

import numpy as np

from baselines_imit.envs.mujoco import PlanarRunner
from baselines_imit.envs.mujoco_task import ArrayTask
from baselines_imit.envs.threads import Trials
from baselines_imit.runtime.mujoco import batch_class, mujoco

__all__ = ["AllAtOnce", "OneByOne", "simulators_for"]

MIN_FOR_ONE_CALL = 3  # on one thread; fewer are faster one by one

Seen = Tuple[np.ndarray, List[bool], Any]  # each task's observation, whether it has fallen, and its position


class OneByOne:
    """Steps each task's own MjData."""

    def __init__(self, tasks: Sequence[PlanarRunner]) -> None:
        self._tasks = tasks

    def take_over(self) -> None:
        """Until `hand_back`, the tasks' own states may be out of date."""

    def hand_back(self) -> None:
        pass

    def note_reset(self, index: int) -> None:
        """The task has a new state."""

    def step(self, actions: np.ndarray) -> Seen:
        observations, fallen, positions = [], [], []
        for index, task in enumerate(self._tasks):
            task.ctrl[:] = actions[index]
            mujoco.mj_step(task.model, task.data, task.frame_skip)
            obs, has_fallen = task.look()
            observations.append(obs)
            fallen.append(has_fallen)
            positions.append(task.qpos.item(0))
        return (obs[None] if index == 0 else np.array(observations)), fallen, positions


class AllAtOnce:
    """Has the methods of OneByOne, and gives its results bit for bit. The states are the rows of a mujoco Batch."""

    def __init__(self, tasks: Sequence[ArrayTask], threads: int, only_if_faster: bool) -> None:
        self._tasks = tasks
        self._batch = batch_class()(tasks[0].model, len(tasks), threads)
        fields = ("qpos", "qvel", "ctrl", *tasks[0].derived_fields)
        self._rows = SimpleNamespace(**{name: self._batch.bind(name) for name in fields})
        self._trials = Trials() if only_if_faster and threads > 1 else None
        self._unmoved: set[int] = set()  # the tasks whose own state is still the true one

    def take_over(self) -> None:
        self._batch.set_models([task.model for task in self._tasks])  # a callback may have changed one
        self._rows.body_mass = np.array([task.model.body_mass for task in self._tasks])
        for index in range(len(self._tasks)):
            self.note_reset(index)

    def hand_back(self) -> None:
        for index, task in enumerate(self._tasks):
            if index in self._unmoved:
                continue
            mujoco.mj_setState(task.model, task.data, self._batch.state[index], mujoco.mjtState.mjSTATE_INTEGRATION)
            mujoco.mj_kinematics(task.model, task.data)  # for rendering
            for name in task.derived_fields:  # as the step left them, which is not quite at its last state
                getattr(task.data, name)[:] = getattr(self._rows, name)[index]

    def note_reset(self, index: int) -> None:
        task = self._tasks[index]
        self._unmoved.add(index)
        mujoco.mj_getState(task.model, task.data, self._batch.state[index], mujoco.mjtState.mjSTATE_INTEGRATION)

    def step(self, actions: np.ndarray) -> Seen:
        self._rows.ctrl[:] = actions
        self._unmoved.clear()
        if self._trials is None:
            self._simulate()
        else:
            self._trials.run(alone=self._simulate_on_this_thread, together=self._simulate)
        observations, fallen = self._tasks[0].look_at_all(self._rows)
        return observations, fallen.tolist(), self._tasks[0].positions_of_all(self._rows)

    def _simulate(self) -> None:
        self._batch.step(nstep=self._tasks[0].frame_skip)

    def _simulate_on_this_thread(self) -> None:
        for index, task in enumerate(self._tasks):
            self._batch.step([index], nstep=task.frame_skip)


def simulators_for(tasks: Sequence[Any], threads: int, only_if_faster: bool) -> OneByOne | AllAtOnce | None:
    """None if these tasks must take their own steps."""
    bases = type(tasks[0]).__bases__  # a further subclass may have another step
    has_arrays = (PlanarRunner in bases or ArrayTask in bases) and tasks[0].steps_plainly
    if has_arrays and batch_class() is not None and (threads > 1 or len(tasks) >= MIN_FOR_ONE_CALL):
        return AllAtOnce(tasks, threads, only_if_faster)
    return OneByOne(tasks) if PlanarRunner in bases else None
