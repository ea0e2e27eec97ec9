"""`deepq.learn` for a script that brings a Q-function of its own, as until August 2018."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from baselines_imit import logger
from baselines_imit.algorithms.deepq import DeepqSettings
from baselines_imit.common import set_global_seeds, tf_util
from baselines_imit.common.schedules import LinearSchedule
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.tf import tf
from baselines_imit.storage.files import user_path

from .act import ActWrapper
from .build_graph import build_train
from .replay_buffer import PrioritizedReplayBuffer, ReplayBuffer
from .utils import ObservationInput

__all__ = ["learn"]

_SETTINGS = (
    "seed lr total_timesteps buffer_size exploration_fraction exploration_final_eps train_freq minibatch_size "
    "print_freq checkpoint_freq checkpoint_path learning_starts gamma target_network_update_freq prioritized_replay "
    "prioritized_replay_alpha prioritized_replay_beta0 prioritized_replay_beta_iters prioritized_replay_eps "
    "param_noise double_q grad_norm_clipping callback_each_step"
)


class _Replay:
    """The buffer that the settings ask for, and one step on a draw from it."""

    def __init__(self, settings: DeepqSettings, train: Any) -> None:
        self._settings, self._train = settings, train
        size, alpha = settings.buffer_size, settings.prioritized_replay_alpha
        self.buffer: Any = PrioritizedReplayBuffer(size, alpha) if settings.prioritized_replay else ReplayBuffer(size)
        steps = settings.prioritized_replay_beta_iters or settings.total_timesteps
        self._beta = LinearSchedule(steps, final_p=1.0, initial_p=settings.prioritized_replay_beta0)

    def train(self, t: int) -> None:
        size = self._settings.minibatch_size
        if not self._settings.prioritized_replay:
            self._train(*self.buffer.sample(size), np.ones(size))
            return
        *steps_and_weights, indices = self.buffer.sample(size, self._beta.value(t))
        errors = self._train(*steps_and_weights)
        self.buffer.update_priorities(indices, np.abs(errors) + self._settings.prioritized_replay_eps)


def _exploring(settings: DeepqSettings, epsilon: float, num_actions: int, is_first_step: bool) -> dict[str, Any]:
    """The keywords of `act`. Noise in the weights is scaled to change the policy as much as epsilon would."""
    if not settings.param_noise:
        return {"update_eps": epsilon}
    kl = -math.log(1 - epsilon + epsilon / num_actions)
    return dict(update_eps=0.0, reset=is_first_step, update_param_noise_threshold=kl, update_param_noise_scale=True)


def _is_due(period: int | None, count: int) -> bool:
    return period is not None and period > 0 and count % period == 0


def learn(env: Env, q_func: Any, callback: Any = None, load_path: Any = None, **given: Any) -> ActWrapper:
    """Builds in the default session, and steps one plain env. `callback(locals, globals)` may stop it with True."""
    for name in set(DeepqSettings.canonical(given)) - set(_SETTINGS.split()):
        raise UserError(f"deepq.learn with a q_func of your own does not take {name}. Leave it out.")
    if hasattr(env, "num_envs"):
        raise UserError("deepq.learn with a q_func of your own steps one plain env, not a VecEnv. Give it one.")
    settings = DeepqSettings.from_kwargs(given)
    session, space, num_actions = tf_util.get_session(), env.observation_space, int(env.action_space.n)
    if settings.seed is not None:
        set_global_seeds(settings.seed)
    act_params = {
        "make_obs_ph": lambda name: ObservationInput(space, name),
        "q_func": q_func,
        "num_actions": num_actions,
    }
    how = {name: getattr(settings, name) for name in ("gamma", "double_q", "grad_norm_clipping", "param_noise")}
    act, train, update_target, _ = build_train(**act_params, optimizer=tf.train.AdamOptimizer(settings.lr), **how)
    act, replay = ActWrapper(act, act_params), _Replay(settings, train)
    replay_buffer = replay.buffer
    exploration_steps = max(int(settings.exploration_fraction * settings.total_timesteps), 1)
    exploration = LinearSchedule(exploration_steps, settings.exploration_final_eps)
    tf_util.initialize()
    update_target()
    if load_path is not None:
        tf_util.load_variables(load_path)

    variables, best_values, best_mean = tf.global_variables(), [], -math.inf
    episode_rewards, obs, done = [0.0], env.reset(), True
    for t in range(settings.total_timesteps):
        if callback is not None and callback(locals(), globals()):
            break
        action = act(np.array(obs)[None], **_exploring(settings, exploration.value(t), num_actions, done))[0]
        new_obs, rew, done, _ = env.step(action)
        replay_buffer.add(obs, action, rew, new_obs, float(done))
        episode_rewards[-1] += rew
        obs = env.reset() if done else new_obs
        if done:
            episode_rewards.append(0.0)

        is_learning = t > settings.learning_starts
        if is_learning and _is_due(settings.train_freq, t):
            replay.train(t)
        if is_learning and _is_due(settings.target_network_update_freq, t):
            update_target()

        num_episodes = len(episode_rewards)  # with the running one
        mean_100ep_reward = round(float(np.mean(episode_rewards[-101:-1] or [math.nan])), 1)
        if done and _is_due(settings.print_freq, num_episodes):
            logger.logkvs({"steps": t, "episodes": num_episodes, "mean 100 episode reward": mean_100ep_reward})
            logger.logkv("% time spent exploring", int(100 * exploration.value(t)))
            logger.dumpkvs()
        is_checkpoint = is_learning and num_episodes > 100 and _is_due(settings.checkpoint_freq, t)
        if is_checkpoint and mean_100ep_reward > best_mean:
            best_values, best_mean = session.run(variables), mean_100ep_reward
            if settings.checkpoint_path is not None:
                act.save(user_path(settings.checkpoint_path) / "model")
    for variable, value in zip(variables, best_values):
        variable.load(value, session)
    return act
