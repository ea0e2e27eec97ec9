"""Deep Q-learning (Mnih et al. 2015, doi:10.1038/nature14236), as baselines' deepq. Each step lowers

    w * huber(Q(s, a) - y),   y = r + gamma * Q'(s', a')

where Q' is a copy of Q that is renewed now and then. Four later ideas are settings:

    double_q (arXiv:1509.06461):            a' = argmax Q(s', .), and not argmax Q'(s', .)
    dueling (arXiv:1511.06581):             Q(s, a) = V(s) + A(s, a) - mean A(s, .)
    prioritized_replay (arXiv:1511.05952):  steps are drawn by their last error, with importance weights w
    param_noise (arXiv:1706.01905):         noise in the weights explores, in place of random actions
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np

from baselines_imit import logger
from baselines_imit.common.models import mlp
from baselines_imit.common.schedules import LinearSchedule
from baselines_imit.common.tf_util import huber_loss
from baselines_imit.engine.collector import Batch
from baselines_imit.engine.gradient_steps import Objective, Result
from baselines_imit.engine.learner import Metrics
from baselines_imit.engine.off_policy import Minibatch, OffPolicyLearner
from baselines_imit.engine.off_policy_settings import OffPolicySettings
from baselines_imit.engine.parts import Attribute
from baselines_imit.engine.presets import Preset, Situation, plain
from baselines_imit.engine.q_agent import EpsilonGreedy, NoisyWeights, QAgent, with_random_actions
from baselines_imit.engine.replay import Columns, PrioritizedReplay, Replay
from baselines_imit.engine.settings import Schedule, setting, with_default
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.policy import Policy
from baselines_imit.runtime.tf import Tensor, tf
from baselines_imit.storage.files import PathLike, user_path

__all__ = ["PRESETS", "Deepq", "DeepqSettings", "td_errors"]

S = TypeVar("S", bound="DeepqSettings")


@dataclass
class DeepqSettings(OffPolicySettings):
    heading: ClassVar[str] = "Deep Q-learning"

    gamma: float = with_default(OffPolicySettings, "gamma", 1.0)
    bootstrap_timeouts: bool = with_default(OffPolicySettings, "bootstrap_timeouts", False)
    buffer_size: int = with_default(OffPolicySettings, "buffer_size", 50_000)
    minibatch_size: int = with_default(OffPolicySettings, "minibatch_size", 32)
    train_freq: int = with_default(OffPolicySettings, "train_freq", 1)
    gradient_steps: int | None = with_default(OffPolicySettings, "gradient_steps", 1)
    timesteps_per_batch: int = with_default(OffPolicySettings, "timesteps_per_batch", 100)

    lr: Schedule = setting(5e-4, "Adam's learning rate.", at_least=0, aliases=["learning_rate"], main=True)
    huber_delta: float = setting(1.0, "The loss is quadratic in errors up to this, and linear beyond.", above=0)
    grad_norm_clipping: float | None = setting(10.0, "Clip each variable's gradient to this norm.", above=0)
    target_network_update_freq: int = setting(500, "Env steps between two renewals of Q'.", at_least=1, main=True)
    double_q: bool = setting(True, "Q chooses the next action, and Q' only values it.")
    hiddens: list = setting([256], "The widths of the ReLU layers between the network and each output.")
    dueling: bool = setting(True, "Q is the sum of a state's value and an action's advantage, with layers for each.")
    layer_norm: bool = setting(False, "Normalise the layers of `hiddens`.")

    exploration_fraction: float = setting(
        0.1, "Epsilon falls from 1 over this share of the run.", at_least=0, main=True
    )
    exploration_final_eps: float = setting(0.02, "The last epsilon.", at_least=0, at_most=1, main=True)
    param_noise: bool = setting(False, "Explore by noise in the weights, as much as epsilon would.")

    prioritized_replay: bool = setting(False, "Draw steps by their last error.", main=True)
    prioritized_replay_alpha: float = setting(0.6, "A step's chance is its priority to this power.", at_least=0)
    prioritized_replay_beta0: float = setting(0.4, "The importance weights' first exponent.", at_least=0, at_most=1)
    prioritized_replay_beta_iters: int | None = setting(
        None, "That exponent rises to 1 over this many env steps. None: the whole run.", at_least=1
    )
    prioritized_replay_eps: float = setting(1e-6, "A priority is the absolute error plus this.", above=0)

    print_freq: int | None = setting(
        100, "Log a row only after this many episodes. 0: at every log_interval. None: never.", at_least=0
    )
    checkpoint_freq: int | None = setting(
        10_000,
        "Every this many steps, keep the weights if the last 100 episodes are the best so far, and end the run with "
        "those. None: end it with the last weights.",
        at_least=1,
    )
    checkpoint_path: str | None = field(default=None, repr=False)  # a folder, in which the kept weights are `model`
    callback_each_step: bool = field(default=False, repr=False)  # for a function, as in baselines' `learn`

    def __post_init__(self) -> None:
        super().__post_init__()
        self.hiddens = [int(width) for width in mlp(num_hidden=list(self.hiddens)).function.sizes]  # type: ignore[attr-defined]

    def head(self) -> dict[str, Any]:
        return {"hiddens": str(self.hiddens), "dueling": self.dueling, "layer_norm": self.layer_norm}

    def without_effect(self, action_space: Space) -> dict[str, str]:
        reasons = super().without_effect(action_space)
        if not self.prioritized_replay:
            names = [name for name in self.declared() if name.startswith("prioritized_replay_")]
            reasons.update(dict.fromkeys(names, "prioritized_replay is off"))
        if not self.hiddens:
            reasons["layer_norm"] = "hiddens is empty; for the network's own, give --network='mlp(layer_norm=True)'"
        return reasons

    def with_inputs(self: S, env: Env) -> S:
        if not spaces.is_discrete(env.action_space):
            raise UserError(f"deepq needs Discrete actions, not {env.action_space}. Use sac or ppo2.")
        return super().with_inputs(env)


def td_errors(
    q: Tensor, actions: Tensor, rewards: Tensor, discounts: Tensor, next_q: Tensor, choosing_q: Tensor
) -> Tensor:
    """Q(s, a) - y, [N]. `q` is Q(s, .) and `next_q` is Q'(s', .), each [N, actions]. a' is `choosing_q`'s argmax."""

    def of(values: Tensor, chosen: Tensor) -> Tensor:
        return tf.reduce_sum(values * tf.one_hot(chosen, int(q.shape[1])), 1)

    y = rewards + discounts * of(next_q, tf.argmax(choosing_q, 1))
    return of(q, actions) - tf.stop_gradient(y)


class Deepq(OffPolicyLearner):
    """The model is also baselines' act function."""

    Settings: ClassVar[Any] = DeepqSettings
    agent_class: ClassVar[Any] = QAgent
    episodes_in_means = 100

    def __init__(self, env: Env, settings: DeepqSettings) -> None:
        super().__init__(env, settings)
        self.epsilon = 0.0  # of the latest rollout
        self.best: dict[str, Any] = {}  # the mean return, and the agent's state
        self.noisy_weights = NoisyWeights(self.agent)
        self.shared_parts.add(epsilon=Attribute(self, "epsilon"), best=Attribute(self, "best"))
        self.own_parts.add(noisy_weights=self.noisy_weights)

    def objectives(self, batch: Minibatch) -> list[Objective]:
        agent, settings = self.agent, self.settings
        q = agent.q(batch.state)
        next_q = agent.q(batch.next_state, target=True)
        choosing_q = agent.q(batch.next_state) if settings.double_q else next_q
        errors = td_errors(q, batch.acts, batch.rewards, batch.discounts, next_q, choosing_q)
        if settings.prioritized_replay:
            batch.errors = errors

        envs = agent.venv.num_envs
        steps_in_a_cycle = settings.train_freq * envs * mpi.world().size
        updates_per_step = settings.gradient_steps_after(settings.train_freq, envs) / steps_in_a_cycle
        objective = Objective(
            "td_loss",
            tf.reduce_mean(batch.weights * huber_loss(errors, settings.huber_delta)),
            [*agent.trainable("pi/"), *agent.trainable("vf/")],
            settings.lr,
            target=[*agent.target_of("pi/"), *agent.target_of("vf/")],
            tau=1.0,
            target_every=max(1, round(settings.target_network_update_freq * updates_per_step)),
            clip_norm=settings.grad_norm_clipping,
            metrics={"q_mean": tf.reduce_max(q, 1)},
        )
        return [objective]

    @property
    def progress(self) -> float:
        """The share of the run that is over, which rises within an iteration too if the run's steps are known."""
        steps = self.settings.total_timesteps or self.settings.max_iters * (self.steps_per_iteration or 0)
        return self.env_steps / steps if steps else 1 - self.fraction_left

    # Exploration.

    def explorer(self) -> Policy:
        settings = self.settings
        schedule = LinearSchedule(settings.exploration_fraction or 1e-12, settings.exploration_final_eps)
        self.epsilon = schedule.value(self.progress)
        return self.noisy_weights.policy() if settings.param_noise else EpsilonGreedy(self.agent.actor(), self.epsilon)

    def store(self, batch: Batch) -> None:
        super().store(batch)
        if self.settings.param_noise:
            greedy_chance = 1 - self.epsilon + self.epsilon / int(self.agent.venv.action_space.n)
            self.noisy_weights.adapt(batch, wanted_kl=-math.log(greedy_chance))

    # Prioritised replay.

    def make_replay(self) -> Replay:
        if not self.settings.prioritized_replay:
            return super().make_replay()
        return PrioritizedReplay(self.settings.buffer_size, self.settings.prioritized_replay_alpha)

    def draw(self, batches: int) -> Columns:
        if isinstance(self.replay, PrioritizedReplay):
            steps = self.settings.prioritized_replay_beta_iters
            schedule = LinearSchedule(1, final_p=1.0, initial_p=self.settings.prioritized_replay_beta0)
            self.replay.beta = schedule.value(self.env_steps / steps if steps else self.progress)
        return super().draw(batches)

    def descend(self, drawn: Columns, fraction_left: float) -> Result:
        result = super().descend(drawn, fraction_left)
        if isinstance(self.replay, PrioritizedReplay):
            self.replay.update_priorities(drawn["rows"], np.abs(result.errors) + self.settings.prioritized_replay_eps)
        return result

    # The rest is as in baselines: the best weights, the metrics and the act function.

    def count(self) -> int:
        before, new_episodes = self.counted_steps, super().count()
        settings, mean_return = self.settings, self.episode_means()[0]
        is_due = _passes_a_multiple(settings.checkpoint_freq, before, self.counted_steps)
        is_ready = self.counted_steps > settings.learning_starts and self.num_episodes >= self.episodes_in_means
        if is_due and is_ready and mean_return > self.best.get("return", -math.inf):
            self.best = {"return": mean_return, "agent": self.agent.state()}
            if settings.checkpoint_path is not None and mpi.world().rank == 0:
                self.save(user_path(settings.checkpoint_path) / "model")
        return new_episodes

    def finish(self) -> None:
        if self.best:
            self.agent.restore(self.best["agent"])
            if mpi.world().rank == 0:
                logger.info(f"The model has the weights from when the mean return was best: {self.best['return']:.1f}.")

    def columns(self, losses: Metrics, new_episodes: int) -> Metrics:
        return {
            **super().columns(losses, new_episodes),
            "steps": self.num_timesteps,
            "episodes": self.num_episodes + 1,  # with the running one
            "mean 100 episode reward": round(self.episode_means()[0], 1),
            "% time spent exploring": int(100 * self.epsilon),
        }

    def log(self, row: Metrics) -> None:
        frequency, episodes = self.settings.print_freq, row["episodes"]
        is_due = frequency == 0 or _passes_a_multiple(frequency, episodes - row["EpThisIter"], episodes)
        if is_due or "eval_eprewmean" in row or (frequency and self.fraction_left == 0):
            super().log(row)

    def step(self, observation: Any, stochastic: bool = True, **keywords: Any) -> tuple[Any, Any, Any, Any]:
        """(actions, the largest Q, None, None). A `stochastic` action is random with the latest epsilon."""
        actions, values, _, _ = super().step(observation, stochastic=False)
        epsilon = self.epsilon if stochastic and not keywords.get("deterministic") else 0
        return with_random_actions(actions, self.agent.venv.action_space, epsilon, self.predict_rng), values, None, None

    def __call__(self, observation: Any, stochastic: bool = True, update_eps: float = -1) -> np.ndarray:
        """The actions for a batch of observations. An `update_eps` of 0 or more replaces epsilon."""
        self.epsilon = update_eps if update_eps >= 0 else self.epsilon
        return self.step(observation, stochastic)[0]

    def save_act(self, path: PathLike | None = None) -> None:
        """Writes the model file, which `deepq.load_act` reads; by default as model.pkl in the logger's folder."""
        self.save(Path(logger.get_dir() or "", "model.pkl") if path is None else path)


