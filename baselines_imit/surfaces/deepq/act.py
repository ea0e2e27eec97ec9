"""The act function as an object that can be saved and loaded."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Mapping

import numpy as np

from baselines_imit import logger
from baselines_imit.common import tf_util
from baselines_imit.engine.q_agent import with_random_actions
from baselines_imit.formats.files import read_model
from baselines_imit.formats.loading import load_policy
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tf import tf
from baselines_imit.storage import containers
from baselines_imit.storage.files import PathLike, user_path

from .models import QFunction

__all__ = ["ActWrapper", "load_act"]

# No reader knows this variable, so none mistakes a script's own layers for baselines'.
_OWN_LAYERS = "q_func/built_by_the_script/w"


class ActWrapper:
    """`ActWrapper(act, act_params)` wraps the function of `build_act`, whose variables are in the default session.

    `ActWrapper(path)` is a saved model, on raw observations. That is greedy until it is given an epsilon.
    """

    initial_state = None

    def __init__(self, path: Any = None, act_params: Mapping[str, Any] | None = None, *, act: Any = None) -> None:
        self._act, self._act_params = path if callable(path) else act, act_params or {}
        if self._act is None:
            self._model = read_model(path)
            self._policy, self.epsilon = load_policy(self._model), 0.0
            self._act = self._saved_act
        else:
            self._model = None  # type: ignore[assignment]

    def _saved_act(self, observation: Any, stochastic: bool = True, update_eps: float = -1) -> np.ndarray:
        self.epsilon = update_eps if update_eps >= 0 else self.epsilon
        actions = np.reshape(self._policy.predict(observation)[0], -1)
        return with_random_actions(actions, self._policy.action_space, self.epsilon * stochastic, self._policy.rng)

    def __call__(self, *args: Any, **kwargs: Any) -> np.ndarray:
        """The actions for a batch of observations. It takes `stochastic` and `update_eps`."""
        return self._act(*args, **kwargs)

    def step(self, observation: Any, stochastic: bool = True, **_: Any) -> tuple[np.ndarray, None, None, None]:
        return self(observation, stochastic=stochastic), None, None, None

    def save_act(self, path: PathLike | None = None) -> None:
        """By default as model.pkl in the logger's folder. No code is saved."""
        path = Path(logger.get_dir() or "", "model.pkl") if path is None else path
        if self._model is not None:
            self._model.write(path)
            return
        is_own = not isinstance(self._act_params.get("q_func"), QFunction)
        scopes = {it.name.partition("/q_func/")[0] for it in tf.global_variables() if "/q_func/" in it.name}
        marks = {f"{min(scopes, key=len, default='deepq')}/{_OWN_LAYERS}:0": np.zeros(1)} if is_own else {}
        tf_util.write_values(
            path, {**tf_util.get_session().run({it.name: it for it in tf.global_variables()}), **marks}
        )

    save = save_act

    @staticmethod
    def load_act(path: PathLike, num_cpu: int | None = None) -> ActWrapper:
        return load_act(path)

    load = load_act


def load_act(path: PathLike, num_cpu: int | None = None) -> ActWrapper:
    """Reads the file of `save_act`: this project's, or baselines' own, whose pickled code is not run.

    `num_cpu`, of 2017, changes no result and is not used.
    """
    try:
        return ActWrapper(path)
    except UserError:
        with containers.opened(user_path(path), "a model") as contents:
            names = list(contents.tree) if isinstance(contents.tree, dict) else []
        if not any(_OWN_LAYERS in str(name) for name in names):
            raise
        raise UserError(
            f"{path} holds the variables of a script's own q_func, but not its code. Load it with "
            "deepq.learn(env, q_func=..., total_timesteps=0, load_path=...)."
        ) from None
