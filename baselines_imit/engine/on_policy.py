"""What on-policy learners share: collect a batch, reward it, estimate advantages, and update."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, Callable, ClassVar, NamedTuple, TypeVar

import numpy as np

from baselines_imit.demos.pairs import Pairs
from baselines_imit.engine import advice
from baselines_imit.engine.advantages import gae
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.collector import Batch, Collector, flatten, unflatten
from baselines_imit.engine.learner import Learner, Metrics
from baselines_imit.engine.parts import Attribute, Parts
from baselines_imit.engine.presets import Situation
from baselines_imit.engine.settings import ActorCriticSettings
from baselines_imit.envs.raw import as_vec_env
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.settings import setting

__all__ = ["Estimates", "OnPolicyLearner", "OnPolicySettings"]

S = TypeVar("S", bound="OnPolicySettings")


@dataclass
class OnPolicySettings(ActorCriticSettings):
    """A subclass gives `batch_size`."""

    heading: ClassVar[str] = "Returns and advantages"
    generates: ClassVar[bool] = True

    gamma: float = setting(0.99, "The discount.", at_least=0, at_most=1, main=True)
    lam: float = setting(1.0, "GAE's lambda.", at_least=0, at_most=1)
    bootstrap_timeouts: bool = setting(False, "At a truncation, use the last state's value instead of 0.")
    ent_coef: float = setting(0.0, "The weight of the policy's entropy.", aliases=["entcoeff", "policy_entcoeff"])

    # (obs, acts, next_obs, dones) to rewards, all [N, ...] and raw: what is learned from, in place of the env's.
    reward_fn: Callable[..., np.ndarray] | None = field(default=None, repr=False)

    @classmethod
    def tuned_as_generator(cls, situation: Situation, batch: int) -> dict[str, Any]:
        """Its part of an adversarial learner's preset `tuned`, whose `batch` is over all ranks."""
        return {"bootstrap_timeouts": True, "gamma": 0.99, "lam": 0.95}

    def with_inputs(self: S, env: Env) -> S:
        num_env = getattr(env, "num_envs", 1)
        if self.batch_size(num_env) < num_env:
            raise UserError(
                f"A batch has {self.batch_size(num_env)} steps for {num_env} env(s). Give the learner's Settings a "
                "method batch_size(self, num_env) that returns the env steps of a rank's batch, at least num_env."
            )
        return super().with_inputs(env)


class Estimates(NamedTuple):
    """[num_env * T, ...], env by env."""

    inputs: np.ndarray  # observations as the graph takes them
    values: np.ndarray
    advantages: np.ndarray
    targets: np.ndarray  # for the value function: advantages + values


