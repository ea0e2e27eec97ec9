"""Deep Deterministic Policy Gradient (Lillicrap et al. 2016, arXiv:1509.02971), as in openai/baselines.

The actor mu is deterministic, and a prime marks a target copy. Each step lowers

    critic:  (Q(s, a) - y)^2 + critic_l2_reg * |hidden weights|^2 / 2,   y = r + gamma * Q'(s', mu'(s'))
    actor:   -Q(s, mu(s))

It explores with noise on its actions or on its weights (Plappert et al. 2018, arXiv:1706.01905). With Pop-Art (van
Hasselt et al. 2016, arXiv:1602.07714) the critic learns (Q - mean) / std, for running statistics of y.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, Mapping

import numpy as np

from baselines_imit.algorithms.ddpg_log import DdpgLog
from baselines_imit.common.models import Mlp, Network
from baselines_imit.common.mpi_running_mean_std import RunningMeanStd
from baselines_imit.common.tf_util import function
from baselines_imit.engine.action_noise import ParameterNoise, WithActionNoise
from baselines_imit.engine.collector import Batch
from baselines_imit.engine.gradient_steps import Objective, Result
from baselines_imit.engine.learner import Metrics
from baselines_imit.engine.off_policy import Minibatch, OffPolicyLearner
from baselines_imit.engine.off_policy_agent import ActorCritic, State
from baselines_imit.engine.off_policy_settings import OffPolicyActorCriticSettings
from baselines_imit.engine.presets import Preset, Situation, plain
from baselines_imit.engine.replay import Columns
from baselines_imit.engine.settings import LIMITS, Schedule, setting, with_default
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.policy import Policy
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["PRESETS", "Ddpg", "DdpgSettings", "parse_noise"]

Base = OffPolicyActorCriticSettings


def parse_noise(text: str) -> dict[str, float]:
    """From 'adaptive-param_0.2,ou_0.1' to the std of each kind. Of two kinds of action noise, the later one counts."""
    stds: dict[str, float] = {}
    for part in map(str.strip, text.split(",")):
        if part.lower() == "none":
            continue
        kind, _, number = part.partition("_")
        try:
            std = float(number)
        except ValueError:
            std = math.nan
        if kind not in ("normal", "ou", "adaptive-param") or not 0 <= std < math.inf:
            raise UserError(
                f"noise_type has the unknown part '{part}'. Give none, or some of normal_0.1, ou_0.2 and "
                "adaptive-param_0.2 with your own stds, separated by commas."
            )
        stds.pop({"normal": "ou", "ou": "normal"}.get(kind, kind), None)
        stds[kind] = std
    return stds


@dataclass
class DdpgSettings(Base):
    """The names and defaults are baselines'."""

    heading: ClassVar[str] = "DDPG"
    generates: ClassVar[bool] = False
    critics: ClassVar[int] = 1

    total_timesteps: int = setting(
        0, "Stop before each env has passed this many steps.", at_least=0, aliases=["num_timesteps"], main=True
    )
    max_iters: int = setting(0, "Stop after this many iterations.", at_least=0, aliases=["nb_epochs"])
    network: Network = with_default(Base, "network", "mlp")
    normalize_observations: bool = with_default(Base, "normalize_observations", True)
    bootstrap_timeouts: bool = with_default(Base, "bootstrap_timeouts", False)
    minibatch_size: int = with_default(Base, "minibatch_size", 64)
    learning_starts: int = with_default(Base, "learning_starts", 0)
    actor_lr: Schedule = with_default(Base, "actor_lr", 1e-4)
    critic_lr: Schedule = with_default(Base, "critic_lr", 1e-3)
    tau: float = with_default(Base, "tau", 0.01)
    train_freq: int = setting(100, "Steps of each env in a cycle.", at_least=1, aliases=["nb_rollout_steps"], main=True)
    gradient_steps: int | None = setting(
        50, "Gradient steps in a cycle. None: one for each env step.", at_least=0, aliases=["nb_train_steps"], main=True
    )
    timesteps_per_batch: int | None = setting(  # type: ignore[assignment]
        None, "Env steps of a rank in an iteration. None: those of nb_epoch_cycles cycles.", at_least=1
    )

    nb_epoch_cycles: int = setting(20, "Cycles in an iteration, which baselines calls an epoch.", at_least=1)
    noise_type: str | None = setting(
        "adaptive-param_0.2", "none, or some of normal_STD, ou_STD and adaptive-param_STD, with commas.", main=True
    )
    param_noise_adaption_interval: int = setting(50, "Gradient steps for each adaptation of its std.", at_least=1)
    critic_l2_reg: float = setting(1e-2, "The weight decay of the critic's hidden layers.", at_least=0)
    normalize_returns: bool = setting(False, "With popart: let the critic learn normalised values.")
    popart: bool = setting(False, "With normalize_returns: follow the targets' scale, preserving the outputs.")
    nb_eval_steps: int = setting(100, "Steps of eval_env for each cycle.", at_least=1)
    render_eval: bool = setting(False, "Accepted for baselines' scripts.")
    reward_scale: float = field(default=1.0, repr=False)  # for learn(); the flag of this name scales the env's rewards

    def __post_init__(self) -> None:
        super().__post_init__()
        network = self.network.function
        if "adaptive-param" in self.noises and (not isinstance(network, Mlp) or callable(network.activation)):
            raise UserError(
                f"Parameter noise needs an mlp with a named activation, not {self.network}. Give noise_type=ou_0.2."
            )

    @property
    def noises(self) -> dict[str, float]:
        return parse_noise(self.noise_type or "none")

    @property
    def uses_popart(self) -> bool:
        return self.normalize_returns and self.popart

    def budget_spent(self, iterations: int, steps: int, num_env: int) -> int:
        return iterations * self.batch_size(num_env) // num_env

    def batch_size(self, num_env: int) -> int:
        if self.timesteps_per_batch is None:
            return self.nb_epoch_cycles * self.train_freq * num_env
        return super().batch_size(num_env)

    def check_budget(self, num_env: int) -> None:
        steps = self.batch_size(num_env) // num_env
        if 0 < self.total_timesteps < steps:
            raise UserError(
                f"A budget of {self.total_timesteps:,} steps is less than one iteration ({steps:,} steps of each env), "
                "so nothing would be trained. Raise num_timesteps, or lower nb_epoch_cycles."
            )

    def without_effect(self, action_space: Space) -> dict[str, str]:
        reasons = super().without_effect(action_space)
        reasons["render_eval"] = "evaluations are not shown; use the command evaluate with --render"
        if not self.uses_popart:
            reasons.update(dict.fromkeys(["normalize_returns", "popart"], "normalize_returns and popart go together"))
        if "adaptive-param" not in self.noises:
            reasons["param_noise_adaption_interval"] = "noise_type has no parameter noise"
        if self.timesteps_per_batch is not None:
            reasons["nb_epoch_cycles"] = "timesteps_per_batch gives the length of an iteration"
        if self.eval_env is None or self.eval_interval:
            reasons["nb_eval_steps"] = "it is for an eval_env that is given to learn(), without eval_interval"
        return reasons


