"""The networks of an off-policy learner: a policy, action values, and their target copies."""

from __future__ import annotations

import contextlib
import dataclasses
import math
from abc import ABC, abstractmethod
from typing import Any, Iterator, NamedTuple

import numpy as np

from baselines_imit import logger
from baselines_imit.common.distributions import PdType, make_pdtype
from baselines_imit.common.input import encode_observation
from baselines_imit.common.layers import conv_to_fc, fc
from baselines_imit.common.models import Mlp
from baselines_imit.common.mpi_running_mean_std import RunningMeanStd
from baselines_imit.common.tf_util import function
from baselines_imit.engine.agent import Agent
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["ActorCritic", "OffPolicyAgent", "State", "squashed_log_prob"]

TARGET = "target"
LEAST_LOGSTD, GREATEST_LOGSTD = -20, 2  # as in Policy.act


class State(NamedTuple):
    """A batch of states, as the networks take them."""

    obs: Tensor  # [N, ...], normalised
    absorbing: Tensor  # [N]: 1 for the state that follows a termination, whose `obs` means nothing


class OffPolicyAgent(Agent, ABC):
    """A subclass gives `build`. The policy's variables are under pi/, and the copy of `name` is under target/`name`."""

    settings: Any

    def __init__(self, env: Env, settings: Any) -> None:
        super().__init__(env, settings)
        if settings.start_model is None or settings.transfer_weights:  # a whole model brings its own targets
            self.copy_to_targets()

    @property
    def sees_images(self) -> bool:
        return len(self.venv.observation_space.shape) == 3 and not isinstance(self.settings.network.function, Mlp)

    def build_networks(self, with_filter: bool) -> None:
        self._scope = tf.get_variable_scope()
        rms = RunningMeanStd(shape=self.venv.observation_space.shape) if with_filter else None
        self.pi: Any = _Acting(self, rms)
        self.pi.build()

    def make_pdtype(self) -> PdType:
        """The type of the policy's head, whose variables are pi/w and pi/b."""
        return make_pdtype(self.venv.action_space)

    @abstractmethod
    def build(self, state: State, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Makes every variable, by calling each network once. `actions` are in the env's units.

        Returns what a `Policy` takes from its network, and the value and the log-probability of the actions, each [N].
        """

    @contextlib.contextmanager
    def scope(self, target: bool = False) -> Iterator[None]:
        """In which a network finds its variables, or those of its target copy."""
        with tf.variable_scope(self._scope, reuse=tf.AUTO_REUSE):
            inner: Any = tf.variable_scope(TARGET) if target else contextlib.nullcontext()
            with inner:
                yield

    def state_of(self, inputs: Tensor, absorbing: Tensor = None) -> State:
        """From a placeholder for what `inputs` gives."""
        obs = encode_observation(self.venv.observation_space, inputs)
        absorbing = tf.zeros(tf.shape(inputs)[:1]) if absorbing is None else absorbing
        return State(obs if self.pi.rms is None else self.pi.rms.standardize(obs), absorbing)

    def has_target(self, part: str) -> bool:
        return any(name.startswith(f"{TARGET}/{part}") for name in self.variables.by_name)

    def target_of(self, part: str) -> list[Tensor]:
        """The copies of `trainable(part)`, in the same order."""
        names = [name for name in self.variables.trainable if name.startswith(part)]
        return [self.variables.by_name[f"{TARGET}/{name}"] for name in names]

    def copy_to_targets(self) -> None:
        values = self.variables.read()
        copies = {f"{TARGET}/{name}": value for name, value in values.items() if f"{TARGET}/{name}" in values}
        self.variables.write({**values, **copies})

    def judge(self, inputs: np.ndarray, actions: np.ndarray, S: Any = None, M: Any = None) -> list[np.ndarray]:
        """[Q(s, a), neglogp of the actions]."""
        return self.pi.judge(inputs, actions)

    def distribution(self, inputs: np.ndarray, S: Any = None, M: Any = None) -> np.ndarray:
        return self.pi.head(inputs)

    def log_probs(self, obs: np.ndarray, actions: np.ndarray, clipped: bool = False) -> np.ndarray:
        """The policy's actions are within their bounds, so `clipped` changes nothing."""
        return super().log_probs(obs, actions)


class _Acting:
    """What the engine and users ask of a feed-forward PolicyWithValue. Values are Q(s, a) of the action taken."""

    S = initial_state = None

    def __init__(self, agent: OffPolicyAgent, rms: RunningMeanStd | None) -> None:
        self._agent, self.rms, self.sess = agent, rms, agent.session
        self._rng = agent.streams.own("step")
        self.pdtype = agent.make_pdtype()
        self.X = tf.placeholder(tf.float32, [None, *agent.venv.observation_space.shape], name="Ob")

    def build(self) -> None:
        actions = self.pdtype.sample_placeholder([None])
        self.pi, values, log_probs = self._agent.build(self._agent.state_of(self.X), actions)
        self.head = function([self.X], self.pi)
        self.judge = function([self.X, actions], [values, -log_probs])

    def step(self, observation: Any, stochastic: bool = True, **_: Any) -> tuple[Any, Any, None, Any]:
        inputs = np.reshape(observation, [-1, *self._agent.venv.observation_space.shape])
        policy = dataclasses.replace(self._agent.model_file(), layers=None, scalings=[]).policy(self.head)
        actions = policy.act(inputs, policy.draw_noise(self._rng, (len(inputs),)) if stochastic else None)
        values, neglogp = self.judge(inputs, actions)
        return actions, values, None, neglogp

    def value(self, observation: Any, **_: Any) -> np.ndarray:
        return self.step(observation, stochastic=False)[1]


class ActorCritic(OffPolicyAgent):
    """An actor, and `settings.critics` critics under q/. The actor has a target copy if it is deterministic.

    In the graph an action is a vector. A Box action is scaled to [-1, 1], and the actor's is the tanh of a Gaussian. A
    Discrete action is one-hot, and the actor's is its probabilities, so that Q of it is the expectation over actions.
    """

    def make_pdtype(self) -> PdType:
        if self.settings.stochastic_actor:
            return make_pdtype(self.venv.action_space, observation_dependent_var=True)
        return make_pdtype(self.venv.action_space, init_std=math.exp(LEAST_LOGSTD))

    @property
    def is_discrete(self) -> bool:
        return spaces.is_discrete(self.venv.action_space)

    def build(self, state: State, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        distribution, output = self._head(state)
        vectors = self.encode(actions)
        value = tf.reduce_min(self.q(state, vectors), 0)
        self.q(state, vectors, target=True)
        if not self.settings.stochastic_actor:
            self._head(state, target=True)
            return output, value, tf.zeros_like(value)  # it has no density
        if self.is_discrete:
            return output, value, distribution.logp(actions)
        unsquashed = tf.atanh(tf.clip_by_value(vectors, -1 + 1e-6, 1 - 1e-6))
        mean, logstd = distribution.mean, tf.clip_by_value(distribution.logstd, LEAST_LOGSTD, GREATEST_LOGSTD)
        log_probs = squashed_log_prob(unsquashed, (unsquashed - mean) / tf.exp(logstd), logstd)
        space = self.venv.action_space
        return output, value, log_probs - float(np.log((space.high - space.low) / 2).sum())

    def _head(self, state: State, target: bool = False) -> tuple[Any, Tensor]:
        network = self.settings.network
        with self.scope(target):
            with tf.variable_scope("pi"):
                latent = network.latent(state.obs)
            return self.pi.pdtype.pdfromlatent(latent, init_scale=0.01, init=network.init)

    def encode(self, actions: Tensor) -> Tensor:
        """The env's actions as vectors."""
        space = self.venv.action_space
        if self.is_discrete:
            return tf.one_hot(actions, int(space.n))
        low, high = space.low.astype(np.float32), space.high.astype(np.float32)
        return tf.clip_by_value(2 * (actions - low) / (high - low) - 1, -1, 1)

    def act(self, state: State, target: bool = False) -> Tensor:
        """[N, A]: the actor's Box action with no noise."""
        return tf.tanh(self._head(state, target)[0].mean)

    def sample(self, state: State, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The action [N, A] for a standard normal `noise`, and its log-probability [N], which is 0 where absorbing.

        For Discrete actions: the probabilities, and the expectation of the log-probability.
        """
        distribution, _ = self._head(state)
        if self.is_discrete:
            action, log_prob = distribution.mean, -distribution.entropy()
        else:
            logstd = tf.clip_by_value(distribution.logstd, LEAST_LOGSTD, GREATEST_LOGSTD)
            unsquashed = distribution.mean + tf.exp(logstd) * noise
            action, log_prob = tf.tanh(unsquashed), squashed_log_prob(unsquashed, noise, logstd)
        return action, log_prob * (1 - state.absorbing)

    def q(self, state: State, action: Tensor, target: bool = False) -> list[Tensor]:
        """Each critic's Q(s, a), [N]. They see the absorbing state as zeros with a flag, and its one action as 0."""
        obs, flags = state.obs, []
        if self.settings.absorbing_rows:
            flags = [state.absorbing[:, None]]
            obs = obs * tf.reshape(1 - state.absorbing, [-1] + [1] * (len(obs.shape) - 1))
            action = action * (1 - flags[0]) + flags[0] * (
                tf.one_hot(0, int(action.shape[1])) if self.is_discrete else 0
            )
        with self.scope(target):
            return [self._critic(f"q/{index}", obs, action, flags) for index in range(self.settings.critics)]

    def _critic(self, name: str, obs: Tensor, action: Tensor, flags: list[Tensor]) -> Tensor:
        """It has an output for each Discrete action. A Box action is an input, which joins after any convolutions."""
        network = self.settings.network if self.settings.value_network == "copy" else self.settings.value_network
        beside = flags if self.is_discrete else [action, *flags]
        with tf.variable_scope(name):
            if self.sees_images and not isinstance(network.function, Mlp):
                latent = network.latent(obs)
                latent = tf.nn.relu(fc(tf.concat([latent, *beside], 1), "joined", 256)) if beside else latent
            else:
                latent = network.latent(tf.concat([conv_to_fc(obs), *beside], 1))
            outputs = int(action.shape[1]) if self.is_discrete else 1
            values = fc(latent, "out", outputs, init_scale=0.1, init=network.init)
        return tf.reduce_sum(values * action, 1) if self.is_discrete else values[:, 0]

    def model_file(self) -> ModelFile:
        return dataclasses.replace(super().model_file(), squashed=not self.is_discrete)

    def load(self, model: ModelFile) -> None:
        """The policy must fit. If the model's critics do not, as those of another learner may not, ours stay."""
        ours, space = self.variables.read(), self.venv.action_space
        model = model.fitted_to(self.venv)
        theirs = model.action_space
        if not self.is_discrete and not np.allclose([theirs.low, theirs.high], [space.low, space.high]):
            raise UserError(f"The model {model} was made for other action bounds than this env's. Use its own env.")

        policy = {name: value for name, value in model.variables.items() if _is_of_the_policy(name)}
        critics = {name: value for name, value in ours.items() if not _is_of_the_policy(name)}
        fit = all(name in model.variables and model.variables[name].shape == it.shape for name, it in critics.items())
        critics = {name: model.variables[name] for name in critics} if fit else critics
        super().load(dataclasses.replace(model, variables={**policy, **critics}))
        if not fit:
            self.copy_to_targets()
            if mpi.world().rank == 0:
                logger.info(f"The model {model} has no critics that fit, so only its policy is loaded.")


def _is_of_the_policy(name: str) -> bool:
    """The observation filter's variables, whose names have no scope, count as the policy's."""
    return name.startswith("pi/") or "/" not in name


def squashed_log_prob(unsquashed: Tensor, noise: Tensor, logstd: Tensor) -> Tensor:
    """[N]: the log density of tanh(u), for u = mean + std * noise. The arguments are [N, A]."""
    gaussian = -0.5 * tf.square(noise) - logstd - 0.5 * math.log(2 * math.pi)
    log_slope = 2 * (math.log(2) - unsquashed - tf.nn.softplus(-2 * unsquashed))  # log(1 - tanh(u)^2)
    return tf.reduce_sum(gaussian - log_slope, 1)
