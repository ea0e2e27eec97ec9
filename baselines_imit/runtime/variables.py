"""Reads and writes all variables of one scope."""

from __future__ import annotations

from typing import Mapping

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tf import Session, compile_call, tf


class ScopeVariables:
    """Initialises the variables under `scope` and names them relative to it, such as 'pi/mlp_fc0/w'."""

    def __init__(self, session: Session, scope: str) -> None:
        prefix = scope + "/"
        self.by_name = {it.op.name[len(prefix) :]: it for it in tf.global_variables() if it.op.name.startswith(prefix)}
        trainable = {it.op.name for it in tf.trainable_variables()}
        self.trainable = {name: it for name, it in self.by_name.items() if it.op.name in trainable}
        variables = list(self.by_name.values())
        values = [tf.placeholder(it.dtype.base_dtype, it.shape) for it in variables]
        reads, writes = list(map(tf.identity, variables)), list(map(tf.assign, variables, values))
        session.run([it.initializer for it in variables])
        self._read = compile_call(session, [], reads, [])
        self._write = compile_call(session, values, [], writes)

    def read(self) -> dict[str, np.ndarray]:
        return {name: np.array(value) for name, value in zip(self.by_name, self._read())}

    def write(self, values: Mapping[str, np.ndarray]) -> None:
        ours = {name: tuple(it.shape.as_list()) for name, it in self.by_name.items()}
        theirs = {name: np.shape(value) for name, value in values.items()}
        for name in {**ours, **theirs}:
            if ours.get(name) != theirs.get(name):
                raise UserError(
                    f"The saved weights do not fit: {name} is {theirs.get(name, 'absent')} in the file and "
                    f"{ours.get(name, 'absent')} here. Use the network settings that they were trained with."
                )
        self._write(*[values[name] for name in self.by_name])
