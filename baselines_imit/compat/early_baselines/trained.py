"""Two habits of scripts that use what `learn` returns."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

__all__ = ["compare_states_with_empty_lists", "keep_exploring_once_loaded"]


class _State(np.ndarray):
    """`state == []` is False, as it was until NumPy 1.25. In 2017 a policy without memory had the state []."""

    def __eq__(self, other: Any) -> Any:
        return False if isinstance(other, list) and not other else np.asarray(self) == other

    def __ne__(self, other: Any) -> Any:
        return True if isinstance(other, list) and not other else np.asarray(self) != other


def compare_states_with_empty_lists(trained_model: Any) -> None:
    plain = trained_model.TrainedModel.initial_state.fget

    def initial_state(model: Any) -> Any:
        state = plain(model)
        return None if state is None else state.view(_State)

    trained_model.TrainedModel.initial_state = property(initial_state)


def keep_exploring_once_loaded(deepq: Any) -> None:
    """baselines saved epsilon with the weights. A model that is only loaded gets the one with which a run ends."""
    usual = deepq.learn

    @functools.wraps(usual)
    def learn(*args: Any, **kwargs: Any) -> Any:
        model = usual(*args, **kwargs)
        if isinstance(model, deepq.Deepq) and model.settings.load_path is not None and not model.num_timesteps:
            model.epsilon = 0.0 if model.settings.param_noise else model.settings.exploration_final_eps
        return model

    deepq.learn = learn
