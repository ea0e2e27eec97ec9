"""The functions that a script's own Q-learning loop is made of. The error is that of algorithms/deepq.py.

`make_obs_ph(name)` gives an input of `deepq.utils`, and `q_func(input, num_actions, scope, reuse)` the action values.
"""

from __future__ import annotations

from typing import Any, Callable

from baselines_imit.algorithms.deepq import td_errors
from baselines_imit.common.tf_util import function, huber_loss
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tf import Tensor, tf

from .utils import PlaceholderTfInput

__all__ = ["absolute_scope_name", "build_act", "build_train", "scope_name", "scope_vars"]


def scope_name() -> str:
    return tf.get_variable_scope().name


def absolute_scope_name(relative_scope_name: str) -> str:
    return f"{scope_name()}/{relative_scope_name}"


def scope_vars(scope: Any, trainable_only: bool = False) -> list[Tensor]:
    return (tf.trainable_variables if trainable_only else tf.global_variables)(getattr(scope, "name", scope))


def _input(make_obs_ph: Any, name: str) -> Any:
    made = make_obs_ph(name)
    return made if hasattr(made, "get") else PlaceholderTfInput(made)


def build_act(
    make_obs_ph: Any, q_func: Any, num_actions: int, scope: str = "deepq", reuse: Any = None
) -> Callable[..., Any]:
    """Gives `act(obs, stochastic=True, update_eps=-1)`, which is epsilon-greedy. Epsilon is the variable `eps`."""
    with tf.variable_scope(scope, reuse=reuse):
        obs = _input(make_obs_ph, "observation")
        is_stochastic, given = tf.placeholder(tf.bool, ()), tf.placeholder(tf.float32, ())
        saved = tf.get_variable("eps", (), initializer=tf.zeros_initializer(), trainable=False)
        epsilon = tf.assign(saved, tf.where(given >= 0, given, saved))
        greedy = tf.argmax(q_func(obs.get(), num_actions, scope="q_func"), 1)
        is_random = is_stochastic & (tf.random_uniform(tf.shape(greedy)) < epsilon)
        actions = tf.where(is_random, tf.random_uniform(tf.shape(greedy), 0, num_actions, tf.int64), greedy)
        call = function([obs, is_stochastic, given], actions)

    def act(ob: Any, stochastic: bool = True, update_eps: float = -1) -> Any:
        return call(ob, stochastic, update_eps)

    return act


def build_train(
    make_obs_ph: Any,
    q_func: Any,
    num_actions: int,
    optimizer: Any,
    grad_norm_clipping: float | None = None,
    gamma: float = 1.0,
    double_q: bool = True,
    scope: str = "deepq",
    reuse: Any = None,
    param_noise: bool = False,
    param_noise_filter_func: Any = None,
) -> tuple[Any, Any, Any, dict[str, Any]]:
    """(act, train, update_target, {'q_values': a function}). The caller initialises the variables.

    `train(obs, actions, rewards, next_obs, dones, weights)` takes a step, and returns the errors before it.
    """
    if param_noise:
        raise UserError("build_train has no parameter noise. Use deepq.learn(param_noise=True).")
    act = build_act(make_obs_ph, q_func, num_actions, scope, reuse)
    with tf.variable_scope(scope, reuse=reuse):
        obs, next_obs = _input(make_obs_ph, "obs_t"), _input(make_obs_ph, "obs_tp1")
        actions = tf.placeholder(tf.int32, [None])
        rewards, dones, weights = (tf.placeholder(tf.float32, [None]) for _ in range(3))
        q = q_func(obs.get(), num_actions, scope="q_func", reuse=True)
        next_q = q_func(next_obs.get(), num_actions, scope="target_q_func")
        choosing_q = q_func(next_obs.get(), num_actions, scope="q_func", reuse=True) if double_q else next_q
        errors = td_errors(q, actions, rewards, gamma * (1 - dones), next_q, choosing_q)

        own, target = (scope_vars(absolute_scope_name(name)) for name in ("q_func/", "target_q_func/"))
        gradients = optimizer.compute_gradients(tf.reduce_mean(weights * huber_loss(errors)), own)
        if grad_norm_clipping is not None:
            gradients = [(tf.clip_by_norm(it, grad_norm_clipping), of) for it, of in gradients if it is not None]
        step = optimizer.apply_gradients(gradients)
        train = function([obs, actions, rewards, next_obs, dones, weights], errors, updates=[step])
        update_target = function([], [], updates=list(map(tf.assign, target, own)))
        return act, train, update_target, {"q_values": function([obs], q)}
