"""`ddpg.training.train`, the loop that took a script's own networks, memory and noise until August 2018."""

from __future__ import annotations

import collections
import time
from typing import Any, Sequence

import numpy as np

from baselines_imit import logger
from baselines_imit.common import tf_util
from baselines_imit.compat.early_baselines.ddpg import DDPG
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env

__all__ = ["DDPG", "train"]


class _Episodes:
    """Steps one env with the agent, and keeps what the log needs."""

    def __init__(self, env: Env, agent: DDPG, learns: bool, render: bool) -> None:
        self.env, self.agent, self.learns, self.render = env, agent, learns, render
        self.obs, self.rewards = env.reset(), []  # type: ignore[var-annotated]
        self.returns: list[float] = []
        self.lengths: list[int] = []
        self.actions: list[np.ndarray] = []
        self.values: list[float] = []

    def run(self, steps: int) -> None:
        for _ in range(steps):
            action, q = self.agent.pi(self.obs, apply_noise=self.learns)
            next_obs, reward, done, _ = self.env.step(self.env.action_space.high * action)
            if self.render:
                self.env.render()
            if self.learns:
                self.agent.store_transition(self.obs, action, reward, next_obs, done)
            self.obs = np.array(next_obs)
            self.rewards.append(reward)
            self.actions.append(action)
            self.values.append(q.item())
            if done:
                self._end_episode()

    def _end_episode(self) -> None:
        self.returns.append(sum(self.rewards))
        self.lengths.append(len(self.rewards))
        if self.learns:
            self.agent.reset()
        self.obs, self.rewards = self.env.reset(), []


def _mean(values: Sequence[Any]) -> float:
    return float(np.mean(values)) if len(values) else np.nan


def train(
    env: Env,
    nb_epochs: int,
    nb_epoch_cycles: int,
    render_eval: bool,
    reward_scale: float,
    render: bool,
    param_noise: Any,
    actor: Any,
    critic: Any,
    normalize_returns: bool,
    normalize_observations: bool,
    critic_l2_reg: float,
    actor_lr: float,
    critic_lr: float,
    action_noise: Any,
    popart: bool,
    gamma: float,
    clip_norm: float | None,
    nb_train_steps: int,
    nb_rollout_steps: int,
    nb_eval_steps: int,
    batch_size: int,
    memory: Any,
    tau: float = 0.01,
    eval_env: Env = None,
    param_noise_adaption_interval: int = 50,
) -> None:
    """As in 2018, the rollout/ metrics cover the whole run. The eval/ ones cover an epoch."""
    if not np.array_equal(env.action_space.low, -env.action_space.high):
        raise UserError(f"This DDPG needs bounds that are symmetric about 0, not {env.action_space}. Use ddpg.learn.")
    world = mpi.world()
    agent = DDPG(
        actor,
        critic,
        memory,
        env.observation_space.shape,
        env.action_space.shape,
        param_noise=param_noise,
        action_noise=action_noise,
        gamma=gamma,
        tau=tau,
        normalize_returns=normalize_returns,
        enable_popart=popart,
        normalize_observations=normalize_observations,
        batch_size=batch_size,
        critic_l2_reg=critic_l2_reg,
        actor_lr=actor_lr,
        critic_lr=critic_lr,
        clip_norm=clip_norm,
        reward_scale=reward_scale,
    )
    with tf_util.single_threaded_session() as session:
        agent.initialize(session)
        agent.reset()
        rollouts = _Episodes(env, agent, learns=True, render=render and world.rank == 0)
        tests = None if eval_env is None else _Episodes(eval_env, agent, learns=False, render=render_eval)
        started = time.monotonic()
        for epoch in range(1, nb_epochs + 1):
            earlier_tests = 0 if tests is None else len(tests.returns)
            for _ in range(nb_epoch_cycles):
                rollouts.run(nb_rollout_steps)
                losses = _update(agent, nb_train_steps, param_noise_adaption_interval)
                if tests is not None:
                    tests.run(nb_eval_steps)
            row = {**agent.get_stats(), **losses, **_rollout_metrics(rollouts, time.monotonic() - started)}
            means = dict(zip(row, world.mean(np.array(list(row.values()), float)).tolist()))
            logger.logkvs({**means, "total/epochs": epoch, "total/steps": len(rollouts.actions)})
            if tests is not None:  # which scripts give to rank 0 alone
                logger.logkvs(_test_metrics(tests, earlier_tests))
            logger.dumpkvs()


def _update(agent: DDPG, steps: int, adaption_interval: int) -> dict[str, float]:
    seen = collections.defaultdict(list)
    for step in range(steps):
        if step % adaption_interval == 0 and agent.memory.nb_entries >= agent.batch_size:
            seen["param_noise_distance"].append(agent.adapt_param_noise())
        critic_loss, actor_loss = agent.train()
        agent.update_target_net()
        seen["loss_critic"].append(critic_loss)
        seen["loss_actor"].append(actor_loss)
    return {f"train/{name}": _mean(seen[name]) for name in ("loss_actor", "loss_critic", "param_noise_distance")}


def _rollout_metrics(rollouts: _Episodes, seconds: float) -> dict[str, float]:
    return {
        "rollout/return": _mean(rollouts.returns),
        "rollout/return_history": _mean(rollouts.returns[-100:]),
        "rollout/episode_steps": _mean(rollouts.lengths),
        "rollout/episodes": len(rollouts.returns),
        "rollout/actions_mean": _mean(rollouts.actions),
        "rollout/actions_std": float(np.std(rollouts.actions)),
        "rollout/Q_mean": _mean(rollouts.values),
        "total/episodes": len(rollouts.returns),
        "total/duration": seconds,
        "total/steps_per_second": len(rollouts.actions) / seconds,
    }


def _test_metrics(tests: _Episodes, earlier_episodes: int) -> dict[str, float]:
    returns, mean_q = tests.returns[earlier_episodes:], _mean(tests.values)
    tests.values.clear()
    tests.actions.clear()
    return {
        "eval/return": _mean(returns),
        "eval/return_history": _mean(tests.returns[-100:]),
        "eval/episodes": len(returns),
        "eval/Q": mean_q,
    }
