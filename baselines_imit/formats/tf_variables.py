"""Puts the saved variables of a TensorFlow network together as layers: by their order, or by their names."""

from __future__ import annotations

import re
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from baselines_imit.common.models import Mlp
from baselines_imit.formats.description import Hidden, Weights, dense_layer
from baselines_imit.formats.matching_networks import LSTM_NORMS
from baselines_imit.runtime.mixed_layers import Conv, Lstm, MaxPool, Residual
from baselines_imit.storage.limits import Refused

__all__ = ["Named", "convolutions", "has_convolutions", "layers_in_order", "matrix_of", "numbered", "width_of"]

# No file records strides. These go with the kernel sizes in the networks of Mnih et al. 2013 and 2015.
_STRIDES = {(8, 4): (4, 2), (8, 4, 3): (4, 2, 1)}


def convolutions(kernels: Sequence[Weights], pad: str) -> list[Hidden]:
    """ReLU convolutions, from each one's (kernel [size, size, in, out], bias)."""
    if any(kernel.ndim != 4 for kernel, *_ in kernels):
        raise ValueError("a dense layer has the name of a convolution")
    sizes = tuple(len(kernel) for kernel, *_ in kernels)
    if kernels and (sizes not in _STRIDES or any(len(it) != 2 or it[0].shape[1] != len(it[0]) for it in kernels)):
        raise Refused(f"it is a custom convolutional network (kernel sizes {sizes}), whose strides it does not record")
    return [Conv(w, b.ravel(), stride, pad, "relu") for (w, b), stride in zip(kernels, _STRIDES.get(sizes, ()))]


def has_convolutions(layers: Sequence[Hidden]) -> bool:
    return any(isinstance(layer, Conv) for layer in layers)


def matrix_of(layer: Any) -> np.ndarray:
    """The weights that the layer's input meets."""
    return layer[0] if isinstance(layer, tuple) else layer.wx if isinstance(layer, Lstm) else layer.w


def width_of(layer: Any) -> int:
    return len(layer.wh) if isinstance(layer, Lstm) else matrix_of(layer).shape[-1]


def layers_in_order(arrays: Sequence[Any], pad: str = "VALID") -> list[Any]:
    """From variables in the order of their creation: each matrix or kernel, with the vectors that follow it.

    A log std [1, A] comes out as a tuple of one array. The dense layer after convolutions gets their ReLU.
    """
    groups: list[Weights] = []
    for array in map(np.asarray, arrays):
        is_kernel_bias = bool(groups) and len(groups[-1]) == 1 and groups[-1][0].ndim == 4
        if array.ndim > 1 and not is_kernel_bias:
            groups.append((array,))
        elif array.ndim > 0 and groups:
            groups[-1] += (array,)
    layers: list[Any] = []
    while groups:
        count = next((index for index, group in enumerate(groups) if group[0].ndim != 4), len(groups))
        if count:
            layers += [*convolutions(groups[:count], pad), dense_layer(groups[count], "relu")]
            del groups[: count + 1]
        elif len(groups) > 1 and _is_lstm(*groups[:2]):
            layers.append(_lstm(groups.pop(0), groups.pop(0)))
        else:
            layers.append(groups.pop(0))
    return layers


def _is_lstm(first: Weights, second: Weights) -> bool:
    """wx has no bias of its own, and wh is [units, 4 * units]."""
    gates = first[0].shape[1]
    vectors_fit = (len(first), len(second)) in ((1, 2), (1, 8), (3, 6))
    return vectors_fit and len(first[0]) > 1 and second[0].shape == (gates / 4, gates)


def _lstm(first: Weights, second: Weights) -> Lstm:
    if len(first) == 3:  # baselines makes each gain beside its matrix, and stable-baselines all at the end
        (wx, gx, bx), (wh, gh, bh, b, gc, bc) = first, second
        return Lstm(wx, wh, b, [gx, bx, gh, bh, gc, bc])
    return Lstm(first[0], second[0], second[1], list(second[2:]))


