"""TRPO with the value function of the GAE paper (Schulman et al. 2016, arXiv:1506.02438, section 5).

That is the generator of the GAIL paper's code. The policy's step is trpo_mpi's. The baseline V(s, t) also sees how much
of the time limit has passed, and is fitted to the discounted returns R by one natural-gradient step on

    minimise     mean (V - R)^2
    subject to   mean (V - V_old)^2 <= vf_max_kl

where V and R are standardised by the returns' running statistics. Under an adversarial learner that step follows the
discriminator's, with returns from the new reward.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, ClassVar, TypeVar

import numpy as np

from baselines_imit.algorithms import trpo
from baselines_imit.algorithms.trpo import Losses, TrpoSettings, TrustRegionLearner
from baselines_imit.common.input import encode_observation
from baselines_imit.common.layers import fc
from baselines_imit.common.running_mean_std import RunningMeanStd
from baselines_imit.common.tf_util import GetFlat, SetFromFlat, flatgrad, function, numel
from baselines_imit.demos.pairs import Pairs
from baselines_imit.engine.advantages import gae
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.collector import Batch, flatten, unflatten
from baselines_imit.engine.learner import Metrics
from baselines_imit.engine.settings import setting
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.tf import tf
from baselines_imit.runtime.variables import ScopeVariables

__all__ = ["Baseline", "TrpoGae", "TrpoGaeSettings"]

S = TypeVar("S", bound="TrpoGaeSettings")
USUAL_TIME_LIMIT = 1000  # the scale of time for an env whose spec states no limit


@dataclass
class TrpoGaeSettings(TrpoSettings):
    vf_max_kl: float = setting(
        0.01, "The bound on the baseline's mean squared change in a step, over the variance of the returns.", above=0
    )

    def with_inputs(self: S, env: Env) -> S:
        if len(env.observation_space.shape) > 1:
            raise UserError("trpo_gae's baseline is for observations that are vectors. Use trpo_mpi for images.")
        return super().with_inputs(env)


class Baseline:
    """V(s, t), from `inputs` [N, ...] as the policy takes them and `times` [N] as fractions of the time limit."""

    def __init__(self, agent: Agent, settings: TrpoGaeSettings) -> None:
        self.settings = settings
        self.returns = RunningMeanStd()
        with agent.building("baseline") as scope:
            inputs = agent.pi.X
            times = tf.placeholder(tf.float32, [None])
            targets = tf.placeholder(tf.float32, [None])
            old_values = tf.placeholder(tf.float32, [None])

            states = encode_observation(agent.venv.observation_space, inputs)
            states = states if agent.pi.rms is None else agent.pi.rms.standardize(states)
            latent = settings.network.latent(tf.concat([states, times[:, None]], 1))
            values = fc(latent, "out", 1, init_scale=0.0, init=settings.network.init)[:, 0]
            error = tf.reduce_mean(tf.square(values - targets))
            change = tf.reduce_mean(tf.square(values - old_values))

            self.variables = ScopeVariables(agent.session, scope)
            weights = list(self.variables.trainable.values())
            vector = tf.placeholder(tf.float32, [sum(map(numel, weights))])
            curvature = trpo.gauss_newton_product(change, values, weights, vector)

            self._values = function([inputs, times], values)
            self._losses = function([inputs, times, old_values, targets], tf.stack([-error, change]))
            self._gradient = function([inputs, times, targets], flatgrad(-error, weights))
            self._curvature = function([inputs, times, old_values, vector], curvature)
            self.get_weights, self.set_weights = GetFlat(weights), SetFromFlat(weights)
        self.variables.write(mpi.world().from_root(self.variables.read))

    def __call__(self, inputs: np.ndarray, times: np.ndarray) -> np.ndarray:
        return self.returns.mean + self._spread() * self._values(inputs, times)

    def _spread(self) -> float:
        return float(np.sqrt(self.returns.var)) + 1e-6

    def fit(self, inputs: np.ndarray, times: np.ndarray, returns: np.ndarray) -> None:
        """One step, which is the same on all ranks."""
        settings, world = self.settings, mpi.world()
        self.returns.update_pooled(returns, world)
        targets = ((returns - self.returns.mean) / self._spread()).astype(np.float32)
        old_values, weights = self._values(inputs, times), self.get_weights()
        gradient = world.mean(self._gradient(inputs, times, targets))
        if np.allclose(gradient, 0):
            return
        sample = [np.ascontiguousarray(array[:: trpo.FISHER_STRIDE]) for array in (inputs, times, old_values)]

        def damped_curvature(vector: np.ndarray) -> np.ndarray:
            return world.mean(self._curvature(*sample, vector)) + settings.cg_damping * vector

        step = trpo.checked(trpo.natural_step(gradient, damped_curvature, settings.vf_max_kl, settings.cg_iters))

        def losses_at(size: float) -> Losses:
            """Under the line search's names. Leaves the baseline at these weights."""
            self.set_weights(weights + size * step)
            gain, change = world.mean(self._losses(inputs, times, old_values, targets)).tolist()
            return {"optimgain": gain, "meankl": change}

        gain_before = -float(world.mean(np.mean(np.square(old_values - targets))))
        trpo.line_search(losses_at, gain_before, settings.vf_max_kl)

    def state(self) -> dict[str, Any]:
        return {"variables": self.variables.read(), "returns": self.returns.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.variables.write(state["variables"])
        self.returns.restore(state["returns"])


class TrpoGae(TrustRegionLearner):
    """Advantages come from the baseline alone. The V(s) that a model file stores is fitted by Adam, as in trpo_mpi."""

    Settings: ClassVar[Any] = TrpoGaeSettings
    settings: TrpoGaeSettings

    def __init__(self, env: Env, settings: TrpoGaeSettings) -> None:
        super().__init__(env, settings)
        self.baseline = Baseline(self.agent, settings)
        self.shared_parts.add(baseline=self.baseline)
        self.time_limit = getattr(self.agent.venv.spec, "max_episode_steps", None) or USUAL_TIME_LIMIT
        self._unfitted: tuple[Batch, np.ndarray] | None = None  # the last batch and its rewards, until the fit

    def values(self, batch: Batch, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        num_env, steps = self.agent.venv.num_envs, flatten(batch.steps_into_episode)
        next_inputs = self.agent.inputs(flatten(batch.next_obs))
        values = self.baseline(inputs, steps / self.time_limit)
        next_values = self.baseline(next_inputs, (steps + 1) / self.time_limit)
        return unflatten(values, num_env), unflatten(next_values, num_env)

    def update(self, batch: Batch, rewards: np.ndarray, fraction_left: float) -> Metrics:
        """A generator leaves the baseline's step until the discriminator has moved, or else until its next batch."""
        self.fit_baseline()
        metrics = super().update(batch, rewards, fraction_left)
        self._unfitted = (batch, rewards)
        if self.host is self:
            self.fit_baseline()
        return metrics

    def fit_baseline(self, new_reward: Callable[[Pairs], np.ndarray] | None = None) -> None:
        """On the last batch, if that has not been done, with the rewards that it had or with `new_reward`."""
        if self._unfitted is None:
            return
        agent, settings = self.agent, self.settings
        (batch, rewards), self._unfitted = self._unfitted, None
        if new_reward is not None:
            rewards = unflatten(new_reward(self.pairs(batch)), agent.venv.num_envs)
        rewards = agent.normalizer.wrapper.normalize_reward(rewards)

        # With lam = 1 the targets are the discounted returns, which an unfinished episode completes with its value.
        inputs = agent.inputs(flatten(batch.obs))
        values, next_values = self.values(batch, inputs)
        terminated = batch.terminated if settings.bootstrap_timeouts else batch.dones
        returns = values + gae(rewards, values, next_values, terminated, batch.truncated, settings.gamma, lam=1.0)
        self.baseline.fit(inputs, flatten(batch.steps_into_episode) / self.time_limit, flatten(returns))
