"""An actor-critic whose critic learns by Expected SARSA, with a fixed entropy bonus: a whole off-policy learner.

From this folder: python ../run.py --alg=expected_sarsa:ExpectedSarsa --env=Pendulum-v0 --num_timesteps=2e4
"""

from dataclasses import dataclass

from baselines_imit.common.models import Network
from baselines_imit.engine.off_policy import OffPolicyLearner
from baselines_imit.engine.off_policy_settings import OffPolicyActorCriticSettings
from baselines_imit.engine.settings import Schedule, setting, with_default
from baselines_imit.runtime.tf import tf

Base = OffPolicyActorCriticSettings


class ExpectedSarsa(OffPolicyLearner):
    @dataclass
    class Settings(Base):
        stochastic_actor = True
        critics = 1

        network: Network = with_default(Base, "network", "mlp(num_hidden=64, activation='relu')")
        actor_lr: Schedule = with_default(Base, "actor_lr", 1e-3)
        critic_lr: Schedule = with_default(Base, "critic_lr", 1e-3)
        next_actions: int = setting(2, "The draws that estimate the expectation over the next action.", at_least=1)
        ent_coef: float = setting(0.05, "The weight of the policy's entropy.", at_least=0)

    def objectives(self, batch):
        agent, settings = self.agent, self.settings
        stored = agent.encode(batch.acts)
        width = int(stored.shape[1])

        next_qs = []
        for _ in range(settings.next_actions):
            next_action, _ = agent.sample(batch.next_state, batch.normal(width))
            next_qs += agent.q(batch.next_state, next_action, target=True)
        target = tf.stop_gradient(batch.rewards + batch.discounts * tf.reduce_mean(next_qs, 0))
        (q,) = agent.q(batch.state, stored)
        critic_loss = tf.reduce_mean(tf.square(q - target))

        action, log_prob = agent.sample(batch.state, batch.normal(width))
        (q_of_action,) = agent.q(batch.state, action)
        actor_loss = tf.reduce_mean(settings.ent_coef * log_prob - q_of_action)

        return [
            self.objective("critic_loss", critic_loss, "q/", settings.critic_lr, metrics={"q_mean": q}),
            self.objective("actor_loss", actor_loss, "pi/", settings.actor_lr),
        ]
