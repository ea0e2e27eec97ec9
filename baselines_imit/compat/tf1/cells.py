"""`tf.contrib.rnn`: TensorFlow 1's cells, which version 2 still carries outside its API, and those of contrib alone."""

from __future__ import annotations

from typing import Any

from tensorflow.python.keras.layers.legacy_rnn.rnn_cell_impl import (
    BasicLSTMCell,
    BasicRNNCell,
    DeviceWrapper,
    DropoutWrapper,
    GRUCell,
    LayerRNNCell,
    LSTMCell,
    LSTMStateTuple,
    MultiRNNCell,
    ResidualWrapper,
    RNNCell,
)

from baselines_imit.compat.tf_contrib import layer_norm
from baselines_imit.runtime.tf import Tensor, tf

__all__ = [
    "BasicLSTMCell",
    "BasicRNNCell",
    "DeviceWrapper",
    "DropoutWrapper",
    "GRUBlockCell",
    "GRUBlockCellV2",
    "GRUCell",
    "LSTMBlockCell",
    "LSTMCell",
    "LSTMStateTuple",
    "LayerNormBasicLSTMCell",
    "LayerRNNCell",
    "MultiRNNCell",
    "OutputProjectionWrapper",
    "RNNCell",
    "ResidualWrapper",
    "static_bidirectional_rnn",
    "static_rnn",
    "static_state_saving_rnn",
]

static_bidirectional_rnn = tf.nn.static_bidirectional_rnn
static_rnn = tf.nn.static_rnn
static_state_saving_rnn = tf.nn.static_state_saving_rnn


class GRUBlockCell(GRUCell):
    """The block cells were faster kernels for the same equations. This one's variables are named as GRUCell's."""

    def __init__(self, num_units: int, *, reuse: Any = None, name: str = "gru_cell") -> None:
        super().__init__(num_units, reuse=reuse, name=name)


GRUBlockCellV2 = GRUBlockCell


class LSTMBlockCell(LSTMCell):
    def __init__(self, num_units: int, forget_bias: float = 1.0, *, reuse: Any = None, name: str = "lstm_cell") -> None:
        super().__init__(num_units, forget_bias=forget_bias, reuse=reuse, name=name)


def _linear(x: Tensor, size: int, has_bias: bool) -> Tensor:
    y = tf.matmul(x, tf.get_variable("kernel", [x.shape[-1], size], x.dtype))
    return y + tf.get_variable("bias", [size], x.dtype, tf.zeros_initializer()) if has_bias else y


class OutputProjectionWrapper(RNNCell):
    """A cell, followed by a dense layer."""

    def __init__(self, cell: Any, output_size: int, activation: Any = None, reuse: Any = None) -> None:
        super().__init__(_reuse=reuse)
        self._cell, self._size, self._activation = cell, output_size, activation

    state_size = property(lambda self: self._cell.state_size)
    output_size = property(lambda self: self._size)

    def call(self, inputs: Tensor, state: Any) -> Any:
        output, state = self._cell(inputs, state)
        output = _linear(output, self._size, has_bias=True)
        return output if self._activation is None else self._activation(output), state


class LayerNormBasicLSTMCell(RNNCell):
    """An LSTM whose gates and memory are each normalised, with dropout on what is written to the memory."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        *,
        activation: Any = None,
        dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._size, self._forget_bias, self._activation = num_units, forget_bias, activation or tf.tanh
        self._keep, self._seed = dropout_keep_prob, dropout_prob_seed

    state_size = property(lambda self: LSTMStateTuple(self._size, self._size))
    output_size = property(lambda self: self._size)

    def call(self, inputs: Tensor, state: Any) -> Any:
        memory, output = state
        parts = tf.split(_linear(tf.concat([inputs, output], 1), 4 * self._size, has_bias=False), 4, axis=1)
        scopes = ("input", "transform", "forget", "output")
        write, candidate, forget, read = (_normalised(part, scope) for part, scope in zip(parts, scopes))
        candidate = tf.nn.dropout(self._activation(candidate), keep_prob=self._keep, seed=self._seed)
        memory = memory * tf.sigmoid(forget + self._forget_bias) + tf.sigmoid(write) * candidate
        memory = _normalised(memory, "state")
        output = self._activation(memory) * tf.sigmoid(read)
        return output, LSTMStateTuple(memory, output)


def _normalised(x: Tensor, scope: str) -> Tensor:
    """The gain is made before the shift, as it was, since scripts restore weights by position."""
    with tf.variable_scope(scope):
        tf.get_variable("gamma", x.shape[-1:], initializer=tf.ones_initializer())
    return layer_norm(x, reuse=tf.AUTO_REUSE, scope=scope)
