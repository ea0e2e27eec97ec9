"""Finds the built-in network that computes the same as another project's layers, so that they can be trained on."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from baselines_imit.runtime.mixed_layers import AnyLayer, Conv, Lstm, Residual
from baselines_imit.runtime.policy import Layer, Scaling

__all__ = ["LSTM_NORMS", "match"]

LSTM_NORMS = ("gx", "bx", "gh", "bh", "gc", "bc")
# The filters of each convolution, and the width of the dense layer. Kernels and strides are the usual ones.
_CNN, _CNN_SMALL, _IMPALA_WIDTH = ([32, 64, 64], 512), ([8, 16], 128), 256


def match(scalings: Sequence[Scaling], layers: Sequence[AnyLayer]) -> tuple[str | None, dict[str, np.ndarray]]:
    """The network as text and the policy's variables, or (None, {}). The last of `layers` is the head."""
    *features, head = layers
    lstm: Any = features.pop() if features and isinstance(features[-1], Lstm) else None
    takes_pixels = len(scalings) == 1 and np.all(scalings[0].mean == 0) and np.all(scalings[0].std == 255)
    name, keywords, variables = _image_network(features) if takes_pixels else (None, [], {})
    if lstm is not None:
        keywords = [f"nlstm={len(lstm.wh)}", *(["layer_norm=True"] if lstm.norms else []), *keywords]
        parts = {"wx": lstm.wx, "wh": lstm.wh, "b": lstm.b, **dict(zip(LSTM_NORMS, lstm.norms))}
        variables.update({f"pi/{'lnlstm' if lstm.norms else 'lstm'}/{part}": array for part, array in parts.items()})
        name = "lstm" if not features and not scalings else "cnn_lstm" if name == "cnn" else None
    if name is None or not isinstance(head, Layer):
        return None, {}
    return f"{name}({', '.join(keywords)})", {**variables, "pi/w": head.w, "pi/b": head.b}


def _image_network(layers: Sequence[Any]) -> tuple[str | None, list[str], dict[str, np.ndarray]]:
    """Its name, its keywords and its variables."""
    dense = [layer for layer in layers if isinstance(layer, (Layer, Lstm))]
    convolutions = [layer for layer in layers if isinstance(layer, Conv)]
    if not convolutions or len(dense) != 1 or not isinstance(dense[0], Layer):
        return None, [], {}
    filters, width = [len(layer.b) for layer in convolutions], len(dense[0].b)
    if any(isinstance(layer, Residual) for layer in layers):
        name, keywords = ("impala_cnn" if width == _IMPALA_WIDTH else None), [f"depths={filters}"]
        weighted = [part for layer in layers for part in _with_weights(layer)]
        scopes = [f"layer_{number}" for number in range(len(weighted))]
    else:
        name = "cnn" if (filters, width) == _CNN else "cnn_small" if (filters, width) == _CNN_SMALL else None
        keywords = [] if convolutions[0].pad == "VALID" else ["pad='SAME'"]
        weighted = [*convolutions, dense[0]]
        scopes = [*(f"c{number + 1}" for number in range(len(convolutions))), "fc1"]
    variables = {}
    for scope, layer in zip(scopes, weighted):
        variables[f"pi/{scope}/w"] = layer.w
        variables[f"pi/{scope}/b"] = layer.b.reshape(1, 1, 1, -1) if isinstance(layer, Conv) else layer.b
    return name, keywords, variables


def _with_weights(layer: AnyLayer) -> Sequence[Any]:
    if isinstance(layer, Residual):
        return layer.convolutions()
    return [layer] if isinstance(layer, (Conv, Layer)) else []
