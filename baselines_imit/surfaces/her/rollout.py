"""baselines' rollouts of whole episodes. `--alg=her` uses engine/collector.py."""

from __future__ import annotations

import collections
import pickle
from typing import Any, Mapping

import numpy as np

from baselines_imit.runtime.errors import TrainingError, UserError
from baselines_imit.storage.files import PathLike, atomic_write, user_path

from .util import convert_episode_to_batch_major

__all__ = ["RolloutWorker"]

_ATTEMPTS = 100


def _stacked(observations: list[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    return {key: np.array([it[key] for it in observations]) for key in observations[0]}


class RolloutWorker:
    """Runs one episode in each env at a time.

    With a VecEnv, the step that ends an episode is dropped, so T - 1 steps are kept. In its place baselines took a
    function `make_env` until 2018: `rollout_batch_size` such envs then run for T steps, whatever they report.
    """

    def __init__(
        self,
        venv: Any = None,
        policy: Any = None,
        dims: Any = None,
        logger: Any = None,
        T: int = 0,
        rollout_batch_size: int = 1,
        exploit: bool = False,
        use_target_net: bool = False,
        compute_Q: bool = False,
        noise_eps: float = 0,
        random_eps: float = 0,
        history_len: int = 100,
        render: bool = False,
        monitor: bool = False,
        **kwargs: Any,
    ) -> None:
        vars(self).update(kwargs)
        source = kwargs.get("make_env", venv)
        if source is None or policy is None or dims is None or T < 1:
            raise UserError("RolloutWorker needs a VecEnv or make_env, the policy, dims, a logger and the length T.")
        self.venv = source if hasattr(source, "step") else None
        self.envs = [source() for _ in range(rollout_batch_size)] if self.venv is None else []
        self.rollout_batch_size = getattr(self.venv, "num_envs", rollout_batch_size)
        self.policy, self.dims, self.logger, self.T = policy, dims, logger, T
        self.exploit, self.noise_eps, self.random_eps = exploit, noise_eps, random_eps
        self.use_target_net, self.compute_Q, self.render, self.monitor = use_target_net, compute_Q, render, monitor
        self.info_keys = [key[len("info_") :] for key in dims if key.startswith("info_")]
        self.success_history: collections.deque[float] = collections.deque(maxlen=history_len)
        self.Q_history: collections.deque[float] = collections.deque(maxlen=history_len)
        self.n_episodes = 0
        self.initial_o = np.zeros((self.rollout_batch_size, dims["o"]), np.float32)
        self.initial_ag, self.g = np.zeros((2, self.rollout_batch_size, dims["g"]), np.float32)
        self.reset_all_rollouts()

    def seed(self, seed: int) -> None:
        for index, env in enumerate(self.envs):
            env.seed(seed + 1000 * index)
        if self.venv is not None:
            self.venv.seed(seed)

    def reset_rollout(self, i: int) -> None:
        self._start(i, self.envs[i].reset())

    def reset_all_rollouts(self) -> None:
        if self.venv is not None:
            self._start(slice(None), self.venv.reset())
        for index in range(len(self.envs)):
            self.reset_rollout(index)

    def _start(self, rows: Any, obs: Mapping[str, Any]) -> None:
        self.initial_o[rows], self.initial_ag[rows] = obs["observation"], obs["achieved_goal"]
        self.g[rows] = obs["desired_goal"]

    def _step(self, actions: np.ndarray) -> tuple[Mapping[str, np.ndarray], bool, Any]:
        """The next observations, whether the episodes are over, and the infos."""
        if self.venv is not None:
            obs, _, dones, infos = self.venv.step(actions)
            return obs, any(dones), infos
        observations, _, _, infos = zip(*[env.step(action) for env, action in zip(self.envs, actions)])
        for env in self.envs if self.render else ():
            env.render()
        return _stacked(list(observations)), False, infos

    def generate_rollouts(self) -> dict[str, np.ndarray]:
        """o, ag, g, u and each info_ key, as [envs, steps, size]. Episodes in which the physics fails are run again."""
        for _ in range(_ATTEMPTS):
            episodes, values, last_infos = self._run_episodes()
            if not np.isnan(episodes["o"]).any():
                break
            self.logger.warn("An observation is NaN, so these episodes start again.")
        else:
            raise TrainingError(f"The env gave NaN observations in {_ATTEMPTS} rollouts in a row. Check its physics.")
        self.success_history.append(float(np.mean([info.get("is_success", 0) for info in last_infos])))
        if self.compute_Q:
            self.Q_history.append(float(np.mean(values)))
        self.n_episodes += self.rollout_batch_size
        return convert_episode_to_batch_major(episodes)

    def _run_episodes(self) -> tuple[dict[str, list[Any]], list[np.ndarray], Any]:
        self.reset_all_rollouts()
        rows = collections.defaultdict(list, o=[self.initial_o.copy()], ag=[self.initial_ag.copy()])
        noise = {} if self.exploit else {"noise_eps": self.noise_eps, "random_eps": self.random_eps}
        values, last_infos = [], []
        for _ in range(self.T):
            actions = self.policy.get_actions(
                rows["o"][-1],
                rows["ag"][-1],
                self.g,
                compute_Q=self.compute_Q,
                use_target_net=self.use_target_net,
                **noise,
            )
            if self.compute_Q:
                actions, q = actions
                values.append(q)
            actions = np.reshape(actions, (self.rollout_batch_size, -1))
            obs, is_over, infos = self._step(actions)
            if is_over:  # a VecEnv has already started the next episode
                break
            last_infos = infos
            rows["o"].append(np.array(obs["observation"], np.float32))
            rows["ag"].append(np.array(obs["achieved_goal"], np.float32))
            rows["g"].append(self.g.copy())
            rows["u"].append(actions)
            for key in self.info_keys:
                rows[f"info_{key}"].append(np.array([np.ravel(info[key]) for info in infos], np.float32))
            if np.isnan(rows["o"][-1]).any():
                break
        return rows, values, last_infos

    def clear_history(self) -> None:
        self.success_history.clear()
        self.Q_history.clear()

    def current_success_rate(self) -> float:
        return float(np.mean(self.success_history))

    def current_mean_Q(self) -> float:
        return float(np.mean(self.Q_history))

    def logs(self, prefix: str = "worker") -> list[tuple[str, float]]:
        mean_q = {"mean_Q": self.current_mean_Q()} if self.compute_Q else {}
        row = {"success_rate": self.current_success_rate(), **mean_q, "episode": self.n_episodes}
        prefix = f"{prefix.rstrip('/')}/" if prefix else ""
        return [(prefix + name, value) for name, value in row.items()]

    def save_policy(self, path: PathLike) -> None:
        """Pickles the policy."""
        with atomic_write(user_path(path)) as file:
            pickle.dump(self.policy, file)
