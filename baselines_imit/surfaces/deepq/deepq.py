"""Deep Q-learning, at baselines' path. The code is in algorithms/deepq.py."""

from __future__ import annotations

import inspect
from typing import Any, Callable

from baselines_imit.algorithms.deepq import Deepq, DeepqSettings
from baselines_imit.callbacks import BaseCallback
from baselines_imit.runtime.gym import Env
from baselines_imit.storage.files import user_path

from ..signatures import with_signature
from . import own_q_func
from .act import ActWrapper, load_act
from .models import QFunction

__all__ = ["ActWrapper", "Settings", "learn", "load_act", "make_learner"]

Settings = DeepqSettings
make_learner = Deepq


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
    """baselines' function, also with its earlier `q_func` and `max_timesteps`. The model is the act function.

    A `q_func` that is not from `deepq.models` is trained by own_q_func.py.
    """
    settings.pop("num_cpu", None)  # of 2017; it changed no result
    if "max_timesteps" in settings:
        settings["total_timesteps"] = settings.pop("max_timesteps")
    if _is_a_q_function(settings.get("network")):
        settings["q_func"] = settings.pop("network")
    if settings.get("checkpoint_path") is not None and (user_path(settings["checkpoint_path"]) / "model").exists():
        settings["load_path"] = str(user_path(settings["checkpoint_path"]) / "model")
    if "q_func" in settings:
        if not isinstance(settings["q_func"], QFunction):
            return own_q_func.learn(env, **settings)
        settings.update(vars(settings.pop("q_func")))

    callback = settings.get("callback")
    if settings["callback_each_step"] and callable(callback) and not isinstance(callback, BaseCallback):
        settings["callback"] = _EachStep(callback)
    return Deepq.learn(env=env, **settings)


def _is_a_q_function(thing: Any) -> bool:
    """A network takes its input alone. A Q-function also takes the number of actions and a `scope`."""
    return callable(thing) and {"scope", "reuse"} <= set(inspect.signature(thing).parameters)
