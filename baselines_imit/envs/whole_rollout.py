"""A rollout of ArrayTasks that nothing watches, with only acting and physics in its loop.

Rewards, the time limit's count and the monitor's sums wait for the end of an episode or of the rollout.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Dict, NamedTuple, Sequence, Tuple

import numpy as np

from baselines_imit.common.vec_env.dummy_vec_env import FinalInfo
from baselines_imit.runtime.policy import Policy

if TYPE_CHECKING:
    from baselines_imit.envs.runners import RunnersVecEnv

__all__ = ["Ending", "Steps", "WholeRollout"]

Ending = Tuple[int, int, Dict[str, Any]]  # the step and the env at which an episode ended, and that step's info


class Steps(NamedTuple):
    observations: np.ndarray  # [T + 1, num_env, ...]; after an ending, the next episode's first
    actions: np.ndarray  # [T, num_env, ...], as sampled
    rewards: np.ndarray  # [T, num_env]
    endings: list[Ending]


class WholeRollout:
    """Gives what stepping `venv` gives, bit for bit. `obs` is what that returned last."""

    def __init__(self, venv: RunnersVecEnv, policy: Policy, obs: np.ndarray) -> None:
        self._venv, self._policy = venv, policy.for_batches_like(obs)
        self._observations = [obs]
        self._actions: list[np.ndarray] = []
        self._positions: list[Sequence[float]] = []  # after each step
        self._endings: list[Ending] = []
        self._rewards: list[list[float]] = [[] for _ in venv.tasks]  # by env, as far as they have been computed
        self._origins = [task.position() for task in venv.tasks]  # before the first step that has no reward yet
        self._deadlines = [limit.steps_left for limit in venv.limits]  # the step at which each time limit ends

    @property
    def is_at_an_end(self) -> bool:
        """Whether the last step ended an episode."""
        return bool(self._endings) and self._endings[-1][0] == len(self._actions) - 1

    def run(self, noise: Sequence[np.ndarray | None], stop_at_an_end: bool = False) -> None:
        """Takes a step for each entry of `noise`."""
        simulators, act = self._venv.simulators, self._policy.act
        obs, first_deadline = self._observations[-1], min(self._deadlines)
        simulators.take_over()
        try:
            for taken, step_noise in enumerate(noise, len(self._actions) + 1):
                action = act(obs, step_noise)
                obs, fallen, positions = simulators.step(action)  # MuJoCo itself clips a control to its range
                self._actions.append(action)
                self._positions.append(positions)
                self._observations.append(obs)
                if taken >= first_deadline or True in fallen:
                    self._end_episodes(obs, fallen)
                    first_deadline = min(self._deadlines)
                    if stop_at_an_end:
                        break
        finally:
            simulators.hand_back()

    def finish(self) -> Steps:
        for env in range(self._venv.num_envs):
            self._count_steps(env, has_fallen=False)
        rewards = np.array(list(zip(*self._rewards)), np.float32)  # a VecEnv rounds them
        return Steps(np.array(self._observations), np.array(self._actions), rewards.astype(np.float64), self._endings)

    def _end_episodes(self, obs: np.ndarray, fallen: list[bool]) -> None:
        """Puts the first observation of each new episode into `obs`."""
        venv, taken = self._venv, len(self._actions)
        for env, has_fallen in enumerate(fallen):
            if has_fallen or taken >= self._deadlines[env]:
                info = self._count_steps(env, has_fallen)
                self._endings.append((taken - 1, env, FinalInfo(info, terminal_observation=obs[env].copy())))
                obs[env] = venv.envs[env].reset()
                venv.simulators.note_reset(env)
                self._origins[env] = venv.tasks[env].position()
                self._deadlines[env] = taken + venv.limits[env].steps_left

    def _count_steps(self, env: int, has_fallen: bool) -> dict[str, Any]:
        """Rewards an env's new steps, and passes them through its time limit and monitor. Returns the last info."""
        venv, start = self._venv, len(self._rewards[env])
        if start == len(self._actions):
            return {}
        task, limit, monitor = venv.tasks[env], venv.limits[env], venv.monitors[env]
        positions = np.array([self._origins[env], *(it[env] for it in self._positions[start:])])
        actions = venv.clipped(np.array(self._actions[start:])[:, env])
        as_array, terms = task.rewards_along(positions, actions)
        rewards = as_array.tolist()
        self._rewards[env] += rewards

        limit.count_quiet_steps(len(rewards) - 1)
        monitor.count_quiet_steps(rewards[:-1])
        info = {name: np.ravel(values).item(-1) for name, values in terms.items()}
        return monitor.counted(*limit.counted(None, rewards[-1], has_fallen, info))[-1]
