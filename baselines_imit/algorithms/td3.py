"""Twin Delayed DDPG (Fujimoto, van Hoof and Meger 2018, arXiv:1802.09477).

The actor mu is deterministic, and a prime marks a target copy. Actions are scaled to [-1, 1]. Each step lowers

    critics:  (Q_i(s, a) - y)^2,   y = r + gamma * min_i Q'_i(s', a'),   a' = clip(mu'(s') + clipped noise, -1, 1)

and one step in `policy_delay` also raises Q_1(s, mu(s)), and moves the targets.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

from baselines_imit.common.models import mlp
from baselines_imit.engine.action_noise import WithActionNoise
from baselines_imit.engine.gradient_steps import Objective
from baselines_imit.engine.off_policy import Minibatch, OffPolicyLearner
from baselines_imit.engine.off_policy_settings import OffPolicyActorCriticSettings, shared_among_ranks
from baselines_imit.engine.presets import Preset, Situation
from baselines_imit.engine.settings import setting
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.policy import Policy
from baselines_imit.runtime.tf import tf

__all__ = ["PRESETS", "Td3", "Td3Settings"]


@dataclass
class Td3Settings(OffPolicyActorCriticSettings):
    heading: ClassVar[str] = "TD3"

    action_noise: float = setting(0.1, "The std of exploration, for actions scaled to [-1, 1].", at_least=0, main=True)
    target_policy_noise: float = setting(0.2, "The std of the noise on the target's action.", at_least=0)
    target_noise_clip: float = setting(0.5, "That noise is clipped to this.", at_least=0)
    policy_delay: int = setting(2, "The actor and the targets move in one gradient step of this many.", at_least=1)

    def without_effect(self, action_space: Space) -> dict[str, str]:
        reasons = super().without_effect(action_space)
        if self.target_policy_noise == 0:
            reasons["target_noise_clip"] = "target_policy_noise is 0"
        return reasons


class Td3(OffPolicyLearner):
    Settings: ClassVar[Any] = Td3Settings

    def exploring(self, actor: Policy) -> Policy:
        return WithActionNoise(actor, self.settings.action_noise)

    def objectives(self, batch: Minibatch) -> list[Objective]:
        agent, settings = self.agent, self.settings
        stored = agent.encode(batch.acts)

        noise = settings.target_policy_noise * batch.normal(int(stored.shape[1]))
        noise = tf.clip_by_value(noise, -settings.target_noise_clip, settings.target_noise_clip)
        next_action = tf.clip_by_value(agent.act(batch.next_state, target=True) + noise, -1, 1)
        next_q = tf.minimum(*agent.q(batch.next_state, next_action, target=True))
        y = tf.stop_gradient(batch.rewards + batch.discounts * next_q)
        qs = agent.q(batch.state, stored)
        critic_loss = sum(tf.reduce_mean(batch.weights * tf.square(q - y)) for q in qs)

        actor_loss = -tf.reduce_mean(agent.q(batch.state, agent.act(batch.state))[0])

        critics = self.objective(
            "critic_loss",
            critic_loss,
            "q/",
            settings.critic_lr,
            target_every=settings.policy_delay,
            metrics={"q_mean": qs[0]},
        )
        delayed = {"every": settings.policy_delay, "target_every": settings.policy_delay}
        return [critics, self.objective("actor_loss", actor_loss, "pi/", settings.actor_lr, **delayed)]


# Presets. The first is the default.


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's."""
    return Td3Settings.tuned_alone(situation)


def fujimoto_2018(situation: Situation) -> dict[str, Any]:
    """The paper's. It takes its gradient steps after each episode, and this after every 50 env steps."""
    return {
        "total_timesteps": 1_000_000,
        "save_interval": 10,
        "network": mlp(num_hidden=[400, 300], activation="relu", init="glorot"),
        "normalize_env_obs": False,
        "normalize_env_ret": False,
        "actor_lr": 1e-3,
        "critic_lr": 1e-3,
        "learning_starts": 10_000 if situation.task in ("HalfCheetah", "Ant") else 1000,
        **shared_among_ranks(situation, minibatch_size=100),
    }


PRESETS: dict[str, Preset] = {"tuned": tuned, "fujimoto-2018": fujimoto_2018}
Td3.presets = PRESETS
