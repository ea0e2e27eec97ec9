"""Soft Actor-Critic, with a learned temperature alpha (Haarnoja et al. 2018, arXiv:1812.05905).

With a' drawn from the policy at s', a drawn anew at s, and Q' the critics' target copies, each step lowers

    critics:      (Q_i(s, stored action) - y)^2 / 2,   y = r + gamma * (min_i Q'_i(s', a') - alpha * log pi(a'|s'))
    actor:        alpha * log pi(a|s) - min_i Q_i(s, a)
    temperature:  log alpha * (-log pi(a|s) - target_entropy)

For Discrete actions, each Q and log pi of a drawn action is replaced by its expectation over the policy.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from baselines_imit.common.models import mlp
from baselines_imit.engine.gradient_steps import Objective
from baselines_imit.engine.off_policy import Minibatch, OffPolicyLearner
from baselines_imit.engine.off_policy_agent import ActorCritic, State
from baselines_imit.engine.off_policy_settings import OffPolicyActorCriticSettings, shared_among_ranks
from baselines_imit.engine.presets import Preset, Situation
from baselines_imit.engine.settings import Schedule, setting
from baselines_imit.runtime import spaces
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["PRESETS", "Sac", "SacSettings"]


@dataclass
class SacSettings(OffPolicyActorCriticSettings):
    heading: ClassVar[str] = "SAC"
    stochastic_actor: ClassVar[bool] = True

    ent_coef: float = setting(1.0, "The temperature alpha at the start.", above=0, main=True)
    ent_coef_lr: Schedule = setting(3e-4, "The learning rate of log alpha; 0 keeps it fixed.", at_least=0)
    target_entropy: float | None = setting(
        None,
        "The entropy that alpha steers to, of actions scaled to [-1, 1]. None: minus the number of entries of a Box "
        "action, or 0.3 log n for n Discrete actions.",
    )

    @classmethod
    def tuned(cls, situation: Situation) -> dict[str, Any]:
        return {**super().tuned(situation), "ent_coef": 0.1, "ent_coef_lr": 1e-3}

    def without_effect(self, action_space: Space) -> dict[str, str]:
        reasons = super().without_effect(action_space)
        if self.ent_coef_lr == 0:
            reasons["target_entropy"] = "ent_coef_lr is 0"
        return reasons


class SacAgent(ActorCritic):
    def build(self, state: State, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # The variable is the distance from the start, so that ent_coef counts for a model that is loaded too.
        with self.scope():
            moved = tf.get_variable("alpha/moved", [], initializer=tf.zeros_initializer())
        self.log_alpha = math.log(self.settings.ent_coef) + moved
        return super().build(state, actions)


class Sac(OffPolicyLearner):
    Settings: ClassVar[Any] = SacSettings
    agent_class: ClassVar[Any] = SacAgent

    def objectives(self, batch: Minibatch) -> list[Objective]:
        agent, settings = self.agent, self.settings
        alpha = tf.exp(agent.log_alpha)
        stored = agent.encode(batch.acts)
        width = int(stored.shape[1])

        next_action, next_log_prob = agent.sample(batch.next_state, batch.normal(width))
        next_q = tf.minimum(*agent.q(batch.next_state, next_action, target=True))
        y = tf.stop_gradient(batch.rewards + batch.discounts * (next_q - alpha * next_log_prob))
        qs = agent.q(batch.state, stored)
        critic_loss = sum(tf.reduce_mean(batch.weights * tf.square(q - y)) / 2 for q in qs)

        action, log_prob = agent.sample(batch.state, batch.normal(width))
        actor_loss = tf.reduce_mean(alpha * log_prob - tf.minimum(*agent.q(batch.state, action)))

        excess_entropy = -log_prob - self.target_entropy() * (1 - batch.state.absorbing)
        alpha_loss = agent.log_alpha * tf.reduce_mean(excess_entropy)

        return [
            self.objective("critic_loss", critic_loss, "q/", settings.critic_lr, metrics={"q_mean": qs[0]}),
            self.objective("actor_loss", actor_loss, "pi/", settings.actor_lr, metrics={"entropy": -log_prob}),
            self.objective("ent_coef_loss", alpha_loss, "alpha/", settings.ent_coef_lr, metrics={"ent_coef": alpha}),
        ]

    def target_entropy(self) -> float:
        space = self.agent.venv.action_space
        if self.settings.target_entropy is not None:
            return self.settings.target_entropy
        return 0.3 * math.log(space.n) if spaces.is_discrete(space) else -float(space.shape[0])


# Presets. The first is the default.


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's."""
    return SacSettings.tuned_alone(situation)


def haarnoja_2018(situation: Situation) -> dict[str, Any]:
    """The paper's, with a gradient step after every env step."""
    return {
        "total_timesteps": 1_000_000,
        "save_interval": 10,
        "network": mlp(num_hidden=256, activation="relu", init="glorot"),
        "normalize_env_obs": False,
        "normalize_env_ret": False,
        **shared_among_ranks(situation, minibatch_size=256, period=1),
    }


PRESETS: dict[str, Preset] = {"tuned": tuned, "haarnoja-2018": haarnoja_2018}
Sac.presets = PRESETS
