"""Trust Region Policy Optimization (Schulman et al. 2015, arXiv:1502.05477), with GAE, on any number of ranks."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.common import explained_variance
from baselines_imit.core import mpi
from baselines_imit.core.gym import Env
from baselines_imit.core.settings import value_at
from baselines_imit.core.tf import tf
from baselines_imit.training.advantages import gae, standardize
from baselines_imit.training.agent import Agent
from baselines_imit.training.collector import Batch, Collector, flatten, unflatten
from baselines_imit.training.learner import Learner
from baselines_imit.training.minibatch import MinibatchDriver
from baselines_imit.training.trust_region import TrustRegionStep
from baselines_imit.trpo_mpi.settings import TrpoSettings

Settings = TrpoSettings


class TrustRegionLearner(Learner):
    settings: TrpoSettings

    def __init__(self, env: Env, settings: TrpoSettings) -> None:
        settings = settings.with_inputs(env)
        agent, world = Agent(env, settings), mpi.world()
        super().__init__(
            agent, settings, None if settings.whole_episodes else settings.timesteps_per_batch * world.size
        )
        self.collector = Collector(
            agent.venv,
            steps=settings.timesteps_per_batch // agent.venv.num_envs,
            rng=agent.streams.own("actions"),
            whole_episodes=settings.whole_episodes,
            render=settings.render and world.rank == 0,
        )
        self.policy_step = TrustRegionStep(agent, settings.ent_coef, settings.cg_iters, settings.cg_damping)
        with agent.building("value_fit"):
            targets = tf.placeholder(tf.float32, [None])
            loss = tf.reduce_mean(tf.square(agent.pi.vf - targets))
            self.value_fit = MinibatchDriver([agent.pi.X, targets], loss, agent.trainable("vf"))
        self._shuffles = agent.streams.own("value minibatches")

    def run_iteration(self) -> dict[str, float]:
        batch = self.collect()
        losses = self.update(batch, batch.task_rewards(), self.fraction_left)
        return {**losses, **self.count([batch], only_these=self.settings.whole_episodes)}

    def collect(self) -> Batch:
        return self.collector.collect(self.agent.actor())

    def update(self, batch: Batch, rewards: np.ndarray, fraction_left: float) -> dict[str, float]:
        """One policy step and one value fit, for `rewards` [T, num_env]: the task's, or learned ones."""
        agent, settings = self.agent, self.settings
        obs = flatten(batch.obs)
        agent.update_statistics(obs)
        inputs = agent.inputs(obs)
        rewards = agent.normalizer.scale_rewards(rewards, batch.dones)

        values = unflatten(agent.pi.value(inputs), agent.venv.num_envs)
        terminated = batch.terminated if settings.bootstrap_timeouts else batch.dones
        next_values = self._next_values(batch, values)
        advantages = flatten(
            gae(rewards, values, next_values, terminated, batch.truncated, settings.gamma, settings.lam)
        )
        targets = (advantages + flatten(values)).astype(np.float32)

        advantages = standardize(advantages, mpi.world() if settings.pool_advantages else mpi.World())
        losses = self.policy_step(inputs, flatten(batch.acts), advantages, value_at(settings.max_kl, fraction_left))

        stepsize = value_at(settings.vf_stepsize, fraction_left)
        self.value_fit.fit([inputs, targets], settings.vf_iters, settings.vf_batch_size, stepsize, self._shuffles)
        return {**losses, "ev_tdlam_before": explained_variance(flatten(values), targets)}

    def _next_values(self, batch: Batch, values: np.ndarray) -> np.ndarray:
        """V(next_obs), which is the next row's value except at the batch's end and at a time limit."""
        next_values = np.roll(values, -1, axis=0)
        unknown = batch.truncated.copy()
        unknown[-1] = True
        next_values[unknown] = self.agent.pi.value(self.agent.inputs(batch.next_obs[unknown]))
        return next_values

    def state(self) -> dict[str, Any]:
        state = super().state()
        state["shared"]["value_fit"] = self.value_fit.state()
        state["own"].update(collector=self.collector.state(), shuffles=self._shuffles.bit_generator.state)
        return state

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.value_fit.restore(state["shared"]["value_fit"])
        self.collector.restore(state["own"]["collector"])
        self._shuffles.bit_generator.state = state["own"]["shuffles"]


def learn(*, env: Env, **kwargs: Any) -> TrustRegionLearner:
    """Trains on an env or a VecEnv and returns the model. The keywords are the fields of TrpoSettings.

    With no positive limit the model is returned untrained, or as loaded from `load_path`.
    """
    learner = TrustRegionLearner(env, Settings.from_kwargs(kwargs))
    learner.run()
    return learner
