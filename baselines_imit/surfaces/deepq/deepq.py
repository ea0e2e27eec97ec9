"""Deep Q-learning, at baselines' path. The code is in algorithms/deepq.py."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from baselines_imit.algorithms.deepq import Deepq, DeepqSettings
from baselines_imit.callbacks import BaseCallback
from baselines_imit.engine.q_agent import with_random_actions
from baselines_imit.formats.files import read_model
from baselines_imit.formats.loading import load_policy
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.storage.files import PathLike, user_path

from ..signatures import with_signature
from .models import QFunction

__all__ = ["ActWrapper", "Settings", "learn", "load_act", "make_learner"]

Settings = DeepqSettings
make_learner = Deepq


class ActWrapper:
    """The act function of a saved model, on raw observations. It is greedy until it is given an epsilon."""

    initial_state = None

    def __init__(self, path: PathLike) -> None:
        self._model = read_model(path)
        self._policy, self.epsilon = load_policy(self._model), 0.0

    def __call__(self, observation: Any, stochastic: bool = True, update_eps: float = -1) -> np.ndarray:
        self.epsilon = update_eps if update_eps >= 0 else self.epsilon
        actions = np.reshape(self._policy.predict(observation)[0], -1)
        return with_random_actions(actions, self._policy.action_space, self.epsilon * stochastic, self._policy.rng)

    def step(self, observation: Any, stochastic: bool = True, **_: Any) -> tuple[np.ndarray, None, None, None]:
        return self(observation, stochastic), None, None, None

    def save_act(self, path: PathLike) -> None:
        self._model.write(path)

    save = save_act

    @staticmethod
    def load_act(path: PathLike) -> ActWrapper:
        return ActWrapper(path)


def load_act(path: PathLike) -> ActWrapper:
    """Reads the file of `save_act`: this project's, or baselines' own, whose pickled code is not run."""
    return ActWrapper(path)


class _EachStep(BaseCallback):
    """Calls `function(locals, globals)` after every step, with baselines' names. A true result stops the run."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self._function, self._returns = function, [0.0]  # of the first env; the last is of the running episode

    def _on_step(self) -> bool:
        names = self.locals
        self._returns[-1] += float(names["reward"])
        if names["done"]:
            self._returns.append(0.0)
        step = {"t": self.num_timesteps, "obs": names["new_obs"][0], "action": names["action"], "rew": names["reward"]}
        others = {"done": names["done"], "episode_rewards": self._returns, "act": self.model}
        return not self._function({**names, **step, **others}, self.globals)


@with_signature(
    DeepqSettings,
    "env network seed lr total_timesteps buffer_size exploration_fraction exploration_final_eps train_freq batch_size "
    "print_freq checkpoint_freq checkpoint_path learning_starts gamma target_network_update_freq prioritized_replay "
    "prioritized_replay_alpha prioritized_replay_beta0 prioritized_replay_beta_iters prioritized_replay_eps "
    "param_noise callback load_path",
    total_timesteps=100_000,
    callback_each_step=True,
)
def learn(*, env: Env, **settings: Any) -> Any:
    """baselines' function, also with its earlier `q_func` and `max_timesteps`. The model is the act function."""
    if "max_timesteps" in settings:
        settings["total_timesteps"] = settings.pop("max_timesteps")
    if isinstance(settings.get("network"), QFunction):
        settings["q_func"] = settings.pop("network")
    if "q_func" in settings:
        if not isinstance(settings["q_func"], QFunction):
            raise UserError("q_func must come from deepq.models. Train one of your own with deepq.build_train.")
        settings.update(vars(settings.pop("q_func")))

    callback = settings.get("callback")
    if settings["callback_each_step"] and callable(callback) and not isinstance(callback, BaseCallback):
        settings["callback"] = _EachStep(callback)
    if settings.get("checkpoint_path") is not None and (user_path(settings["checkpoint_path"]) / "model").exists():
        settings["load_path"] = str(user_path(settings["checkpoint_path"]) / "model")
    return Deepq.learn(env=env, **settings)
