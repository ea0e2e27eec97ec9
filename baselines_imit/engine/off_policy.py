"""What off-policy learners share. An iteration is some cycles of:

take train_freq steps of each env with the exploring policy, and store them raw
draw minibatches, reward and normalise them as things stand now, and take a gradient step on each
"""

from __future__ import annotations

import collections
import math
from abc import abstractmethod
from typing import Any, Callable, ClassVar, Sequence

import numpy as np

from baselines_imit.demos.pairs import Pairs, joined
from baselines_imit.engine import advice
from baselines_imit.engine.collector import Batch, Collector, flatten, unflatten
from baselines_imit.engine.gradient_steps import GradientSteps, Objective, Result
from baselines_imit.engine.learner import Learner, Metrics
from baselines_imit.engine.minibatch import WORTH_COMPILING
from baselines_imit.engine.off_policy_agent import ActorCritic, OffPolicyAgent
from baselines_imit.engine.off_policy_settings import OffPolicySettings
from baselines_imit.engine.parts import Attribute
from baselines_imit.engine.replay import Columns, Replay
from baselines_imit.envs.raw import as_vec_env
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.policy import Policy, RandomPolicy
from baselines_imit.runtime.settings import Schedule
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["ABSORBING", "Minibatch", "OffPolicyLearner"]

ABSORBING = -1  # in Pairs.episodes: the step is one from the absorbing state to itself
MOST_DRAWN = 2**22  # numbers in the observations of one draw, which bounds its memory


class Minibatch:
    """The placeholders of a gradient step, for N steps from the replay buffer."""

    def __init__(self, agent: OffPolicyAgent, size: int) -> None:
        self.size, shape = size, agent.venv.observation_space.shape
        self.placeholders: dict[str, Tensor] = {"acts": agent.pi.pdtype.sample_placeholder([size])}
        self.noises: list[Tensor] = []

        self.state = agent.state_of(self.column("obs", shape), self.column("absorbing"))
        self.acts = self.placeholders["acts"]  # in the env's units
        self.rewards = self.column("rewards")
        self.next_state = agent.state_of(self.column("next_obs", shape), self.column("next_absorbing"))
        self.discounts = self.column("discounts")  # gamma, or 0 where nothing follows
        self.weights = self.column("weights")  # importance weights; 1 unless the sampler gives others
        self.errors: Tensor = None  # [N], if `objectives` sets it: what `descend` returns for each row

    def column(self, name: str, shape: Sequence[int] = ()) -> Tensor:
        """[N, *shape], fed from the column of this name that `prepare` gives."""
        self.placeholders[name] = tf.placeholder(tf.float32, [self.size, *shape])
        return self.placeholders[name]

    def normal(self, width: int) -> Tensor:
        """[N, width] of standard normal noise, which is new at each step."""
        self.noises.append(tf.placeholder(tf.float32, [self.size, width]))
        return self.noises[-1]


