"""The functions that a script's own Q-learning loop is made of. The error is that of algorithms/deepq.py.

`make_obs_ph(name)` gives an input of `deepq.utils`, and `q_func(input, num_actions, scope, reuse)` the action values.
"""

from __future__ import annotations

from typing import Any, Callable

from baselines_imit.algorithms.deepq import td_errors
from baselines_imit.common.distributions import CategoricalPd
from baselines_imit.common.tf_util import function, huber_loss
from baselines_imit.runtime.tf import Tensor, tf

from .utils import PlaceholderTfInput

__all__ = [
    "absolute_scope_name",
    "build_act",
    "build_act_with_param_noise",
    "build_train",
    "default_param_noise_filter",
    "scope_name",
    "scope_vars",
]


def scope_name() -> str:
    return tf.get_variable_scope().name


def absolute_scope_name(relative_scope_name: str) -> str:
    return f"{scope_name()}/{relative_scope_name}"


def scope_vars(scope: Any, trainable_only: bool = False) -> list[Tensor]:
    return (tf.trainable_variables if trainable_only else tf.global_variables)(getattr(scope, "name", scope))


def _input(make_obs_ph: Any, name: str) -> Any:
    made = make_obs_ph(name)
    return made if hasattr(made, "get") else PlaceholderTfInput(made)


def _settable(name: str, start: float) -> tuple[Tensor, Tensor]:
    """A placeholder, and the value of the variable `name`, which takes what is fed there unless that is negative."""
    given = tf.placeholder(tf.float32, ())
    saved = tf.get_variable(name, (), initializer=tf.constant_initializer(start), trainable=False)
    return given, tf.assign(saved, tf.where(given >= 0, given, saved))


def _epsilon_greedy(q: Tensor, num_actions: int, epsilon: Tensor, is_stochastic: Tensor) -> Tensor:
    greedy = tf.argmax(q, 1)
    is_random = is_stochastic & (tf.random_uniform(tf.shape(greedy)) < epsilon)
    return tf.where(is_random, tf.random_uniform(tf.shape(greedy), 0, num_actions, tf.int64), greedy)


def build_act(
    make_obs_ph: Any, q_func: Any, num_actions: int, scope: str = "deepq", reuse: Any = None
) -> Callable[..., Any]:
    """Gives `act(obs, stochastic=True, update_eps=-1)`, which is epsilon-greedy. Epsilon is the variable `eps`."""
    with tf.variable_scope(scope, reuse=reuse):
        obs, is_stochastic = _input(make_obs_ph, "observation"), tf.placeholder(tf.bool, ())
        new_epsilon, epsilon = _settable("eps", 0.0)
        actions = _epsilon_greedy(q_func(obs.get(), num_actions, scope="q_func"), num_actions, epsilon, is_stochastic)
        call = function([obs, is_stochastic, new_epsilon], actions)

    def act(ob: Any, stochastic: bool = True, update_eps: float = -1) -> Any:
        return call(ob, stochastic, update_eps)

    return act


def default_param_noise_filter(var: Tensor) -> bool:
    """The dense layers after the network get noise. Convolutions and layer normalisation get none."""
    return "fully_connected" in var.name and var.trainable


def build_act_with_param_noise(
    make_obs_ph: Any,
    q_func: Any,
    num_actions: int,
    scope: str = "deepq",
    reuse: Any = None,
    param_noise_filter_func: Any = None,
) -> Callable[..., Any]:
    """Gives an act function in which a copy of Q with noisy weights acts (Plappert et al. 2018, arXiv:1706.01905).

    `reset` renews that copy. `update_param_noise_scale` moves the noise's std by 1%, towards the one at which fresh
    noise changes softmax Q by a KL divergence of `update_param_noise_threshold`.
    """
    is_noisy = param_noise_filter_func or default_param_noise_filter
    with tf.variable_scope(scope, reuse=reuse):
        obs, is_stochastic = _input(make_obs_ph, "observation"), tf.placeholder(tf.bool, ())
        new_epsilon, epsilon = _settable("eps", 0.0)
        std = tf.get_variable("param_noise_scale", (), initializer=tf.constant_initializer(0.01), trainable=False)
        new_threshold, threshold = _settable("param_noise_threshold", 0.05)
        q = q_func(obs.get(), num_actions, scope="q_func")

        def noisy_copy(name: str) -> tuple[Tensor, Callable[[], Any]]:
            """Its action values, and the function that renews it."""
            values = q_func(obs.get(), num_actions, scope=name)
            own, copies = (scope_vars(absolute_scope_name(f"{it}/")) for it in ("q_func", name))
            noisy = [it + std * tf.random_normal(it.shape) if is_noisy(copy) else it for it, copy in zip(own, copies)]
            return values, function([], [], updates=list(map(tf.assign, copies, noisy)))

        acting_q, renew_acting = noisy_copy("perturbed_q_func")
        measuring_q, renew_measuring = noisy_copy("adaptive_q_func")
        kl = tf.reduce_mean(CategoricalPd(q).kl(CategoricalPd(measuring_q)))
        new_std = tf.where(kl < threshold, std * 1.01, std / 1.01)
        adapt = function([obs, new_threshold], [], updates=[tf.assign(std, new_std)])
        actions = _epsilon_greedy(acting_q, num_actions, epsilon, is_stochastic)
        call = function([obs, is_stochastic, new_epsilon, new_threshold], actions, updates=[threshold])

    def act(
        ob: Any,
        reset: bool = False,
        update_param_noise_threshold: Any = False,
        update_param_noise_scale: bool = False,
        stochastic: bool = True,
        update_eps: float = -1,
    ) -> Any:
        wanted_kl = -1 if update_param_noise_threshold is False else update_param_noise_threshold
        if reset:
            renew_acting()
        if update_param_noise_scale:
            renew_measuring()
            adapt(ob, wanted_kl)
        return call(ob, stochastic, update_eps, wanted_kl)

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
        act = build_act_with_param_noise(make_obs_ph, q_func, num_actions, scope, reuse, param_noise_filter_func)
    else:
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
