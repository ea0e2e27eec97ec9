"""Made-up episodes, and ways to write them as other projects do."""

import json
import pickle
import sys
import types
from pathlib import Path

import h5py
import numpy as np

from baselines_imit import Trajectory

LIMIT = 12  # the time limit of the made-up task


class Recording:
    """Episodes of a random walk, which end by themselves or at the time limit, and their steps as columns."""

    def __init__(self, seed):
        rng = np.random.RandomState(seed)
        self.width = rng.randint(3, 6)
        action_shape = [None, (1,), (2,), (self.width,)][seed % 4]
        lengths = rng.permutation([LIMIT, LIMIT, *rng.randint(2, LIMIT, size=rng.randint(2, 5))])
        self.episodes = [
            Trajectory(
                obs=rng.normal(size=self.width) + np.cumsum(0.05 * rng.normal(size=(length + 1, self.width)), 0),
                acts=rng.normal(size=(length, *action_shape)) if action_shape else rng.randint(3, size=length),
                rews=rng.normal(size=length),
                terminal=bool(length < LIMIT),
            )
            for length in lengths
        ]
        self.lengths = lengths
        self.obs = np.concatenate([it.obs[:-1] for it in self.episodes])
        self.next = np.concatenate([it.obs[1:] for it in self.episodes])
        self.acts = np.concatenate([it.acts for it in self.episodes])
        self.rews = np.concatenate([it.rews for it in self.episodes])
        self.label = np.repeat(np.arange(len(lengths)), lengths)
        self.time = np.concatenate([np.arange(length) for length in lengths])
        self.done = self.time == lengths[self.label] - 1
        self.truncated = self.time == LIMIT - 1
        self.terminated = self.done & ~self.truncated

    def columns(self, names):
        return [getattr(self, name) for name in names.split()]

    def steps(self, names):
        """Tuples, with Python's own numbers for the scalars."""
        return list(zip(*[list(column) if column.ndim > 1 else column.tolist() for column in self.columns(names)]))

    def named(self, **names):
        return {name: getattr(self, column) for name, column in names.items()}

    def by_episode(self, rows):
        return [rows[end - length : end] for length, end in zip(self.lengths, np.cumsum(self.lengths))]

    def padded(self, column, filler=0):
        padding = [np.full((LIMIT - length, *column.shape[1:]), filler, column.dtype) for length in self.lengths]
        return np.array([np.concatenate(pair) for pair in zip(self.by_episode(column), padding)])

    def parts(self, obs):
        return {"velocity": obs[..., 2:], "arm": {"y": obs[..., 1:2], "x": obs[..., :1]}}


def instance(name, **attributes):
    """An object of another project's class, which exists only while it is pickled."""
    thing = type(name, (), {"__module__": "their_project"})()
    vars(thing).update(attributes)
    return thing


def pickled(value, path="data", protocol=4):
    kind = type(value)
    is_foreign = kind.__module__ == "their_project"
    if is_foreign:
        sys.modules["their_project"] = types.SimpleNamespace(**{kind.__name__: kind})
    Path(path).write_bytes(pickle.dumps(value, protocol))
    sys.modules.pop("their_project", None)
    return path


def npz(arrays):
    np.savez("data.npz", **arrays)
    return "data.npz"


def hdf5(tree):
    def write(group, node):
        for name, value in node.items():
            write(group.create_group(name), value) if isinstance(value, dict) else group.update({name: value})

    with h5py.File("data", "w") as file:
        write(file, tree)
    return "data"


def csv(columns, path="data.csv", delimiter=","):
    cells = {}
    for name, column in columns.items():
        cells.update({f"{name}_{i}": it for i, it in enumerate(column.T)} if column.ndim > 1 else {name: column})
    rows = [list(cells), *zip(*[map(str, column.tolist()) for column in cells.values()])]
    Path(path).write_text("".join(delimiter.join(row) + "\n" for row in rows))
    return path


def json_lines(documents, path="data.json"):
    Path(path).write_text("".join(json.dumps(it, default=np.ndarray.tolist) + "\n" for it in documents))
    return path


def ring(column, spare=0, start=0):
    return np.roll(np.concatenate([column, np.zeros_like(column[:spare])]), start, 0)
