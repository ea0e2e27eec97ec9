"""Reads the statistics of a VecNormalize from any file that holds them, as `VecNormalize.statistics` gives them."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, Mapping

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.policy import Scaling
from baselines_imit.storage import archive, containers, recognition
from baselines_imit.storage.limits import Refused

VERSION = 1
_MODEL_VERSION = 2  # a model file has its statistics too
NONE: dict[str, Any] = {
    "ob_rms": None,
    "ret_rms": None,
    "clipob": 10.0,
    "cliprew": 10.0,
    "gamma": 0.99,
    "epsilon": 1e-8,
}
FILE_NAME = re.compile(r"obs?_rms\.pkl|vec_?normalize.*|.*vec_?norm.*\.pkl|rms(-\d+|\.pkl)")


def moments(mean: Any, var: Any, count: Any) -> dict[str, Any]:
    mean, var = np.asarray(mean, float), np.asarray(var, float)
    if (
        mean.shape != var.shape
        or not np.isfinite(mean + var).all()
        or np.any(var < 0)
        or not 0 <= float(count) < np.inf
    ):
        raise Refused("its statistics are not a valid mean and variance")
    return {"mean": mean.tolist(), "var": var.tolist(), "count": float(count)}


def scaling_of(statistics: Mapping[str, Any]) -> list[Scaling]:
    rms = statistics["ob_rms"]
    if rms is None:
        return []
    return [Scaling(np.array(rms["mean"]), np.sqrt(np.array(rms["var"]) + statistics["epsilon"]), statistics["clipob"])]


def in_variables(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Those of baselines' VecNormalize(use_tf=True), whose variable `std` holds the variance."""
    found = [name for name in ("ob_rms", "ret_rms") if f"{name}/mean" in variables]
    return {
        **NONE,
        **{name: moments(*[variables[f"{name}/{part}"] for part in ("mean", "std", "count")]) for name in found},
    }


def read_statistics(path: Path) -> tuple[dict[str, Any], str]:
    """The statistics and the name of their format. A folder, or obs_rms.pkl, stands for it and its ret_rms.pkl."""
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if FILE_NAME.fullmatch(file.name))
        if not files or (len(files) > 1 and not (path / "obs_rms.pkl").exists()):
            raise UserError(f"The folder {path} holds {len(files)} files of statistics. Give the one to use.")
        path = files[0] if len(files) == 1 else path / "obs_rms.pkl"
    with containers.opened(containers.checkpoint_index(path) or path, "statistics") as contents:
        recognition.expect(contents, "statistics", "policy")
        statistics, name = _read(contents)
    partner = path.with_name("ret_rms.pkl")
    if name == "running-mean-std" and statistics["ob_rms"] and path.name == "obs_rms.pkl" and partner.is_file():
        statistics["ret_rms"] = read_statistics(partner)[0]["ret_rms"]
    return statistics, name


def _read(contents: containers.Contents) -> tuple[dict[str, Any], str]:
    tree = contents.tree

    def of(record: Any) -> dict[str, Any] | None:
        return None if record is None else moments(*[record.fields[name] for name in ("mean", "var", "count")])

    if contents.container == "own":
        saved = archive.unpack(contents, _MODEL_VERSION if recognition.kind_of(contents) == "policy" else VERSION)
        return {**NONE, **saved.get("statistics", saved)}, "baselines_imit"
    if recognition.kind_of(contents) == "policy":
        named = (
            {name.partition(":")[0]: tree[name] for name in tree if "_rms/" in name}
            if isinstance(tree, Mapping)
            else {}
        )
        return in_variables(named), "baselines"
    if isinstance(tree, (tuple, list)):
        return {**NONE, "ob_rms": of(tree[0]), "ret_rms": of(tree[1])}, "rms-pair"
    fields = tree.fields
    if "mean" in fields:
        return {**NONE, "ob_rms" if np.ndim(fields["mean"]) else "ret_rms": of(tree)}, "running-mean-std"
    spellings = {"clipob": "clip_obs", "cliprew": "clip_reward", "gamma": "gamma", "epsilon": "epsilon"}
    found: dict[str, Any] = {**NONE, "training": bool(fields.get("training", True))}
    found.update({name: float(fields.get(other, fields.get(name, NONE[name]))) for name, other in spellings.items()})
    ob_rms = fields.get("obs_rms", fields.get("ob_rms"))
    for name, rms, switch in (("ob_rms", ob_rms, "norm_obs"), ("ret_rms", fields["ret_rms"], "norm_reward")):
        if fields.get(switch, True):
            found[name] = _joined(rms, fields["observation_space"]) if isinstance(rms, dict) else of(rms)
        elif rms is not None and not isinstance(rms, dict):
            found.setdefault("switched_off", {})[name] = of(rms)
    return found, "vec-normalize"


def _joined(by_key: Mapping[str, Any], space: Any) -> dict[str, Any]:
    """stable-baselines3's statistics for each part of a Dict observation, as those of the flattened observation."""
    keys = list(space.fields["spaces"])
    if set(keys) != set(by_key):
        raise Refused("it normalises only some parts of a Dict observation, which is not supported")
    mean, var = (np.concatenate([np.ravel(by_key[key].fields[name]) for key in keys]) for name in ("mean", "var"))
    return moments(mean, var, by_key[keys[0]].fields["count"])