def _passes_a_multiple(period: int | None, before: float, after: float) -> bool:
    return period is not None and period > 0 and after // period > before // period


# Presets. The first is the default.


def atari() -> dict[str, Any]:
    return {
        "network": "conv_only",
        "lr": 1e-4,
        "buffer_size": 10_000,
        "exploration_fraction": 0.1,
        "exploration_final_eps": 0.01,
        "train_freq": 4,
        "learning_starts": 10_000,
        "target_network_update_freq": 1000,
        "gamma": 0.99,
        "prioritized_replay": True,
        "prioritized_replay_alpha": 0.6,
        "checkpoint_freq": 10_000,
        "dueling": True,
    }


def baselines(situation: Situation) -> dict[str, Any]:
    """openai/baselines' settings, on one env."""
    for_env = situation.by_env_type(atari=atari, retro=atari) if situation.has_images else {}
    return {**plain(situation), "network": "mlp", "timesteps_per_batch": 1000, "save_interval": 10, **for_env}


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's: small networks, long runs of gradient steps, which are compiled, and the last weights."""
    shared = {"print_freq": 0, "checkpoint_freq": None, "bootstrap_timeouts": True}
    if situation.has_images:
        return {**baselines(situation), **shared}
    train_freq = math.ceil(250 / (situation.ranks * situation.num_env))
    return {
        **shared,
        "total_timesteps": 100_000,
        "save_interval": 10,
        "network": mlp(num_hidden=64, activation="relu"),
        "hiddens": [],
        "normalize_env_obs": situation.env_type in ("classic_control", "box2d"),
        "normalize_env_ret": True,
        "huber_delta": 100.0,  # or the loss treats the rare, large errors at terminations as outliers
        "prioritized_replay": True,
        "gamma": 0.99,
        "lr": "lambda f: 2e-3 * f",
        "buffer_size": situation.share(100_000, at_least=1),
        "minibatch_size": situation.share(64, at_least=16),
        "train_freq": train_freq,
        "gradient_steps": 200,
        "timesteps_per_batch": 4 * train_freq * situation.num_env,
        "target_network_update_freq": 125,
        "exploration_fraction": 0.2,
        "exploration_final_eps": 0.05,
    }


PRESETS: dict[str, Preset] = {"tuned": tuned, "baselines": baselines}
Deepq.presets = PRESETS
