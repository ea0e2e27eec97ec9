"""The policies of openai/imitation (HDF5), and the Berkeley course's pickles of them."""

from __future__ import annotations

import json
from typing import Any, Mapping

import numpy as np

from baselines_imit.formats.description import NO_BOUND, Description
from baselines_imit.runtime import tasks
from baselines_imit.storage import statistics
from baselines_imit.storage.limits import Refused


def read(tree: Any, snapshot: str | None = None) -> Description:
    """Of an HDF5 file, the last snapshot unless one is named."""
    env_id, notes, activation = None, [], tree.get("nonlin_type")
    is_hdf5 = "snapshots" in tree
    if is_hdf5:
        names, arguments = sorted(tree["snapshots"]), json.loads(tree.attributes["args"])
        if snapshot not in (None, *names):
            raise Refused(f"it has no snapshot {snapshot}, only {', '.join(names)}")
        if snapshot is None and len(names) > 1:
            notes.append(f"Of its {len(names)} snapshots the last is used. FILE/snapshots/{names[0]} names another.")
        kinds = {layer["func"] for layer in json.loads(arguments["policy_hidden_spec"]) if layer["type"] == "nonlin"}
        (activation,) = kinds or {"tanh"}
        task = tasks.task_name(arguments["env_name"])
        env_id = arguments["env_name"] if arguments["env_name"] in tasks.BUILT_IN else f"{task}-v2"
        tree = tree["snapshots"][snapshot or names[-1]]
    policy = tree["GaussianPolicy" if "GaussianPolicy" in tree else "GibbsPolicy"]

    def affine(node: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        return node["AffineLayer"]["W"], node["AffineLayer"]["b"]

    net = policy["hidden"]["FeedforwardNet"]
    hidden = [affine(net[name]) for name in sorted(net, key=lambda name: int(name.rpartition("_")[2]))]
    origin = "openai-imitation" if is_hdf5 else "berkeley"
    found = Description(
        origin, hidden, affine(policy["out"]), activation, True, policy.get("logstdevs_1_Da"), notes=notes
    )
    found.env_id = env_id if env_id in tasks.BUILT_IN else None
    if "obsnorm" in policy:
        sums = policy["obsnorm"]["Standardizer"]
        mean = sums["mean_1_D"].ravel()
        std = np.sqrt(np.maximum(sums["meansq_1_D"].ravel() - mean**2, 0)) + 1e-6
        found.statistics.update(ob_rms=statistics.moments(mean, std**2, sums["count"]), clipob=NO_BOUND, epsilon=0.0)
    return found