class DdpgAgent(ActorCritic):
    def build(self, state: State, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with tf.variable_scope("ret_rms"):
            self.ret_rms = RunningMeanStd() if self.settings.uses_popart else None
        return super().build(state, actions)

    def q(self, state: State, action: Tensor, target: bool = False) -> list[Tensor]:
        (value,) = super().q(state, action, target)
        return [value if self.ret_rms is None else self.ret_rms.mean + self.ret_rms.std * value]

    def pop_art(self, y: np.ndarray) -> None:
        """Adds y [N] to the statistics, and rescales the last layers so that Q and Q' stay what they were."""
        assert self.ret_rms is not None
        old_mean, old_std, _ = self.ret_rms.read()
        self.ret_rms.update(y)
        mean, std, _ = self.ret_rms.read()
        values = self.variables.read()
        for layer in ("q/0/out", "target/q/0/out"):
            values[f"{layer}/w"] = values[f"{layer}/w"] * old_std / std
            values[f"{layer}/b"] = (values[f"{layer}/b"] * old_std + old_mean - mean) / std
        self.variables.write(values)


class Ddpg(OffPolicyLearner):
    Settings: ClassVar[Any] = DdpgSettings
    agent_class: ClassVar[Any] = DdpgAgent
    episodes_in_means = 100

    def __init__(self, env: Env, settings: DdpgSettings) -> None:
        super().__init__(env, settings)
        std = settings.noises.get("adaptive-param")
        self.param_noise = None if std is None else ParameterNoise(std, self.agent.streams.own("parameter noise"))
        self.progress = DdpgLog(self)
        self.own_parts.add(progress=self.progress)
        if self.param_noise is not None:
            self.own_parts.add(param_noise=self.param_noise)

    def objectives(self, batch: Minibatch) -> list[Objective]:
        agent, settings = self.agent, self.settings
        (next_q,) = agent.q(batch.next_state, agent.act(batch.next_state, target=True), target=True)
        y = tf.stop_gradient(batch.rewards + batch.discounts * next_q)
        (q,) = agent.q(batch.state, agent.encode(batch.acts))
        error = q - y if agent.ret_rms is None else (q - y) / agent.ret_rms.std
        hidden = [it for it in agent.trainable("q/") if it.op.name.endswith("/w") and "/out/" not in it.op.name]
        decay = settings.critic_l2_reg * sum(map(tf.nn.l2_loss, hidden))
        critic_loss = tf.reduce_mean(batch.weights * tf.square(error)) + decay

        actor_loss = -tf.reduce_mean(agent.q(batch.state, agent.act(batch.state))[0])

        self._y = function(list(batch.placeholders.values()), y)
        return [
            self.objective("train/loss_critic", critic_loss, "q/", settings.critic_lr),
            self.objective("train/loss_actor", actor_loss, "pi/", settings.actor_lr),
        ]

    def exploring(self, actor: Policy) -> Policy:
        noises = self.settings.noises
        if self.param_noise is not None:
            actor = self.param_noise.applied_to(actor, anew=self.agent.venv.num_envs > 1)
        return WithActionNoise(actor, noises.get("ou", noises.get("normal", 0.0)), correlated="ou" in noises)

    def rewards(self, drawn: Columns) -> np.ndarray:
        return self.settings.reward_scale * super().rewards(drawn)

    def cycle(self, steps: int, fraction_left: float) -> tuple[Batch, list[Metrics]]:
        batch, results = super().cycle(steps, fraction_left)
        self.progress.note(batch)
        if self.param_noise is not None and results:
            settings = self.settings
            gradient_steps = settings.gradient_steps_after(steps, self.agent.venv.num_envs)
            for _ in range(0, gradient_steps, settings.param_noise_adaption_interval):
                distance = self.param_noise.adapt(self.agent.actor(), self.draw(1)["obs"])
                results.append({"train/param_noise_distance": distance})
        return batch, results

    def descend(self, drawn: Columns, fraction_left: float) -> Result:
        """Pop-Art comes before each gradient step, so with it they are taken one at a time."""
        if not self.settings.uses_popart:
            return super().descend(drawn, fraction_left)
        size, results = self.settings.minibatch_size, []
        for start in range(0, len(drawn["obs"]), size):
            minibatch = {name: column[start : start + size] for name, column in drawn.items()}
            prepared = self.prepare(minibatch)
            self.agent.pop_art(self._y(*[prepared[name] for name in self.minibatch.placeholders]))
            results.append(super().descend(minibatch, fraction_left).metrics)
        return Result({name: float(np.mean([it[name] for it in results])) for name in results[0]}, np.zeros(0))

    # The rest is as in baselines: a budget for each env that is rounded down, and its log.

    @classmethod
    def settings_from(cls, kwargs: Mapping[str, Any]) -> Any:
        """None stands for a limit that is not given, and with none there are 500 epochs."""
        values = cls.Settings.canonical(kwargs)
        limits = {name: values.pop(name) for name in LIMITS if name in values}
        limits = {name: limit for name, limit in limits.items() if limit is not None}
        return super().settings_from({**values, **(limits or {"max_iters": 500})})

    @property
    def planned_iterations(self) -> int | None:
        if self.settings.max_episodes:
            return None
        return self.settings.max_iters or self.settings.total_timesteps * self.agent.venv.num_envs // self.n_batch

    @property
    def fraction_left(self) -> float:
        planned = self.planned_iterations
        if planned is None:
            return super().fraction_left
        return 1 - self.iteration / planned if self.iteration < planned else 0.0

    def run_iteration(self) -> Metrics:
        metrics = super().run_iteration()
        return {**metrics, **self.progress.over_ranks()}

    def evaluation_metrics(self, new_steps: int) -> Metrics:
        cycles = math.ceil(self.n_batch / self.agent.venv.num_envs / self.settings.train_freq)
        metrics = self.validation.columns(cycles * self.settings.nb_eval_steps)
        names = ("eval/return", "eval/return_history") if metrics else ()
        return {**metrics, **{name: metrics["eval_eprewmean"] for name in names}}

    def columns(self, losses: Metrics, new_episodes: int) -> Metrics:
        return {**super().columns(losses, new_episodes), **self.progress.totals()}


# Presets. The first is the default.


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's: the networks and steps of the other off-policy learners, and Gaussian action noise."""
    budget = 50_000 if situation.env_type == "classic_control" else 1_000_000
    return {
        **DdpgSettings.tuned(situation),
        "total_timesteps": math.ceil(budget / (situation.ranks * situation.num_env)),
        "save_interval": 10,
        "noise_type": "normal_0.1",
        "learning_starts": 1000,
        "bootstrap_timeouts": True,
        "normalize_observations": False,
        "critic_l2_reg": 0.0,
    }


def lillicrap_2016(situation: Situation) -> dict[str, Any]:
    """The paper's, but for its batch normalisation, and with the action entering the critic's first layer."""
    return {
        **plain(situation),
        "network": "mlp(num_hidden=[400, 300], activation='relu')",
        "normalize_env_ret": False,
        "noise_type": "ou_0.2",
        "tau": 0.001,
        "gradient_steps": None,
        "save_interval": 10,
    }


PRESETS: dict[str, Preset] = {"baselines": plain, "tuned": tuned, "lillicrap-2016": lillicrap_2016}
Ddpg.presets = PRESETS
