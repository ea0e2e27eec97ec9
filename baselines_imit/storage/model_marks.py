"""The marks by which another project's model is known, also one that cannot be run here."""

from __future__ import annotations

import re
from typing import Any, Mapping

import numpy as np

from baselines_imit.storage.unpickle import Record

__all__ = ["is_model", "is_saved_act", "is_saved_policy", "why_unusable"]

_NEEDS_CODE = "only its author's code can run it. Record demonstrations with that code"
_ONNX_START = re.compile(rb"\x08[\x03-\x1f][\x12\x3a]")  # the IR version, then the producer or the graph


def is_model(tree: Any) -> bool:
    if isinstance(tree, dict) and "paths" in tree:  # an rllab snapshot with its episodes serves as demonstrations
        return False
    marks = (_is_tf_variables, _is_cnn_list, is_saved_act, is_saved_policy, why_unusable)
    return any(has_mark(tree) for has_mark in marks)


def _is_tf_variables(tree: Any) -> bool:
    names = [str(name).partition(":")[0] for name in tree] if isinstance(tree, Mapping) else []
    has_weights = any(name.endswith(("/w", "/W", "/kernel", "/weights")) for name in names)
    return has_weights and any(name.endswith(("/b", "/bias", "/biases")) for name in names)


def is_saved_act(tree: Any) -> bool:
    """deepq's pair of a zip and the arguments of `build_act`."""
    is_pair = isinstance(tree, tuple) and len(tree) == 2
    return is_pair and isinstance(tree[0], bytes) and isinstance(tree[1], dict) and "q_func" in tree[1]


def is_saved_policy(tree: Any) -> bool:
    """What `policy.save` of stable-baselines3 writes."""
    return isinstance(tree, dict) and set(tree) == {"state_dict", "data"} and "action_space" in tree["data"]


def _is_cnn_list(tree: Any) -> bool:
    """A kernel and its biases, and then more layers."""
    is_arrays = isinstance(tree, list) and len(tree) > 5 and all(isinstance(it, np.ndarray) for it in tree)
    return is_arrays and tree[0].ndim == 4 and tree[1].size == tree[0].shape[-1]


def _is_state_dict(tree: Any) -> bool:
    return isinstance(tree, dict) and all(any(str(name).endswith(it) for name in tree) for it in (".weight", ".bias"))


def _is_torch_module(tree: Any) -> bool:
    return isinstance(tree, Record) and "_modules" in tree.fields


def _parts_of_a_checkpoint(tree: Any) -> list[Any]:
    """People save networks in a dict or a tuple, beside optimisers and counters. Arrays there would be a recording."""
    parts = list(tree.values()) if isinstance(tree, dict) else list(tree) if isinstance(tree, tuple) else []
    return [] if any(isinstance(part, (np.ndarray, list)) for part in parts) else parts


def why_unusable(tree: Any) -> str | None:
    """A clause that says what the file is, for a sound model that no reader takes."""
    if isinstance(tree, bytes):
        return "it is an ONNX model, which ONNX Runtime runs" if _ONNX_START.match(tree) else None
    if is_saved_policy(tree):
        return None
    for part in [tree, *_parts_of_a_checkpoint(tree)]:
        if _is_torch_module(part):
            return f"it is a pickled PyTorch network ({part.name[:80]}), and {_NEEDS_CODE}"
        if _is_state_dict(part) and any(str(name).startswith(("mlp_extractor.", "actor_target.mu")) for name in part):
            return "it is the weights of a stable-baselines3 policy without its settings. Give the whole .zip"
        if _is_state_dict(part):
            return f"it holds the weights of a PyTorch network without the network, so {_NEEDS_CODE}"
    if isinstance(tree, dict) and isinstance(tree.get("policy"), Record) and "itr" in tree:
        return f"it is a snapshot of rllab or garage ({tree['policy'].short_name[:80]}), and {_NEEDS_CODE}"
    if "model_weights" in getattr(tree, "keys", tuple)() or "layer_names" in getattr(tree, "attributes", ()):
        return f"it is a Keras network, and {_NEEDS_CODE}"
    return None
