"""baselines' DDPG agent, for a script's own networks and loop. algorithms/ddpg.py has the equations.

It builds in the default graph. The attributes have baselines' names, since forks override its `setup_` methods.
"""

from __future__ import annotations

import copy
from typing import Any, Sequence

import numpy as np

from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.common.mpi_running_mean_std import RunningMeanStd
from baselines_imit.common.tf_util import adjust_shape, flatgrad
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tf import Session, Tensor, tf

__all__ = [
    "DDPG",
    "denormalize",
    "get_perturbed_actor_updates",
    "get_target_updates",
    "normalize",
    "reduce_std",
    "reduce_var",
]


def normalize(x: Tensor, stats: Any) -> Tensor:
    return x if stats is None else (x - stats.mean) / stats.std


def denormalize(x: Tensor, stats: Any) -> Tensor:
    return x if stats is None else stats.mean + stats.std * x


def reduce_var(x: Tensor, axis: Any = None, keepdims: bool = False) -> Tensor:
    return tf.math.reduce_variance(x, axis, keepdims)


def reduce_std(x: Tensor, axis: Any = None, keepdims: bool = False) -> Tensor:
    return tf.math.reduce_std(x, axis, keepdims)


def _pairs(sources: Sequence[Tensor], copies: Sequence[Tensor]) -> list[tuple[Tensor, Tensor]]:
    if len(sources) != len(copies):
        raise UserError(
            f"A network has {len(sources)} variables and its copy {len(copies)}. It must build all of them in the "
            "scope of its `name`, and no other scope may start with that name."
        )
    return list(zip(sources, copies))


def get_target_updates(vars: Sequence[Tensor], target_vars: Sequence[Tensor], tau: float) -> tuple[Any, Any]:
    """Two operations: one copies the variables to the targets, and one moves the targets `tau` of the way."""
    pairs = _pairs(vars, target_vars)
    copies = [tf.assign(target, source) for source, target in pairs]
    moves = [tf.assign(target, (1 - tau) * target + tau * source) for source, target in pairs]
    return tf.group(*copies), tf.group(*moves)


def get_perturbed_actor_updates(actor: Any, perturbed_actor: Any, param_noise_stddev: Tensor) -> Any:
    """An operation that copies the actor, and adds fresh Gaussian noise to its `perturbable_vars`."""
    noisy = {variable.name for variable in actor.perturbable_vars}
    updates = []
    for source, perturbed in _pairs(actor.vars, perturbed_actor.vars):
        noise = tf.random_normal(tf.shape(source), stddev=param_noise_stddev) if source.name in noisy else 0
        updates.append(tf.assign(perturbed, source + noise))
    return tf.group(*updates)


def _renamed(network: Any, name: str) -> Any:
    """The same network, which will have variables of its own."""
    other = copy.copy(network)
    other.name = name
    return other