def numbered(name: str) -> Callable[[int], str]:
    """How TensorFlow names the layers that share a name: name, name_1, name_2, ..."""
    return lambda index: f"{name}_{index}" if index else name


class Named:
    """The variables in one scope, with weights spelt `w` and biases `b`. Remembers which have been taken."""

    def __init__(self, variables: Mapping[str, np.ndarray], scope: str = "") -> None:
        self.arrays = {}
        for name, array in variables.items():
            if name.startswith(scope):
                name = re.sub(r"/(kernel|weights|W)$", "/w", name[len(scope) :])
                self.arrays[re.sub(r"/(bias|biases)$", "/b", name)] = array
        self._taken: set[str] = set()

    def _take(self, scope: str, *parts: str) -> Weights:
        names = [f"{scope}/{part}" for part in parts if f"{scope}/{part}" in self.arrays]
        self._taken.update(names)
        return tuple(self.arrays[name] for name in names)

    def layer(self, *spellings: str) -> Weights | None:
        """The weights and bias under the first of these names that exists."""
        return next((self._take(name, "w", "b") for name in spellings if f"{name}/w" in self.arrays), None)

    def series(self, name_of: Callable[[int], str], norms_in: str | None = None) -> list[Weights]:
        """Layers 0, 1, ... as far as they exist, each with its layer normalisation in the scope `norms_in`."""
        layers: list[Weights] = []
        while f"{name_of(len(layers))}/w" in self.arrays:
            index = len(layers)
            norm = () if norms_in is None else self._take(norms_in + Mlp.norm_scope(index), "beta", "gamma")
            layers.append(self._take(name_of(index), "w", "b") + norm)
        return layers

    def network(self, scope: str) -> list[Hidden]:
        """Any of the networks of baselines' models.py, or of the policies that came before them."""
        layers = convolutions(self.series(lambda index: f"{scope}c{index + 1}"), "VALID")
        layers += convolutions(self.series(lambda index: f"{scope}l{index + 1}"), "VALID")
        if layers:
            layers.append(dense_layer(self.layer(f"{scope}fc1", f"{scope}lin") or (), "relu"))
        layers += convolutions(self.series(numbered(f"{scope}convnet/Conv")), "SAME")
        layers += convolutions(self.series(lambda index: f"{scope}convnet/c{index}"), "SAME")
        layers += _impala(self.series(lambda index: f"{scope}layer_{index}"))
        layers += self.series(lambda index: f"{scope}mlp_fc{index}", norms_in=scope)
        for name in (f"{scope}lstm", f"{scope}lnlstm", f"{scope}lstm1"):
            if f"{name}/wx" in self.arrays:
                wx, wh, b, *norms = self._take(name, "wx", "wh", "b", *LSTM_NORMS)
                layers.append(Lstm(wx, wh, b, norms))
        return layers

    def check_all_taken(self, acting: str) -> None:
        """Refuses a network that has more layers than were taken, among the names that match `acting`."""
        left = [name for name in self.arrays if name not in self._taken and re.match(acting, name)]
        left = [name for name in left if name.endswith(("/w", "/wx", "/gamma"))]
        if left:
            raise Refused(f"it is a custom network, and only its author's code says what {left[0]} does")


def _impala(weights: Sequence[Weights]) -> list[Hidden]:
    """Groups of a convolution, a pooling and two residual blocks; then a dense layer."""
    if not weights:
        return []
    *kernels, dense = [(w, b.ravel()) for w, b in weights]
    if not kernels or len(kernels) % 5 or any(w.shape[:2] != (3, 3) or w.ndim != 4 for w, _ in kernels):
        raise Refused("it is a custom network, with the names of impala_cnn but other layers")
    layers: list[Hidden] = []
    for start in range(0, len(kernels), 5):
        first, *inner = kernels[start : start + 5]
        last_activation = "relu" if start + 5 == len(kernels) else "identity"
        layers += [Conv(*first, 1, "SAME", "identity"), MaxPool(3, 2)]
        layers += [Residual(*inner[0], *inner[1], "identity"), Residual(*inner[2], *inner[3], last_activation)]
    return [*layers, dense_layer(dense, "relu")]
