"""The training settings in a file of stable-baselines or stable-baselines3."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from baselines_imit.storage import containers, recognition
from baselines_imit.storage.unpickle import Record

__all__ = ["read"]

# For each class: the names that only its files hold, and the settings that are taken from such a file.
_MARKS = {"PPO2": ("noptepochs", "n_epochs"), "TRPO": ("cg_iters",)}
_SETTINGS = {
    "PPO2": [
        *("gamma", "lam", "n_steps", "nminibatches", "noptepochs", "learning_rate", "cliprange", "cliprange_vf"),
        *("ent_coef", "vf_coef", "max_grad_norm", "target_kl"),
    ],
    "TRPO": [
        *("gamma", "lam", "timesteps_per_batch", "max_kl", "cg_iters", "cg_damping"),
        *("entcoeff", "vf_stepsize", "vf_iters"),
    ],
}
_THIRD_NAMES = {
    "lam": "gae_lambda",
    "noptepochs": "n_epochs",
    "cliprange": "clip_range",
    "cliprange_vf": "clip_range_vf",
}
_CONSTANT_SCHEDULES = ("constfn.", "constant_fn.", "ConstantSchedule")  # what `learn` wraps a number in


def read(path: Path, class_names: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
    """The settings, and the names of those that are Python code, which is never run.

    Both are empty if the file is from another project, or from an algorithm that is not among `class_names`.
    """
    with containers.opened(path, "a model") as contents:
        if not recognition.is_stable_baselines(contents.tree):
            return {}, []
        saved = contents.tree[0]
        class_name = next((name for name in class_names if any(mark in saved for mark in _MARKS.get(name, ()))), None)
        if class_name is None:
            return {}, []
        is_third = "n_epochs" in saved
        spellings = {name: _THIRD_NAMES.get(name, name) if is_third else name for name in _SETTINGS[class_name]}
        found = {name: saved[spelling] for name, spelling in spellings.items() if spelling in saved}
        if is_third:
            found["nminibatches"] = _minibatches(saved)
            found["cliprange_vf"] = found.get("cliprange_vf") or -1.0  # None there means no clipping
    values = {name: _constant(value) if isinstance(value, Record) else value for name, value in found.items()}
    functions = [name for name in found if isinstance(found[name], Record) and values[name] is None]
    return {name: value for name, value in values.items() if name not in functions}, functions


def _minibatches(saved: Mapping[str, Any]) -> int:
    return max(1, saved["n_steps"] * saved["n_envs"] // saved["batch_size"])


def _leaves(node: Any) -> Iterator[Any]:
    if isinstance(node, Record):
        yield node.name
        node = [node.args, node.state]
    if isinstance(node, (dict, list, tuple)):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _leaves(child)
    else:
        yield node


def _constant(function: Record) -> float | None:
    """The number that a pickled constant schedule holds. None for any other function."""
    leaves = list(_leaves(function))
    numbers = [leaf for leaf in leaves if isinstance(leaf, float)]
    is_constant = any(name in leaf for leaf in leaves if isinstance(leaf, str) for name in _CONSTANT_SCHEDULES)
    return numbers[0] if is_constant and len(numbers) == 1 else None
