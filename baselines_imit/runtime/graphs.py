"""Runs a part of a graph again on other values, as in the body of a loop."""

from __future__ import annotations

from typing import Any, Sequence

from baselines_imit.runtime.tf import Tensor, tf

_CONTROL_FLOW = ("Enter", "Merge", "Switch", "While", "StatelessWhile", "If", "StatelessIf")


def tensor_class() -> type:
    """The exact class of a graph's tensors: `tf.Tensor` up to TensorFlow 2.13, and a subclass of it after."""
    with tf.Graph().as_default():
        return type(tf.placeholder(tf.float32))


def _needs(op: Any) -> list[Any]:
    return [*(it.op for it in op.inputs), *op.control_inputs]


class Subgraph:
    """The operations that compute `outputs` from the placeholders `inputs` and from variables.

    `is_pure` says whether they may be copied: they use no other placeholder, no loop, and nothing random.
    """

    def __init__(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        self._inputs, self._outputs = inputs, outputs
        self._variables = {it.op.name: it for it in tf.global_variables()}
        given, found, waiting = {it.op.name for it in inputs}, {}, [it.op for it in outputs]
        while waiting:
            op = waiting.pop()
            if op.name not in found and op.name not in given:
                found[op.name] = op
                waiting += [] if self._read_by(op) else _needs(op)
        self.ops = sorted(found.values(), key=lambda op: op._id)  # in the order of their making, so inputs come first
        self.variables = [self._variables[name] for name in sorted(set(filter(None, map(self._read_by, self.ops))))]
        self.is_pure = not any(
            op.op_def.is_stateful or op.type in _CONTROL_FLOW or op.type.startswith("Placeholder")
            for op in self.ops
            if not self._read_by(op)
        )

    def _read_by(self, op: Any) -> str | None:
        """The name of the variable whose value `op` gives, if it does."""
        source = op.inputs[0].op if op.type == "ReadVariableOp" else op
        return source.name if source.name in self._variables else None

    def __call__(self, inputs: Sequence[Tensor], variables: Sequence[Tensor]) -> list[Tensor]:
        """Copies the operations into the default graph, with these values for the inputs and for `self.variables`."""
        values = {old.name: new for old, new in zip(self._inputs, inputs)}
        of_variable = {old.op.name: new for old, new in zip(self.variables, variables)}
        for op in self.ops:
            read = self._read_by(op)
            if read:
                results = [of_variable[read]]
            elif op.type == "BiasAdd" and len(op.outputs[0].shape) == 2:  # TensorFlow 1 would fuse it past XLA's reach
                results = [values[op.inputs[0].name] + values[op.inputs[1].name]]
            else:
                attributes = {name: value for name, value in op.node_def.attr.items() if not name.startswith("_")}
                arguments, types = [values[it.name] for it in op.inputs], [it.dtype for it in op.outputs]
                results = tf.get_default_graph().create_op(op.type, arguments, types, attrs=attributes).outputs
            values.update({old.name: new for old, new in zip(op.outputs, results)})
        return [values[it.name] for it in self._outputs]


def compiled(function: Any, inputs: Sequence[Tensor]) -> list[Tensor]:
    """`function(*inputs)`, compiled by XLA at its first run with each set of shapes."""
    if tf.__version__.startswith("1."):
        return tf.xla.experimental.compile(function, list(inputs))
    return tf.function(function, jit_compile=True, autograph=False)(*inputs)


def held_fixed(output: Tensor, varying: Tensor) -> list[Tensor]:
    """The tensors that do not depend on `varying`, but that operations which do are given on the way to `output`.

    Computed once and then fed, they spare each further call all the rest. Constants and variables are left out.
    """
    ops = Subgraph([], [output]).ops
    depends, computed = {varying.op.name}, set()
    for op in ops:
        if any(it.name in depends for it in _needs(op)):
            depends.add(op.name)
        elif op.type == "Placeholder" or any(it.op.name in computed for it in op.inputs):
            computed.add(op.name)
    held: dict[str, Tensor] = {}
    runs = {output.op.name}
    for op in reversed(ops):
        if op.name in runs:
            held.update({it.name: it for it in op.inputs if it.op.name in computed and it.op.name not in depends})
            runs.update(it.op.name for it in op.inputs if it.name not in held)
            runs.update(it.name for it in op.control_inputs)
    return list(held.values())
