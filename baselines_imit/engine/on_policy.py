"""What TRPO, COPOS and PPO share: a collector, advantages, and self-imitation."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, Callable, NamedTuple

import numpy as np

from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.demos.pairs import Pairs
from baselines_imit.engine.advantages import gae
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.collector import Batch, Collector, flatten, unflatten
from baselines_imit.engine.learner import Learner
from baselines_imit.engine.self_imitation import SelfImitation, SilSettings
from baselines_imit.runtime import mpi
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.settings import setting


@dataclass
class OnPolicySettings(SilSettings):
    gamma: float = setting(0.99, "The discount.", at_least=0, at_most=1)
    lam: float = setting(1.0, "GAE's lambda.", at_least=0, at_most=1)
    bootstrap_timeouts: bool = setting(False, "At a time limit, use the last state's value instead of 0.")
    ent_coef: float = setting(0.0, "The weight of the policy's entropy.", aliases=["entcoeff", "policy_entcoeff"])

    # (obs, acts, next_obs, dones) to rewards, all [N, ...] and raw: what is learned from, in place of the env's.
    reward_fn: Callable[..., np.ndarray] | None = field(default=None, repr=False)


class Estimates(NamedTuple):
    """[num_env * T, ...], env by env."""

    inputs: np.ndarray  # observations as the graph takes them
    values: np.ndarray
    advantages: np.ndarray
    targets: np.ndarray  # for the value function: advantages + values


class OnPolicyLearner(Learner):
    """A subclass gives `update`, which serves for learned rewards too."""

    settings: OnPolicySettings

    def __init__(self, env: Env, settings: OnPolicySettings, whole_episodes: bool = False) -> None:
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
        self.optimizers: dict[str, MpiAdam] = {}
        self.sil: SelfImitation | None = None
        self.updates = 0
        self.planned_updates: int | None = None  # where another learner runs the iterations
        agent.freezes_statistics = settings.pretrained

    def run_iteration(self) -> dict[str, float]:
        return self.learn_from(self.gather(self.collector), self.fraction_left)

    def learn_from(self, batch: Batch, fraction_left: float) -> dict[str, float]:
        """With the env's rewards, or those of `reward_fn`."""
        reward_fn = self.settings.reward_fn
        if reward_fn is None:
            return self.improve(batch, batch.task_rewards(), fraction_left)
        pairs = self.pairs(batch)
        rewards = np.asarray(reward_fn(pairs.obs, pairs.acts, pairs.next_obs, pairs.dones))
        row = self.improve(batch, unflatten(rewards, self.agent.venv.num_envs), fraction_left)
        return {**row, "learned_reward": float(mpi.world().mean(rewards.mean()))}

    @property
    def updates_of_one_size(self) -> int | None:
        """How many updates the run will have, if that is known and their batches are equally large."""
        return self.steps_per_iteration and (self.planned_updates or self.planned_iterations)

    def pairs(self, batch: Batch) -> Pairs:
        """A time limit is a done, unless it is bootstrapped."""
        return batch.pairs(timeouts_end=not self.settings.bootstrap_timeouts)

    def improve(self, batch: Batch, rewards: np.ndarray, fraction_left: float) -> dict[str, float]:
        """`update`; but just after pre-training the policy is put back, since its advantages are still noise."""
        self.updates += 1
        if not self.settings.pretrained or self.updates > self.settings.pretrain_warmup:
            return self.update(batch, rewards, fraction_left)
        variables = self.agent.variables
        policy = {name: value for name, value in variables.read().items() if name.startswith("pi/")}
        row = self.update(batch, rewards, fraction_left)
        variables.write({**variables.read(), **policy})
        return row

    @abstractmethod
    def update(self, batch: Batch, rewards: np.ndarray, fraction_left: float) -> dict[str, float]:
        """Learns from `rewards` [T, num_env]: the task's, or learned ones. Returns the losses to log."""

    def estimate(self, batch: Batch, rewards: np.ndarray) -> Estimates:
        """Updates the running statistics, and then computes values and advantages with them."""
        agent, settings, obs = self.agent, self.settings, flatten(batch.obs)
        agent.update_statistics(obs)
        inputs = agent.inputs(obs)
        rewards = agent.normalizer.scale_rewards(rewards, batch.dones)
        values, next_values = self._values(batch, inputs) if agent.pi.S is None else self._recurrent_values(batch)
        terminated = batch.terminated if settings.bootstrap_timeouts else batch.dones
        advantages = gae(rewards, values, next_values, terminated, batch.truncated, settings.gamma, settings.lam)
        return Estimates(inputs, flatten(values), flatten(advantages), flatten(advantages + values).astype(np.float32))

    def _values(self, batch: Batch, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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

    def state(self) -> dict[str, Any]:
        state = super().state()
        state["shared"]["optimizers"] = {name: adam.state() for name, adam in self.optimizers.items()}
        state["shared"]["updates"] = self.updates
        state["own"].update(collector=self.collector.state(), shuffles=self.shuffles.bit_generator.state)
        state["own"]["sil"] = self.sil and self.sil.state()
        return state

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        for name, adam in self.optimizers.items():
            adam.restore(state["shared"]["optimizers"][name])
        self.updates = state["shared"].get("updates", self.iteration)
        self.collector.restore(state["own"]["collector"])
        self.shuffles.bit_generator.state = state["own"]["shuffles"]
        if self.sil is not None:
            self.sil.restore(state["own"]["sil"], same_episodes=state["own"]["collector"]["envs"] is not None)
