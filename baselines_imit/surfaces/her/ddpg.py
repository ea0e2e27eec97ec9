"""baselines' goal-conditioned DDPG, for a script's own loop. algorithms/her.py has the equations.

The keys of a batch are o (observation), g (goal), ag (achieved goal), u (action) and r (reward). `_2` marks the next
step's. With `bc_loss`, the last rows of each minibatch are demonstrated (Nair et al. 2018, arXiv:1709.10089).
"""

from __future__ import annotations

import collections
import inspect
from typing import TYPE_CHECKING, Any, Mapping, Sequence

import numpy as np

from baselines_imit.common import tf_util
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tf import Tensor, tf
from baselines_imit.storage.files import PathLike

from ..ddpg.ddpg_learner import get_target_updates
from .demonstrations import read_episodes
from .normalizer import Normalizer
from .replay_buffer import ReplayBuffer, with_next_steps
from .util import import_function, store_args, transitions_in_episode_batch

__all__ = ["DDPG", "dims_to_shapes"]


def dims_to_shapes(input_dims: Mapping[str, int]) -> dict[str, tuple[int, ...]]:
    return {key: (size,) if size > 0 else () for key, size in input_dims.items()}


class DDPG:
    """It builds in the default session. Every argument is an attribute, and is passed on to `network_class`."""

    @store_args
    def __init__(
        self,
        input_dims: Mapping[str, int],
        buffer_size: int,
        hidden: int,
        layers: int,
        network_class: str,
        polyak: float,
        batch_size: int,
        Q_lr: float,
        pi_lr: float,
        norm_eps: float,
        norm_clip: float,
        max_u: Any,
        action_l2: float,
        clip_obs: float,
        scope: str,
        T: int,
        rollout_batch_size: int,
        subtract_goals: Any,
        relative_goals: bool,
        clip_pos_returns: bool,
        clip_return: float | None,
        bc_loss: int = 0,
        q_filter: int = 0,
        num_demo: int = 100,
        demo_batch_size: int = 128,
        prm_loss_weight: float = 0.001,
        aux_loss_weight: float = 0.0078,
        sample_transitions: Any = None,
        gamma: float | None = None,
        reuse: bool = False,
        **kwargs: Any,
    ) -> None:
        if gamma is None:
            raise UserError("Give gamma and sample_transitions by name.")
        self._further_keywords = list(kwargs)
        self.dimo, self.dimg, self.dimu = input_dims["o"], input_dims["g"], input_dims["u"]
        shapes = {key: it for key, it in sorted(dims_to_shapes(input_dims).items()) if not key.startswith("info_")}
        shapes.update(o_2=shapes["o"], g_2=shapes["g"], r=())
        self.stage_shapes = {key: (None, *shape) for key, shape in shapes.items()}
        self._staged: collections.deque[Sequence[np.ndarray]] = collections.deque()
        with tf.variable_scope(scope) as own:
            self._prefix = f"{own.name}/"
            self.buffer_ph_tf = [tf.placeholder(tf.float32, shape) for shape in self.stage_shapes.values()]
            self._create_network(reuse)
        self.buffer, self.demo_buffer = self._new_buffer(T - 1), self._new_buffer(T - 1)

    if TYPE_CHECKING:  # which does not see what `store_args` sets

        def __getattr__(self, name: str) -> Any: ...

    # The graph.

    def _create_network(self, reuse: bool = False) -> None:
        self.sess = tf_util.get_session()
        with tf.variable_scope("o_stats", reuse=reuse):
            self.o_stats = Normalizer(self.dimo, self.norm_eps, self.norm_clip, self.sess)
        with tf.variable_scope("g_stats", reuse=reuse):
            self.g_stats = Normalizer(self.dimg, self.norm_eps, self.norm_clip, self.sess)
        batch = dict(zip(self.stage_shapes, self.buffer_ph_tf))
        network = import_function(self.network_class)
        with tf.variable_scope("main", reuse=reuse):
            self.main = network(batch, net_type="main", **vars(self))
        with tf.variable_scope("target", reuse=reuse):
            self.target = network({**batch, "o": batch["o_2"], "g": batch["g_2"]}, net_type="target", **vars(self))

        lowest = -np.inf if self.clip_return is None else -self.clip_return
        highest = 0.0 if self.clip_pos_returns else np.inf
        y = tf.clip_by_value(batch["r"][:, None] + self.gamma * self.target.Q_pi_tf, lowest, highest)
        self.Q_loss_tf = tf.reduce_mean(tf.square(self.main.Q_tf - tf.stop_gradient(y)))
        action_cost = self.action_l2 * tf.reduce_mean(tf.square(self.main.pi_tf / self.max_u))
        self.pi_loss_tf = action_cost - tf.reduce_mean(self.main.Q_pi_tf)
        if self.bc_loss:
            self.cloning_loss_tf = self._cloning_loss(batch["u"])
            self.pi_loss_tf = self.prm_loss_weight * self.pi_loss_tf + self.aux_loss_weight * self.cloning_loss_tf

        of_q, of_pi = self._vars("main/Q"), self._vars("main/pi")
        self.Q_grad_tf, self.pi_grad_tf = (
            tf_util.flatgrad(self.Q_loss_tf, of_q),
            tf_util.flatgrad(self.pi_loss_tf, of_pi),
        )
        self.Q_adam, self.pi_adam = (MpiAdam(it, scale_grad_by_procs=False) for it in (of_q, of_pi))
        self.main_vars, self.target_vars = of_q + of_pi, self._vars("target/Q") + self._vars("target/pi")
        self.stats_vars = self._global_vars("o_stats") + self._global_vars("g_stats")
        updates = get_target_updates(self.main_vars, self.target_vars, 1 - self.polyak)
        self.init_target_net_op, self.update_target_net_op = updates

        self.sess.run(tf.variables_initializer(self._global_vars("")))
        self._sync_optimizers()
        self._init_target_net()

    def _cloning_loss(self, actions: Tensor) -> Tensor:
        """The summed squared error on the demonstrated rows; with `q_filter`, on those where Q prefers the expert."""
        errors = tf.reduce_sum(tf.square(self.main.pi_tf - actions), 1)
        if self.q_filter:
            errors *= tf.cast(self.main.Q_tf > self.main.Q_pi_tf, tf.float32)[:, 0]
        return tf.reduce_sum(errors[self.batch_size - self.demo_batch_size :])

    def _vars(self, scope: str) -> list[Tensor]:
        return self.sess.graph.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, self._prefix + scope)

    def _global_vars(self, scope: str) -> list[Tensor]:
        return self.sess.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES, self._prefix + scope)

    def _sync_optimizers(self) -> None:
        self.Q_adam.sync()
        self.pi_adam.sync()

    def _init_target_net(self) -> None:
        self.sess.run(self.init_target_net_op)

    # Acting.

    def _preprocess_og(self, o: Any, ag: Any, g: Any) -> tuple[np.ndarray, np.ndarray]:
        if self.relative_goals:
            g = self.subtract_goals(np.reshape(g, (-1, self.dimg)), np.reshape(ag, (-1, self.dimg))).reshape(
                np.shape(g)
            )
        return np.clip(o, -self.clip_obs, self.clip_obs), np.clip(g, -self.clip_obs, self.clip_obs)

    def _random_action(self, n: int) -> np.ndarray:
        return np.random.uniform(-self.max_u, self.max_u, (n, self.dimu))

    def get_actions(
        self,
        o: Any,
        ag: Any,
        g: Any,
        noise_eps: float = 0.0,
        random_eps: float = 0.0,
        use_target_net: bool = False,
        compute_Q: bool = False,
    ) -> Any:
        """The actions [N, dimu], or [dimu] for one observation. With `compute_Q`, a list of them and Q [N, 1]."""
        o, g = self._preprocess_og(o, ag, g)
        network = self.target if use_target_net else self.main
        feed = {network.o_tf: o.reshape(-1, self.dimo), network.g_tf: g.reshape(-1, self.dimg)}
        feed[network.u_tf] = np.zeros((o.size // self.dimo, self.dimu))
        actions, *q = self.sess.run([network.pi_tf, network.Q_pi_tf] if compute_Q else [network.pi_tf], feed)

        actions += noise_eps * self.max_u * np.random.standard_normal(actions.shape)
        actions = np.clip(actions, -self.max_u, self.max_u)
        is_random = np.random.binomial(1, random_eps, len(actions)).astype(bool)
        actions[is_random] = self._random_action(len(actions))[is_random]
        actions = actions[0] if len(actions) == 1 else actions
        return [actions, *q] if compute_Q else actions

    def step(self, obs: Mapping[str, Any], **_: Any) -> tuple[np.ndarray, None, None, None]:
        return self.get_actions(obs["observation"], obs["achieved_goal"], obs["desired_goal"]), None, None, None

    # Remembering.

    def _new_buffer(self, steps: int) -> ReplayBuffer:
        shapes = {key: (steps, *shape) for key, shape in dims_to_shapes(self.input_dims).items()}
        shapes.update(o=(steps + 1, self.dimo), ag=(steps + 1, self.dimg))
        size = self.buffer_size // self.rollout_batch_size * self.rollout_batch_size
        return ReplayBuffer(shapes, size, self.T, self.sample_transitions)

    def store_episode(self, episode_batch: Mapping[str, np.ndarray], update_stats: bool = True) -> None:
        """Arrays [episodes, steps, size], with T - 1 steps, or T as until 2018. `o` and `ag` have one row more."""
        if episode_batch["u"].shape[1] == self.T and not self.buffer.n_transitions_stored:
            self.buffer = self._new_buffer(self.T)
        self.buffer.store_episode(episode_batch)
        if update_stats:
            self._update_stats(episode_batch)

    def _update_stats(self, episodes: Mapping[str, np.ndarray]) -> None:
        """With goals that are mixed as in a minibatch."""
        steps = self.sample_transitions(with_next_steps(episodes), transitions_in_episode_batch(episodes))
        for stats, rows in zip((self.o_stats, self.g_stats), self._preprocess_og(steps["o"], steps["ag"], steps["g"])):
            stats.update(rows)
            stats.recompute_stats()

    def init_demo_buffer(self, demoDataFile: PathLike, update_stats: bool = True) -> None:
        info_keys = [key[len("info_") :] for key in self.input_dims if key.startswith("info_")]
        for episode in read_episodes(demoDataFile, self.num_demo, self.T - 1, info_keys):
            self.demo_buffer.store_episode(episode)
            if update_stats:
                self._update_stats(episode)

    def get_current_buffer_size(self) -> int:
        return self.buffer.get_current_size()

    def clear_buffer(self) -> None:
        self.buffer.clear_buffer()

    # Learning.

    def sample_batch(self) -> list[np.ndarray]:
        """One array for each key of `stage_shapes`."""
        steps = self.buffer.sample(self.batch_size - (self.demo_batch_size if self.bc_loss else 0))
        if self.bc_loss:
            demonstrated = self.demo_buffer.sample(self.demo_batch_size)
            steps = {key: np.concatenate([rows, demonstrated[key]]) for key, rows in steps.items()}
        steps["o_2"], steps["g_2"] = self._preprocess_og(steps["o_2"], steps["ag_2"], steps["g"])
        steps["o"], steps["g"] = self._preprocess_og(steps["o"], steps["ag"], steps["g"])
        return [steps[key] for key in self.stage_shapes]

    def stage_batch(self, batch: Sequence[np.ndarray] | None = None) -> None:
        """Queues a minibatch for `train(stage=False)`."""
        self._staged.append(self.sample_batch() if batch is None else batch)

    def _grads(self) -> list[Any]:
        if not self._staged:
            raise UserError("No minibatch is waiting. Call stage_batch first, or train(stage=True).")
        *others, rewards = self._staged.popleft()
        feed = dict(zip(self.buffer_ph_tf, [*others, np.ravel(rewards)]))
        return self.sess.run([self.Q_loss_tf, self.main.Q_pi_tf, self.Q_grad_tf, self.pi_grad_tf], feed)

    def _update(self, Q_grad: np.ndarray, pi_grad: np.ndarray) -> None:
        self.Q_adam.update(Q_grad, self.Q_lr)
        self.pi_adam.update(pi_grad, self.pi_lr)

    def train(self, stage: bool = True) -> tuple[float, np.ndarray]:
        """One step, with gradients summed over ranks. Returns the critic's loss, and Q at the actor's actions."""
        if stage:
            self.stage_batch()
        critic_loss, q, *gradients = self._grads()
        self._update(*gradients)
        return critic_loss, q

    def update_target_net(self) -> None:
        self.sess.run(self.update_target_net_op)

    def logs(self, prefix: str = "") -> list[tuple[str, float]]:
        variables = {
            "stats_o/mean": self.o_stats.mean,
            "stats_o/std": self.o_stats.std,
            "stats_g/mean": self.g_stats.mean,
            "stats_g/std": self.g_stats.std,
        }
        prefix = f"{prefix.rstrip('/')}/" if prefix else ""
        return [(prefix + name, float(np.mean(value))) for name, value in self.sess.run(variables).items()]

    # Saving.

    def save(self, save_path: PathLike) -> None:
        tf_util.save_variables(save_path, sess=self.sess)

    def __getstate__(self) -> dict[str, Any]:
        """As in baselines: the arguments, and the variables' values as `tf`. A loaded agent acts, but cannot train."""
        names = [*list(inspect.signature(DDPG.__init__).parameters)[1:-1], *self._further_keywords]
        arguments = {name: getattr(self, name) for name in names if name != "sample_transitions"}
        return {**arguments, "tf": self.sess.run(self._global_vars(""))}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self.__init__(**{name: value for name, value in state.items() if name != "tf"})  # type: ignore[misc]
        for variable, value in zip(self._global_vars(""), state["tf"]):
            variable.load(value, self.sess)
