"""A VecEnv for the built-in MuJoCo tasks, with less Python around the physics, and the physics on several threads."""

from __future__ import annotations

import functools
from typing import Any, Callable, Dict, List, Sequence, Tuple

import numpy as np

from baselines_imit.bench import Monitor
from baselines_imit.common.vec_env.dummy_vec_env import DummyVecEnv, FinalInfo
from baselines_imit.common.vec_env.vec_env import VecStep
from baselines_imit.common.wrappers import ClipActionsWrapper, TimeLimit
from baselines_imit.envs.mujoco import PlanarRunner
from baselines_imit.envs.mujoco_task import MujocoTask, squared_rows
from baselines_imit.envs.simulators import simulators_for
from baselines_imit.envs.threads import Threads, default_threads
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.mujoco import mujoco

TaskSteps = Tuple[np.ndarray, List[float], List[bool], List[Dict[str, Any]]]  # before any time limit or reset

MIN_ENVS_FOR_ARRAYS = 3  # for fewer, each task's own `step` is faster than `outcomes`


def _layers(env: Env) -> list[Env] | None:
    """[monitor, time limit, task], if those are all that there is beneath any clipping."""
    layers = [env.env if type(env) is ClipActionsWrapper else env]
    for wrapper in (Monitor, TimeLimit):
        if type(layers[-1]) is not wrapper:
            return None
        layers.append(layers[-1].env)
    is_ours = type(layers[-1]).__module__.startswith(f"{__package__}.")  # a user's subclass may not be thread-safe
    return layers if is_ours and isinstance(layers[-1], MujocoTask) else None


class RunnersVecEnv(DummyVecEnv):
    """Gives what DummyVecEnv gives, bit for bit, and steps as that does if the envs are of another kind.

    The simulators run on `threads` threads. None means the free cores, which are used only while that is faster.
    """

    def __init__(self, env_fns: Sequence[Callable[[], Env]], threads: int | None = None) -> None:
        super().__init__(env_fns)
        layers: Any = [_layers(env) for env in self.envs]
        self._batched = all(layers)
        count = min(threads or default_threads(), self.num_envs) if self._batched else 1
        self._threads = Threads(count, only_if_faster=threads is None)
        if not self._batched:
            return
        self.monitors, self.limits, self.tasks = zip(*layers)
        self._clips = type(self.envs[0]) is ClipActionsWrapper
        self._low, self._high = self.action_space.low, self.action_space.high
        self._shape_of_one = (1, *self.action_space.shape) if self.num_envs == 1 else None
        is_planar = PlanarRunner in type(self.tasks[0]).__bases__  # a further subclass may have another step
        self._uses_arrays = is_planar and self.num_envs >= MIN_ENVS_FOR_ARRAYS
        self.simulators: Any = simulators_for(self.tasks, count, only_if_faster=threads is None)
        self._qpos, self._qvel = [task.qpos for task in self.tasks], [task.qvel for task in self.tasks]
        self._simulations = [functools.partial(mujoco.mj_step, it.model, it.data, it.frame_skip) for it in self.tasks]

    def can_roll_out_whole(self) -> bool:
        """Whether a WholeRollout can stand for its steps."""
        return (
            self._batched and self.simulators is not None and not any(monitor.needs_reset for monitor in self.monitors)
        )

    def clipped(self, actions: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(actions, self._low), self._high) if self._clips else actions

    def step(self, actions: Any) -> VecStep:
        """For a single env, skips the layers of calls that only pass its values on."""
        single = self._batched and getattr(actions, "shape", ()) == self._shape_of_one
        if not single or self.monitors[0].needs_reset:
            return super().step(actions)
        step = self.tasks[0].step(self.clipped(actions[0]))
        obs, reward, done, info = self.monitors[0].counted(*self.limits[0].counted(*step))
        if done:
            obs, info = self.envs[0].reset(), FinalInfo(info, terminal_observation=obs)
        return obs[None], np.array([reward], np.float32), np.array([done]), [info]

    def step_wait(self) -> VecStep:
        if not self._batched or any(monitor.needs_reset for monitor in self.monitors):
            return super().step_wait()
        actions = self.clipped(np.asarray(self._actions))
        obs, rewards, dones, infos = self._step_as_arrays(actions) if self._uses_arrays else self._step_each(actions)

        for index, (monitor, limit) in enumerate(zip(self.monitors, self.limits)):
            _, _, done, info = monitor.counted(*limit.counted(None, rewards[index], dones[index], infos[index]))
            if done:
                dones[index], infos[index] = True, FinalInfo(info, terminal_observation=obs[index].copy())
                obs[index] = self.envs[index].reset()
        return obs, np.array(rewards, np.float32), np.array(dones, bool), infos

    def _step_each(self, actions: np.ndarray) -> TaskSteps:
        steps = self._threads.run([functools.partial(task.step, action) for task, action in zip(self.tasks, actions)])
        obs, rewards, dones, infos = zip(*steps)
        return np.array(obs), list(rewards), list(dones), list(infos)

    def _step_as_arrays(self, actions: np.ndarray) -> TaskSteps:
        """Only the physics is done for each env. Observations, rewards and terminations are computed once for all."""
        tasks = self.tasks
        before = np.array([qpos.item(0) for qpos in self._qpos])
        for task, action in zip(tasks, actions.astype(np.float64)):
            task.ctrl[:] = action
        self._threads.run(self._simulations)

        qpos, qvel = np.array(self._qpos), np.array(self._qvel)
        speeds = (qpos[:, 0] - before) / [task.dt for task in tasks]
        obs, rewards, dones, parts = tasks[0].outcomes(qpos, qvel, speeds, squared_rows(actions))
        infos: list[dict[str, Any]] = [{} for _ in tasks]
        for name, values in parts.items():
            for info, value in zip(infos, values.tolist()):
                info[name] = value
        return obs, rewards.tolist(), dones.tolist(), infos

    def close_extras(self) -> None:
        self._threads.close()
        super().close_extras()
