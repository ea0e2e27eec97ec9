"""The inputs of `build_train`: a tensor for the network, and the way to feed it."""

from __future__ import annotations

from typing import Any, Sequence

from baselines_imit.common.input import observation_input
from baselines_imit.common.tf_util import adjust_shape, load_state, save_state
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["BatchInput", "ObservationInput", "PlaceholderTfInput", "TfInput", "Uint8Input", "load_state", "save_state"]


class TfInput:
    def __init__(self, name: str = "(unnamed)") -> None:
        self.name = name

    def get(self) -> Tensor:
        raise NotImplementedError

    def make_feed_dict(self, data: Any) -> dict[Tensor, Any]:
        raise NotImplementedError


class PlaceholderTfInput(TfInput):
    def __init__(self, placeholder: Tensor) -> None:
        super().__init__(placeholder.name)
        self._placeholder = self._output = placeholder

    def get(self) -> Tensor:
        return self._output

    def make_feed_dict(self, data: Any) -> dict[Tensor, Any]:
        return {self._placeholder: adjust_shape(self._placeholder, data)}


class ObservationInput(PlaceholderTfInput):
    def __init__(self, observation_space: Space, name: str | None = None) -> None:
        placeholder, encoded = observation_input(observation_space, name=name or "Ob")
        super().__init__(placeholder)
        self._output = self.processed_inpt = encoded


class BatchInput(PlaceholderTfInput):
    def __init__(self, shape: Sequence[int], dtype: Any = "float32", name: str | None = None) -> None:
        super().__init__(tf.placeholder(dtype, [None, *shape], name))


class Uint8Input(BatchInput):
    """Pixels, which the network gets divided by 255."""

    def __init__(self, shape: Sequence[int], name: str | None = None) -> None:
        super().__init__(shape, tf.uint8, name)
        self._output = tf.cast(self._placeholder, tf.float32) / 255
