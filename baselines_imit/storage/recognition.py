"""Tells what kind of thing a file holds, so that the wrong kind gets a message that says what it is."""

from __future__ import annotations

import re
from typing import Any, Mapping

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.storage import model_marks
from baselines_imit.storage.containers import Contents
from baselines_imit.storage.limits import Refused
from baselines_imit.storage.unpickle import Record

NAMES = {
    "policy": "a model",
    "demonstrations": "demonstrations",
    "statistics": "statistics",
    "state": "a learner's state",
    "log": "a log",
    "runs": "several runs",
    "reward": "a learned reward",
    "inverse_model": "an inverse model",
    "exploration": "BCO's exploration",
}
_REMEDIES = {
    ("policy", "demonstrations"): "Make demonstrations from it with `record {path} --out FILE`.",
    ("demonstrations", "policy"): "Give it as --expert_trajs_path, and a model file or a run folder here.",
    ("statistics", "policy"): "Give it with --stats, beside its model.",
    ("policy", "reward"): "Give a reward-<i> or reward-final file, or the folder of a gail, bgail or airl run.",
    ("reward", "policy"): "Give it as --reward_path, and a model file or a run folder here.",
    ("state", "policy"): "Give a model-<i> or model-final file, or a run folder.",
}
_POLICY_KEY = re.compile(r"snapshots|(Gaussian|Gibbs)Policy|.*pi/.*")
_LOG_COLUMNS = (
    rb"EpRewMean|eprewmean|ep_re(w|ward)_mean|total_timesteps|episode reward"
    rb"|AverageEpRet|TotalEnvInteracts|AverageReturn|episode_reward_mean"
)
_LOG_START = re.compile(rb'\W*"?t_start|.*(' + _LOG_COLUMNS + rb")", re.DOTALL)


def kind_of(contents: Contents) -> str:
    """One of NAMES. What nothing marks as another kind is taken for demonstrations, which come in the most forms."""
    tree = contents.tree
    if contents.container == "own":
        kind = tree[0]["format"].rpartition(".")[2]
        return "policy" if kind == "model" else kind
    if model_marks.is_model(tree):
        return "policy"
    if contents.container == "text":
        return "log" if _LOG_START.match(tree.replace(b"\0", b"")) else "demonstrations"
    if contents.container in ("sb-zip", "checkpoint") or is_stable_baselines(tree) or _is_weight_list(tree):
        return "policy"
    if isinstance(tree, Mapping):
        return "policy" if any(_POLICY_KEY.fullmatch(str(key)) for key in tree) else "demonstrations"
    parts = tree if isinstance(tree, (tuple, list)) and len(tree) == 2 else [tree]
    return "statistics" if all(part is None or _is_statistics(part) for part in parts) else "demonstrations"


def is_stable_baselines(tree: Any) -> bool:
    return isinstance(tree, tuple) and len(tree) == 2 and isinstance(tree[0], Mapping) and "action_space" in tree[0]


def _is_weight_list(tree: Any) -> bool:
    """A layer's weights and biases, and then more layers."""
    arrays = isinstance(tree, list) and len(tree) > 5 and all(isinstance(it, np.ndarray) for it in tree)
    return arrays and tree[0].ndim == 2 and tree[1].shape == tree[0].shape[1:]


def _is_statistics(part: Any) -> bool:
    return isinstance(part, Record) and ({"mean", "var"} <= set(part.fields) or "ret_rms" in part.fields)


def expect(contents: Contents, *kinds: str) -> None:
    found, path = kind_of(contents), contents.path
    if found in kinds:
        return
    if found == "demonstrations" and contents.container != "own":  # which is only a guess
        raise Refused(f"it holds {describe(contents.tree)}, not {NAMES[kinds[0]]}; `inspect` tells more")
    remedy = _REMEDIES.get((found, kinds[0]), "Check the path.").format(path=path)
    raise UserError(f"{path} holds {NAMES[found]}, not {NAMES[kinds[0]]}. {remedy}")


def describe(tree: Any) -> str:
    """A few words on a value of unknown layout."""
    if isinstance(tree, Mapping):
        return f"the entries {', '.join(str(key)[:30] for key in list(tree)[:8]) or '(none)'}"
    if isinstance(tree, Record):
        return f"an object of {tree.name[:80]}"
    if isinstance(tree, np.ndarray):
        return f"an array of the shape {tree.shape}"
    if isinstance(tree, (list, tuple)) and tree:
        return f"a {type(tree).__name__} of {len(tree)} that starts with {describe(tree[0])}"
    return "text" if isinstance(tree, bytes) else f"a value of the type {type(tree).__name__}"