class OnPolicyLearner(Learner):
    """A subclass gives `update`, which serves for learned rewards too, and names its Adams in `optimizers`."""

    Settings: ClassVar[Any] = OnPolicySettings
    settings: OnPolicySettings

    def __init__(self, env: Env, settings: OnPolicySettings, whole_episodes: bool = False) -> None:
        env = as_vec_env(env)
        settings = settings.with_inputs(env)
        agent, world = Agent(env, settings), mpi.world()
        self.n_batch = settings.batch_size(agent.venv.num_envs)
        super().__init__(agent, settings, None if whole_episodes else self.n_batch * world.size)
        self.collector = Collector(
            agent.venv,
            steps=self.n_batch // agent.venv.num_envs,
            rng=agent.streams.own("actions"),
            whole_episodes=whole_episodes,
            render=settings.render and world.rank == 0,
        )
        self.shuffles = agent.streams.own("value minibatches")
        self.optimizers = Parts()
        self.updates = 0
        self.shared_parts.add(optimizers=self.optimizers, updates=Attribute(self, "updates"))
        self.own_parts.add(collector=self.collector, shuffles=Attribute(self, "shuffles"))

        # As a generator, it leaves callbacks and counters to the learner that runs the iterations.
        self.host: Learner = self
        self.planned_updates: int | None = None
        agent.freezes_statistics = getattr(settings, "pretrained", False)

    def begin(self) -> None:
        advice.check_warmup(self.settings.warmup_updates, self.planned_iterations)
        super().begin()

    def run_iteration(self) -> Metrics:
        return self.learn_from(self.gather(self.collector), self.fraction_left)

    def learn_from(self, batch: Batch, fraction_left: float) -> Metrics:
        """With the env's rewards, or those of `reward_fn`."""
        reward_fn = self.settings.reward_fn
        if reward_fn is None:
            return self.improve(batch, batch.task_rewards(), fraction_left)
        pairs = self.pairs(batch)
        rewards = np.asarray(reward_fn(pairs.obs, pairs.acts, pairs.next_obs, pairs.dones))
        metrics = self.improve(batch, unflatten(rewards, self.agent.venv.num_envs), fraction_left)
        return {**metrics, "learned_reward": float(mpi.world().mean(rewards.mean()))}

    def train_on(self, reward: Callable[[Pairs], np.ndarray] | None, fraction_left: float) -> tuple[Pairs, Metrics]:
        """As a generator: one batch and one update, on `reward` or else on the env's. Returns the batch too."""
        batch = self.host.gather(self.collector)
        pairs = self.pairs(batch)
        rewards = batch.task_rewards() if reward is None else unflatten(reward(pairs), self.agent.venv.num_envs)
        return pairs, self.improve(batch, rewards, fraction_left)

    def log_probs(self, obs: np.ndarray, acts: np.ndarray, clipped: bool) -> np.ndarray:
        return self.agent.log_probs(obs, acts, clipped)

    @property
    def updates_in_run(self) -> int | None:
        """How many updates the run will have, if that is known."""
        return self.planned_updates or self.planned_iterations

    @property
    def updates_of_one_size(self) -> int | None:
        """`updates_in_run`, if their batches are equally large."""
        return None if self.steps_per_iteration is None else self.updates_in_run

    def pairs(self, batch: Batch) -> Pairs:
        """A truncation is a done, unless it is bootstrapped."""
        pairs = batch.pairs(timeouts_end=not self.settings.bootstrap_timeouts)
        return pairs._replace(terminated=flatten(batch.terminated))

    def improve(self, batch: Batch, rewards: np.ndarray, fraction_left: float) -> Metrics:
        """`update`; but just after pre-training the policy is put back, since its advantages are still noise."""
        self.updates += 1
        if self.updates > self.settings.warmup_updates:
            return self.update(batch, rewards, fraction_left)
        variables = self.agent.variables
        policy = {name: value for name, value in variables.read().items() if name.startswith("pi/")}
        metrics = self.update(batch, rewards, fraction_left)
        variables.write({**variables.read(), **policy})
        return metrics

    @abstractmethod
    def update(self, batch: Batch, rewards: np.ndarray, fraction_left: float) -> Metrics:
        """Learns from `rewards` [T, num_env]: the env's, or learned ones. Returns the metrics to log."""

    def estimate(self, batch: Batch, rewards: np.ndarray) -> Estimates:
        """Updates the running statistics, and then computes values and advantages with them."""
        agent, settings, obs = self.agent, self.settings, flatten(batch.obs)
        agent.update_statistics(obs)
        inputs = agent.inputs(obs)
        rewards = agent.normalizer.scale_rewards(rewards, batch.dones)
        values, next_values = self.values(batch, inputs) if agent.pi.S is None else self._recurrent_values(batch)
        terminated = batch.terminated if settings.bootstrap_timeouts else batch.dones
        advantages = gae(rewards, values, next_values, terminated, batch.truncated, settings.gamma, settings.lam)
        return Estimates(inputs, flatten(values), flatten(advantages), flatten(advantages + values).astype(np.float32))

    def values(self, batch: Batch, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """V(obs) and V(next_obs), which is the next row's value except at the batch's end and at a time limit."""
        values = unflatten(self.agent.pi.value(inputs), self.agent.venv.num_envs)
        next_values, unknown = np.roll(values, -1, axis=0), batch.truncated.copy()
        unknown[-1] = True
        next_values[unknown] = self.agent.pi.value(self.agent.inputs(batch.next_obs[unknown]))
        return values, next_values

    def _recurrent_values(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The same step by step, since the value of a last observation needs the state that led to it."""
        agent, state, last = self.agent, batch.memory, len(batch.obs) - 1
        values, next_values = np.zeros((2, *batch.rewards.shape), np.float32)
        for t, starts in enumerate(batch.starts):
            _, values[t], state, _ = agent.pi.step(agent.inputs(batch.obs[t]), False, S=state, M=starts)
            if t == last or batch.truncated[t].any():
                next_values[t] = agent.pi.value(agent.inputs(batch.next_obs[t]), S=state)
        next_values[:-1] = np.where(batch.truncated[:-1], next_values[:-1], values[1:])
        return values, next_values