class OffPolicyLearner(Learner):
    """A subclass gives `objectives`. The other methods are the stages of a cycle, for it to override as it needs.

    The buffer's columns are obs, acts, rewards, next_obs, terminated, truncated and absorbing. Its rows lie in the
    order of time, with the envs side by side, so that without absorbing states a row's successor is num_env further.
    """

    Settings: ClassVar[Any] = OffPolicySettings
    agent_class: ClassVar[Any] = ActorCritic
    agent: Any
    settings: Any

    def __init__(self, env: Env, settings: OffPolicySettings) -> None:
        env = as_vec_env(env)
        settings = settings.with_inputs(env)
        agent, world = self.agent_class(env, settings), mpi.world()
        self.n_batch = settings.batch_size(agent.venv.num_envs)
        super().__init__(agent, settings, self.n_batch * world.size)
        shows = settings.render and world.rank == 0
        self.collector = Collector(agent.venv, settings.train_freq, agent.streams.own("actions"), render=shows)
        self.replay = self.make_replay()
        self.rng = agent.streams.own("replay")
        self.env_steps = 0  # over all ranks. It rises in every cycle, and the loop's counters only after an iteration
        self.reward: Callable[[Pairs], np.ndarray] | None = None  # None stands for the env's

        with agent.building("losses"):
            self.minibatch = minibatch = Minibatch(agent, settings.minibatch_size)
            objectives = self.objectives(minibatch)
            inputs = [*minibatch.placeholders.values(), *minibatch.noises]
            self.gradient_steps = GradientSteps(inputs, objectives, minibatch.errors)
        self.shared_parts.add(gradient_steps=self.gradient_steps, env_steps=Attribute(self, "env_steps"))
        self.own_parts.add(collector=self.collector, buffer=self.replay, draws=self.rng)

        # As a generator, it leaves callbacks and counters to the learner that runs the iterations.
        self.host: Learner = self
        self.planned_updates: int | None = None

    @abstractmethod
    def objectives(self, batch: Minibatch) -> Sequence[Objective]:
        """Builds the losses."""

    def objective(self, name: str, loss: Tensor, part: str, stepsize: Schedule, **others: Any) -> Objective:
        """For the agent's variables whose names start with `part`, with the settings' tau and clip_norm."""
        agent, settings = self.agent, self.settings
        target = {"target": agent.target_of(part), "tau": settings.tau} if agent.has_target(part) else {}
        return Objective(name, loss, agent.trainable(part), stepsize, clip_norm=settings.clip_norm, **target, **others)

    def make_replay(self) -> Replay:
        return Replay(self.settings.buffer_size)

    # A cycle.

    def cycle(self, steps: int, fraction_left: float) -> tuple[Batch, list[Metrics]]:
        """`steps` of each env, and the gradient steps that are due after them."""
        self.collector.steps = steps
        batch = self.host.gather(self.collector, self.explorer())
        self.env_steps += batch.rewards.size * mpi.world().size
        self.agent.update_statistics(flatten(batch.obs))
        self.note_rewards(batch)
        self.store(batch)
        if self.env_steps < self.settings.learning_starts:
            return batch, []

        count = self.settings.gradient_steps_after(steps, self.agent.venv.num_envs)
        at_once = max(1, MOST_DRAWN // (self.settings.minibatch_size * batch.obs[0, 0].size))
        draws = (self.draw(min(at_once, count - done)) for done in range(0, count, at_once))
        return batch, [self.descend(columns, fraction_left).metrics for columns in draws]

    def explorer(self) -> Policy:
        """The policy for the next rollout: random actions until learning starts, unless a model was loaded."""
        venv, settings = self.agent.venv, self.settings
        if self.env_steps < settings.learning_starts and settings.start_model is None:
            return RandomPolicy(venv.observation_space, venv.action_space)
        return self.exploring(self.agent.actor())

    def exploring(self, actor: Policy) -> Policy:
        """The actor with its exploration. As it is, it samples from its own distribution."""
        return actor

    def note_rewards(self, batch: Batch) -> None:
        """Adds the new steps to the statistics by which a VecNormalize scales rewards."""
        normalizer = self.agent.normalizer
        if self.reward is None:
            normalizer.scale_rewards(batch.task_rewards(), batch.dones)
        elif normalizer.wrapper.ret_rms is not None:
            normalizer.scale_rewards(unflatten(self.reward(self.pairs(batch)), self.agent.venv.num_envs), batch.dones)

    def store(self, batch: Batch) -> None:
        names = ("obs", "acts", "rewards", "next_obs", "terminated", "truncated")
        columns = {name: np.concatenate(getattr(batch, name)) for name in names}
        self.replay.add({**columns, "absorbing": np.zeros(batch.rewards.size, bool)})
        ends = np.repeat(np.flatnonzero(columns["terminated"]), self.settings.absorbing_rows)
        if len(ends):
            self.replay.add({**{name: it[ends] for name, it in columns.items()}, "absorbing": np.ones(len(ends), bool)})

    def draw(self, batches: int) -> Columns:
        """Raw columns [batches * minibatch_size, ...]: one minibatch after another."""
        return self.replay.sample(batches, self.settings.minibatch_size, self.rng)

    def rewards(self, drawn: Columns) -> np.ndarray:
        rewards = drawn["rewards"] if self.reward is None else self.reward(self._as_pairs(drawn))
        return self.agent.normalizer.wrapper.normalize_reward(rewards)

    def prepare(self, drawn: Columns) -> Columns:
        """The values for a Minibatch's placeholders."""
        settings = self.settings
        absorbed = drawn["terminated"] & (settings.absorbing_rows > 0)
        return {
            "weights": np.ones(len(absorbed), np.float32),
            **drawn,
            "obs": self.agent.inputs(drawn["obs"]),
            "rewards": self.rewards(drawn),
            "next_obs": self.agent.inputs(drawn["next_obs"]),
            "next_absorbing": absorbed,
            "discounts": settings.gamma * (absorbed | ~self._dones(drawn)),
        }

    def descend(self, drawn: Columns, fraction_left: float) -> Result:
        """A gradient step on each minibatch."""
        prepared, size = self.prepare(drawn), self.settings.minibatch_size
        steps = len(drawn["obs"]) // size
        columns = [prepared[name] for name in self.minibatch.placeholders]
        arrays = [column.reshape(steps, size, *column.shape[1:]) for column in columns]
        arrays += [self.rng.standard_normal((steps, *it.shape.as_list()), np.float32) for it in self.minibatch.noises]
        return self.gradient_steps.run(arrays, fraction_left, compile=self._is_worth_compiling())

    def _is_worth_compiling(self) -> bool:
        iterations, num_env = self.planned_updates or self.planned_iterations, self.agent.venv.num_envs
        steps = self.settings.gradient_steps_after(self.n_batch // num_env, num_env)
        return iterations is None or iterations * steps >= WORTH_COMPILING

    def _dones(self, drawn: Columns) -> np.ndarray:
        return drawn["terminated"] if self.settings.bootstrap_timeouts else drawn["terminated"] | drawn["truncated"]

    def _as_pairs(self, drawn: Columns) -> Pairs:
        labels, dones = np.where(drawn["absorbing"], ABSORBING, 0), self._dones(drawn)
        return Pairs(drawn["obs"], drawn["acts"], labels, drawn["next_obs"], dones, terminated=drawn["terminated"])

    def pairs(self, batch: Batch) -> Pairs:
        return batch.pairs(not self.settings.bootstrap_timeouts)._replace(terminated=flatten(batch.terminated))

    # An iteration.

    def begin(self) -> None:
        self.check_start(self.planned_iterations)
        super().begin()

    def check_start(self, iterations: int | None) -> None:
        starts, steps = self.settings.learning_starts, self.n_batch * mpi.world().size
        if iterations is not None and iterations * steps < starts:
            advice.warn(f"nothing is trained, since the run ends before learning_starts={starts:,}. Lower it.")

    def run_iteration(self) -> Metrics:
        reward_fn = self.settings.reward_fn
        if reward_fn is None:
            return self.run_cycles(self.fraction_left)[1]

        def reward(pairs: Pairs) -> np.ndarray:
            return np.asarray(reward_fn(pairs.obs, pairs.acts, pairs.next_obs, pairs.dones))

        pairs, metrics = self.train_on(reward, self.fraction_left)
        return {**metrics, "learned_reward": float(mpi.world().mean(reward(pairs).mean()))}

    def run_cycles(self, fraction_left: float) -> tuple[list[Batch], Metrics]:
        """An iteration's rollouts, and the means of its metrics, which are NaN until learning starts."""
        steps, period = self.n_batch // self.agent.venv.num_envs, self.settings.train_freq
        batches, seen = [], collections.defaultdict(list)
        for done in range(0, steps, period):
            batch, results = self.cycle(min(period, steps - done), fraction_left)
            batches.append(batch)
            for name, value in (item for metrics in results for item in metrics.items()):
                seen[name].append(value)
        names = [name for objective in self.gradient_steps.objectives for name in objective.names]
        means = {name: float(np.mean(seen[name])) if name in seen else math.nan for name in [*names, *seen]}
        return batches, {**means, "n_updates": self.gradient_steps.count}

    # As an adversarial learner's generator.

    def train_on(self, reward: Callable[[Pairs], np.ndarray] | None, fraction_left: float) -> tuple[Pairs, Metrics]:
        """An iteration on `reward`, or else on the env's. Returns its steps too."""
        self.reward = reward
        batches, metrics = self.run_cycles(fraction_left)
        rollouts = [self.pairs(batch) for batch in batches]
        apart = [it._replace(episodes=it.episodes + index * self.n_batch) for index, it in enumerate(rollouts)]
        return joined(apart), metrics

    def recall(self, size: int, rng: np.random.Generator) -> Pairs:
        """Steps from the whole buffer, for the discriminator: the policy is rewarded on all of them."""
        return self._as_pairs(self.replay.take(rng.integers(len(self.replay), size=size)))

    @property
    def has_density(self) -> bool:
        return self.settings.stochastic_actor

    def log_probs(self, obs: np.ndarray, acts: np.ndarray, clipped: bool) -> np.ndarray:
        """Of the policy that takes the steps, whose actions are within their bounds. 0 unless it `has_density`."""
        is_still_random = self.gradient_steps.count == 0 and self.settings.start_model is None
        if self.has_density and is_still_random:
            return np.full(len(obs), -_log_volume(self.agent.venv.action_space))
        return self.agent.log_probs(obs, acts)


def _log_volume(space: Space) -> float:
    """A uniform action's density is 1 over the volume."""
    return math.log(space.n) if spaces.is_discrete(space) else float(np.log(space.high - space.low).sum())
