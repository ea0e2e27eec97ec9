"""The vanilla policy gradient, with GAE: a whole on-policy learner.

From this folder: python ../run.py --alg=vpg:Vpg --env=CartPole-v1 --num_timesteps=1e5
"""

from dataclasses import dataclass

from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.engine.advantages import standardize
from baselines_imit.engine.collector import flatten
from baselines_imit.engine.minibatch import MinibatchDriver
from baselines_imit.engine.on_policy import OnPolicyLearner, OnPolicySettings
from baselines_imit.engine.settings import Schedule, setting, value_at
from baselines_imit.runtime import mpi
from baselines_imit.runtime.tf import tf


class Vpg(OnPolicyLearner):
    @dataclass
    class Settings(OnPolicySettings):
        nsteps: int = setting(1000, "Steps of each env in a batch.", at_least=1)
        lr: Schedule = setting(1e-2, "Adam's learning rate.", at_least=0)

        def batch_size(self, num_env):
            return self.nsteps * num_env

    def __init__(self, env, settings):
        super().__init__(env, settings)
        pi = self.agent.pi
        with self.agent.building("vpg"):
            actions = pi.pdtype.sample_placeholder([None])
            advantages = tf.placeholder(tf.float32, [None])
            targets = tf.placeholder(tf.float32, [None])

            policy_loss = -tf.reduce_mean(pi.pd.logp(actions) * advantages)
            value_loss = tf.reduce_mean(tf.square(pi.vf - targets))
            entropy = tf.reduce_mean(pi.pd.entropy())
            loss = policy_loss + value_loss - settings.ent_coef * entropy

            self.optimizers["vpg"] = adam = MpiAdam(self.agent.trainable())
            inputs = [pi.X, actions, advantages, targets]
            self.driver = MinibatchDriver("VPG", inputs, loss, adam, [value_loss, entropy])

    def update(self, batch, rewards, fraction_left):
        inputs, _, advantages, targets = self.estimate(batch, rewards)
        advantages = standardize(advantages, mpi.world())
        lr = value_at(self.settings.lr, fraction_left)
        value_loss, entropy = self.driver.step([inputs, flatten(batch.acts), advantages, targets], lr)
        return {"value_loss": value_loss, "entropy": entropy}
