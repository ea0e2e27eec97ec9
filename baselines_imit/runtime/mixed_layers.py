"""Convolutional and recurrent layers in NumPy, to run other projects' networks without the software that made them.

Images are [batch, height, width, channels]. Padding is TensorFlow's: 'VALID' or 'SAME'.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Sequence, Union

import numpy as np

from baselines_imit.runtime import activations
from baselines_imit.runtime.policy import Dense, Layer

__all__ = ["KINDS", "AnyLayer", "Conv", "GsdeHead", "Lstm", "MaxPool", "Residual", "Sequential", "count_windows"]

_LSTM_NORM_EPSILON = 1e-5
_GSDE_MIN_VARIANCE = 1e-6


def count_windows(length: int, size: int, stride: int, pad: str) -> int:
    """The length of a convolution's output along one axis."""
    return (length - (size if pad == "VALID" else 1)) // stride + 1


def _windows(images: np.ndarray, size: int, stride: int, pad: str, fill: float = 0.0) -> np.ndarray:
    """[batch, rows, columns, size, size, channels]: the pixels beneath each position of a square window."""
    counts = [count_windows(length, size, stride, pad) for length in images.shape[1:3]]
    if min(counts) < 1:
        raise ValueError(f"images of shape {images.shape[1:]} are smaller than a kernel of size {size}")
    missing = [max((count - 1) * stride + size - length, 0) for count, length in zip(counts, images.shape[1:3])]
    if any(missing):
        margins = [(total // 2, total - total // 2) for total in missing]
        images = np.pad(images, [(0, 0), *margins, (0, 0)], constant_values=fill)
    image, row, column, channel = images.strides
    shape = (len(images), *counts, size, size, images.shape[3])
    return np.lib.stride_tricks.as_strided(images, shape, (image, stride * row, stride * column, row, column, channel))


@dataclass
class Conv:
    w: np.ndarray  # [size, size, in, out]
    b: np.ndarray  # [out]
    stride: int
    pad: str
    activation: str

    def __call__(self, images: np.ndarray) -> np.ndarray:
        windows = _windows(images, len(self.w), self.stride, self.pad)
        return activations.NUMPY[self.activation](np.tensordot(windows, self.w, 3) + self.b)


@dataclass
class MaxPool:
    size: int
    stride: int

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return _windows(images, self.size, self.stride, "SAME", -np.inf).max((3, 4))


@dataclass
class Residual:
    """IMPALA's block: activation(x + conv2(relu(conv1(relu(x)))))."""

    w1: np.ndarray
    b1: np.ndarray
    w2: np.ndarray
    b2: np.ndarray
    activation: str

    def convolutions(self) -> tuple[Conv, Conv]:
        return Conv(self.w1, self.b1, 1, "SAME", "relu"), Conv(self.w2, self.b2, 1, "SAME", "identity")

    def __call__(self, images: np.ndarray) -> np.ndarray:
        first, second = self.convolutions()
        return activations.NUMPY[self.activation](images + second(first(np.maximum(images, 0))))


@dataclass
class Lstm:
    """The gates lie in baselines' order: input, forget, output, candidate. A state is the cell, then the output."""

    wx: np.ndarray  # [in, 4 * units]
    wh: np.ndarray  # [units, 4 * units]
    b: np.ndarray
    norms: Sequence[np.ndarray] = ()  # with layer normalisation: gx, bx, gh, bh, gc, bc

    def __call__(self, x: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sigmoid = activations.NUMPY["sigmoid"]
        cell, output = np.split(state, 2, axis=1)
        from_input = self._normalised(x.reshape(len(x), -1) @ self.wx, 0)
        from_output = self._normalised(output @ self.wh, 1)
        write, keep, read, candidate = np.split(from_input + from_output + self.b, 4, axis=1)
        cell = sigmoid(keep) * cell + sigmoid(write) * np.tanh(candidate)
        output = sigmoid(read) * np.tanh(self._normalised(cell, 2))
        return output, np.concatenate([cell, output], 1)

    def _normalised(self, x: np.ndarray, index: int) -> np.ndarray:
        if not self.norms:
            return x
        gain, bias = self.norms[2 * index : 2 * index + 2]
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + _LSTM_NORM_EPSILON) * gain + bias


@dataclass
class GsdeHead:
    """The means, then the log standard deviations, of state-dependent exploration (Raffin et al., arXiv:2005.05719).

    The noise is x @ e for a Gaussian matrix e, so its variance is x^2 @ std^2.
    """

    w: np.ndarray
    b: np.ndarray
    std: np.ndarray  # [in, actions]
    clip: float  # of the means

    def __call__(self, x: np.ndarray) -> np.ndarray:
        x = x.reshape(len(x), -1)
        mean = np.clip(x @ self.w + self.b, -self.clip, self.clip)
        variance = np.square(x) @ np.square(self.std) + _GSDE_MIN_VARIANCE
        return np.concatenate([mean, 0.5 * np.log(variance)], 1)


AnyLayer = Union[Layer, Conv, MaxPool, Residual, Lstm, GsdeHead]
KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Layer, Conv, MaxPool, Residual, Lstm, GsdeHead)}


class Sequential:
    """Runs layers of any kinds as a `Policy`'s network. The states of its LSTMs lie side by side."""

    def __init__(self, layers: Sequence[AnyLayer]) -> None:
        self._steps: list[Any] = [Dense([layer]) if isinstance(layer, Layer) else layer for layer in layers]
        self._state_sizes = [2 * len(layer.wh) for layer in layers if isinstance(layer, Lstm)]
        self.is_recurrent = bool(self._state_sizes)

    def __call__(self, x: np.ndarray, state: np.ndarray | None = None) -> Any:
        x = x.astype(np.float32)
        if state is None:
            state = np.zeros((len(x), sum(self._state_sizes)))
        before = np.split(np.asarray(state, np.float32), np.cumsum(self._state_sizes[:-1], dtype=int), axis=1)
        after: list[np.ndarray] = []
        for step in self._steps:
            if isinstance(step, Lstm):
                x, own_state = step(x, before[len(after)])
                after.append(own_state)
            else:
                x = step(x)
        return (x, np.concatenate(after, 1)) if self.is_recurrent else x
