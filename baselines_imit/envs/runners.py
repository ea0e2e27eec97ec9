"""A VecEnv for Hopper, Walker2d and HalfCheetah that does the work around the physics once for all envs."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import numpy as np

from baselines_imit.bench import Monitor
from baselines_imit.common.vec_env.dummy_vec_env import DummyVecEnv, FinalInfo
from baselines_imit.common.vec_env.vec_env import VecStep
from baselines_imit.common.wrappers import ClipActionsWrapper, TimeLimit
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.mujoco import mujoco


def _layers(env: Env) -> list[Env] | None:
    """[monitor, time limit, task], if those are all that there is beneath any clipping."""
    layers = [env.env if type(env) is ClipActionsWrapper else env]
    for wrapper in (Monitor, TimeLimit):
        if type(layers[-1]) is not wrapper:
            return None
        layers.append(layers[-1].env)
    return layers if "outcomes" in vars(type(layers[-1])) else None  # a subclass may have another step


class RunnersVecEnv(DummyVecEnv):
    """Gives what DummyVecEnv gives, bit for bit, and steps as that does if the envs are of another kind."""

    def __init__(self, env_fns: Sequence[Callable[[], Env]]) -> None:
        super().__init__(env_fns)
        layers: Any = [_layers(env) for env in self.envs]
        self._batched = all(layers)
        if self._batched:
            self._monitors, self._limits, self._tasks = zip(*layers)
            self._clips = type(self.envs[0]) is ClipActionsWrapper
            self._low, self._high, self._shape = (
                self.action_space.low,
                self.action_space.high,
                (1, *self.action_space.shape),
            )
            self._qpos, self._qvel = [task.qpos for task in self._tasks], [task.qvel for task in self._tasks]

    def step(self, actions: Any) -> VecStep:
        """For a single env, skips the layers of calls that only pass its values on."""
        single = self._batched and self.num_envs == 1 and getattr(actions, "shape", None) == self._shape
        if not single or self._monitors[0].needs_reset:
            return super().step(actions)
        action = np.minimum(np.maximum(actions[0], self._low), self._high) if self._clips else actions[0]
        obs, reward, done, info = self._monitors[0].counted(*self._limits[0].counted(*self._tasks[0].step(action)))
        if done:
            obs, info = self.envs[0].reset(), FinalInfo(info, terminal_observation=obs)
        return obs[None], np.array([reward], np.float32), np.array([done]), [info]

    def step_wait(self) -> VecStep:
        if not self._batched or self.num_envs < 3 or any(monitor.needs_reset for monitor in self._monitors):
            return super().step_wait()
        actions, tasks, mj_step = np.asarray(self._actions), self._tasks, mujoco.mj_step
        actions = np.minimum(np.maximum(actions, self._low), self._high) if self._clips else actions
        before = np.array([qpos.item(0) for qpos in self._qpos])
        for task, action in zip(tasks, actions.astype(np.float64)):
            task.ctrl[:] = action
            mj_step(task.model, task.data, task.frame_skip)
        qpos, efforts = np.array(self._qpos), np.matmul(actions[:, None], actions[:, :, None]).ravel()
        speeds = (qpos[:, 0] - before) / [task.dt for task in tasks]
        obs, rewards, dones, parts = tasks[0].outcomes(qpos, np.array(self._qvel), speeds, efforts.astype(np.float64))

        infos: list[dict[str, Any]] = [{} for _ in tasks]
        for name, values in parts.items():
            for info, value in zip(infos, values.tolist()):
                info[name] = value
        for index, (reward, done) in enumerate(zip(rewards.tolist(), dones.tolist())):
            _, _, done, info = self._monitors[index].counted(
                *self._limits[index].counted(None, reward, done, infos[index])
            )
            if done:
                dones[index], infos[index] = True, FinalInfo(info, terminal_observation=obs[index].copy())
                obs[index] = self.envs[index].reset()
        return obs, rewards.astype(np.float32), dones, infos