class DDPG:
    """Actions are in [-1, 1]. Call `initialize(sess)` and `reset()` before the first step."""

    initial_state = None
    weights_name = "w"  # of the critic's variables that decay

    def __init__(
        self,
        actor: Any,
        critic: Any,
        memory: Any,
        observation_shape: Sequence[int],
        action_shape: Sequence[int],
        param_noise: Any = None,
        action_noise: Any = None,
        gamma: float = 0.99,
        tau: float = 0.001,
        normalize_returns: bool = False,
        enable_popart: bool = False,
        normalize_observations: bool = True,
        batch_size: int = 128,
        observation_range: Sequence[float] = (-5.0, 5.0),
        action_range: Sequence[float] = (-1.0, 1.0),
        return_range: Sequence[float] = (-np.inf, np.inf),
        critic_l2_reg: float = 0.0,
        actor_lr: float = 1e-4,
        critic_lr: float = 1e-3,
        clip_norm: float | None = None,
        reward_scale: float = 1.0,
        *,
        adaptive_param_noise: bool = True,
        adaptive_param_noise_policy_threshold: float = 0.1,
    ) -> None:
        """The last two were taken until 2018, and never had an effect."""
        self.actor, self.critic, self.memory = actor, critic, memory
        self.param_noise, self.action_noise = param_noise, action_noise
        self.gamma, self.tau, self.batch_size, self.reward_scale = gamma, tau, batch_size, reward_scale
        self.normalize_returns, self.enable_popart = normalize_returns, enable_popart
        self.normalize_observations = normalize_observations
        self.observation_range, self.action_range, self.return_range = observation_range, action_range, return_range
        self.actor_lr, self.critic_lr = actor_lr, critic_lr
        self.critic_l2_reg, self.clip_norm = critic_l2_reg, clip_norm
        self.stats_sample: Any = None

        self.obs0 = tf.placeholder(tf.float32, [None, *observation_shape], "obs0")
        self.obs1 = tf.placeholder(tf.float32, [None, *observation_shape], "obs1")
        self.actions = tf.placeholder(tf.float32, [None, *action_shape], "actions")
        self.rewards = tf.placeholder(tf.float32, [None, 1], "rewards")
        self.terminals1 = tf.placeholder(tf.float32, [None, 1], "terminals1")
        self.critic_target = tf.placeholder(tf.float32, [None, 1], "critic_target")
        self.param_noise_stddev = tf.placeholder(tf.float32, (), "param_noise_stddev")
        with tf.variable_scope("obs_rms"):
            self.obs_rms: Any = RunningMeanStd(shape=tuple(observation_shape)) if normalize_observations else None
        with tf.variable_scope("ret_rms"):
            self.ret_rms: Any = RunningMeanStd() if normalize_returns else None
        obs = tf.clip_by_value(normalize(self.obs0, self.obs_rms), *observation_range)
        next_obs = tf.clip_by_value(normalize(self.obs1, self.obs_rms), *observation_range)

        self.target_actor, self.target_critic = _renamed(actor, "target_actor"), _renamed(critic, "target_critic")
        self.actor_tf = actor(obs)
        self.normalized_critic_tf = critic(obs, self.actions)
        self.normalized_critic_with_actor_tf = critic(obs, self.actor_tf, reuse=True)
        self.critic_tf = self._value(self.normalized_critic_tf)
        self.critic_with_actor_tf = self._value(self.normalized_critic_with_actor_tf)
        next_q = denormalize(self.target_critic(next_obs, self.target_actor(next_obs)), self.ret_rms)
        self.target_Q = self.rewards + gamma * (1 - self.terminals1) * next_q

        if param_noise is not None:
            self.setup_param_noise(obs)
        self.setup_actor_optimizer()
        self.setup_critic_optimizer()
        if normalize_returns and enable_popart:
            self.setup_popart()
        self.setup_stats()
        self.setup_target_network_updates()

    def _value(self, output: Tensor) -> Tensor:
        return denormalize(tf.clip_by_value(output, *self.return_range), self.ret_rms)

    # The parts of the graph.

    def setup_param_noise(self, normalized_obs0: Tensor) -> None:
        """One noisy copy acts, and another measures how far the noise moves the actions."""
        acting, measuring = (
            _renamed(self.actor, "param_noise_actor"),
            _renamed(self.actor, "adaptive_param_noise_actor"),
        )
        self.perturbed_actor_tf = acting(normalized_obs0)
        self.perturb_policy_ops = get_perturbed_actor_updates(self.actor, acting, self.param_noise_stddev)
        change = measuring(normalized_obs0) - self.actor_tf
        self.perturb_adaptive_policy_ops = get_perturbed_actor_updates(self.actor, measuring, self.param_noise_stddev)
        self.adaptive_policy_distance = tf.sqrt(tf.reduce_mean(tf.square(change)))

    def setup_actor_optimizer(self) -> None:
        self.actor_loss = -tf.reduce_mean(self.critic_with_actor_tf)
        self.actor_grads = flatgrad(self.actor_loss, self.actor.trainable_vars, self.clip_norm)
        self.actor_optimizer = MpiAdam(self.actor.trainable_vars)

    def setup_critic_optimizer(self) -> None:
        target = tf.clip_by_value(normalize(self.critic_target, self.ret_rms), *self.return_range)
        self.critic_loss = tf.reduce_mean(tf.square(self.normalized_critic_tf - target))
        if self.critic_l2_reg:
            hidden = [it for it in self.critic.trainable_vars if "output" not in it.name]
            weights = [it for it in hidden if it.op.name.endswith(f"/{self.weights_name}")]
            if not weights:
                raise UserError(f"critic_l2_reg needs weights called '{self.weights_name}' in the critic. Give 0.")
            self.critic_loss += self.critic_l2_reg * tf.add_n([tf.nn.l2_loss(it) for it in weights])
        self.critic_grads = flatgrad(self.critic_loss, self.critic.trainable_vars, self.clip_norm)
        self.critic_optimizer = MpiAdam(self.critic.trainable_vars)

    def setup_popart(self) -> None:
        """Rescales the critics' last layers, so that their values stay what they were under the old statistics."""
        self.old_mean = tf.placeholder(tf.float32, [1], "old_mean")
        self.old_std = tf.placeholder(tf.float32, [1], "old_std")
        mean, std = self.ret_rms.mean, self.ret_rms.std
        self.renormalize_Q_outputs_op = []
        for critic in (self.critic, self.target_critic):
            kernel, bias = critic.output_vars
            self.renormalize_Q_outputs_op.append(tf.assign(kernel, kernel * self.old_std / std))
            self.renormalize_Q_outputs_op.append(tf.assign(bias, (bias * self.old_std + self.old_mean - mean) / std))

    def setup_stats(self) -> None:
        stats = {}
        for name, rms in {"ret_rms": self.ret_rms, "obs_rms": self.obs_rms}.items():
            if rms is not None:
                stats.update({f"{name}_mean": tf.reduce_mean(rms.mean), f"{name}_std": tf.reduce_mean(rms.std)})
        outputs = {"Q": self.critic_tf, "actor_Q": self.critic_with_actor_tf, "action": self.actor_tf}
        if self.param_noise is not None:
            outputs["perturbed_action"] = self.perturbed_actor_tf
        for name, output in outputs.items():
            stats.update(
                {f"reference_{name}_mean": tf.reduce_mean(output), f"reference_{name}_std": reduce_std(output)}
            )
        self.stats_names, self.stats_ops = list(stats), list(stats.values())

    def setup_target_network_updates(self) -> None:
        of_actor = get_target_updates(self.actor.vars, self.target_actor.vars, self.tau)
        of_critic = get_target_updates(self.critic.vars, self.target_critic.vars, self.tau)
        self.target_init_updates, self.target_soft_updates = map(list, zip(of_actor, of_critic))

    # What a loop calls.

    def initialize(self, sess: Session) -> None:
        """Initialises every variable of the graph."""
        self.sess = sess
        sess.run(tf.global_variables_initializer())
        with sess.as_default():
            self.actor_optimizer.sync()
            self.critic_optimizer.sync()
        sess.run(self.target_init_updates)

    def reset(self) -> None:
        """New noise, for a new episode."""
        if self.action_noise is not None:
            self.action_noise.reset()
        if self.param_noise is not None:
            self.sess.run(self.perturb_policy_ops, {self.param_noise_stddev: self.param_noise.current_stddev})

    def step(self, obs: Any, apply_noise: bool = True, compute_Q: bool = True) -> tuple[np.ndarray, Any, None, None]:
        """(actions [N, A], Q of the noiseless actions [N, 1] or None, None, None). All envs share one draw of noise."""
        actor = self.perturbed_actor_tf if apply_noise and self.param_noise is not None else self.actor_tf
        fetches = [actor, self.critic_with_actor_tf] if compute_Q else [actor]
        actions, *q = self.sess.run(fetches, {self.obs0: adjust_shape(self.obs0, np.asarray(obs))})
        if apply_noise and self.action_noise is not None:
            actions += self.action_noise()
        low, high = self.action_range
        return np.clip(actions, low, high), q[0] if q else None, None, None

    def store_transition(self, obs0: Any, action: Any, reward: Any, obs1: Any, terminal1: Any) -> None:
        """Each has a row for each env. All ranks must call it, since they share the observations' statistics."""
        for row in zip(obs0, action, self.reward_scale * np.asarray(reward), obs1, terminal1):
            self.memory.append(*row)
        if self.normalize_observations:
            self.obs_rms.update(obs0)

    def train(self) -> tuple[float, float]:
        """One step of each network. Returns the critic's loss and the actor's."""
        batch = self.memory.sample(batch_size=self.batch_size)
        after = {self.obs1: batch["obs1"], self.rewards: batch["rewards"], self.terminals1: batch["terminals1"]}
        y = self.sess.run(self.target_Q, after)
        if self.normalize_returns and self.enable_popart:
            mean, std = self.sess.run([self.ret_rms.mean, self.ret_rms.std])
            self.ret_rms.update(y.ravel())
            self.sess.run(self.renormalize_Q_outputs_op, {self.old_mean: [mean], self.old_std: [std]})
        actor_gradient, critic_gradient, actor_loss, critic_loss = self.sess.run(
            [self.actor_grads, self.critic_grads, self.actor_loss, self.critic_loss],
            {self.obs0: batch["obs0"], self.actions: batch["actions"], self.critic_target: y},
        )
        self.actor_optimizer.update(actor_gradient, self.actor_lr)
        self.critic_optimizer.update(critic_gradient, self.critic_lr)
        return critic_loss, actor_loss

    def update_target_net(self) -> None:
        self.sess.run(self.target_soft_updates)

    def adapt_param_noise(self) -> float:
        """Returns how far fresh noise moves the actions, averaged over ranks."""
        if self.param_noise is None:
            return 0.0
        obs = self.memory.sample(batch_size=self.batch_size)["obs0"]
        self.sess.run(self.perturb_adaptive_policy_ops, {self.param_noise_stddev: self.param_noise.current_stddev})
        distance = float(mpi.world().mean(float(self.sess.run(self.adaptive_policy_distance, {self.obs0: obs}))))
        self.param_noise.adapt(distance)
        return distance

    def get_stats(self) -> dict[str, float]:
        """On one minibatch, which the first call draws."""
        if self.stats_sample is None:
            self.stats_sample = self.memory.sample(batch_size=self.batch_size)
        feed = {self.obs0: self.stats_sample["obs0"], self.actions: self.stats_sample["actions"]}
        stats = dict(zip(self.stats_names, self.sess.run(self.stats_ops, feed)))
        return stats if self.param_noise is None else {**stats, **self.param_noise.get_stats()}
