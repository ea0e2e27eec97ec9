"""baselines' deepq: its variables, and the file of `save_act`, which holds them in a zip."""

from __future__ import annotations

import io
import re
import tempfile
import zipfile
from pathlib import Path
from typing import Mapping

import numpy as np

from baselines_imit.formats.description import Description, dense_layer, pixel_scaling
from baselines_imit.formats.tf_variables import Named, has_convolutions, numbered
from baselines_imit.storage import containers, limits, statistics
from baselines_imit.storage.limits import Refused

__all__ = ["read", "unzip_variables"]


def read(variables: Mapping[str, np.ndarray]) -> Description:
    """A dueling network's state value shifts all actions' values alike, so it changes no choice and is left out."""
    scopes = [re.match(r"(.*/)?q_func/", name) for name in variables]
    scopes_found = sorted({match[0] for match in scopes if match})
    if len(scopes_found) != 1:
        raise Refused(f"it holds {len(scopes_found)} Q-networks ({', '.join(scopes_found)}), not one")
    named = Named(variables, scopes_found[0])

    hidden = named.network("")
    action_stream = named.series(numbered("action_value/fully_connected"), norms_in="action_value/")
    if action_stream:
        activation, head = "tanh", action_stream[-1]
        hidden += [dense_layer(weights, "relu") for weights in action_stream[:-1]]
    else:  # deepq.models.mlp, which came before the shared networks
        activation, layers = "relu", named.series(numbered("fully_connected"), norms_in="")
        head = layers.pop() if layers else ()
        hidden += layers
    named.check_all_taken(r"(?!state_value/)")
    return Description(
        "baselines deepq",
        hidden,
        head,
        activation,
        statistics=statistics.in_variables(variables),
        scalings=[pixel_scaling()] if has_convolutions(hidden) else [],
        trainable=False,
    )


def unzip_variables(data: bytes) -> dict[str, np.ndarray]:
    """The zip holds `model`, which is a joblib file, or until 2018-08 a TensorFlow checkpoint."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive, tempfile.TemporaryDirectory() as folder:
        members = [it for it in archive.infolist() if re.fullmatch(r"model(\.index|\.data-[\w-]+)?", it.filename)]
        if not members:
            raise Refused(f"it is a deepq file whose zip has no model, only {', '.join(archive.namelist()[:3])}")
        limits.check_size(sum(member.file_size for member in members), len(data))
        archive.extractall(folder, members)
        path = Path(folder, "model")
        with containers.opened(containers.checkpoint_index(path) or path, "deepq's variables") as contents:
            return dict(contents.tree)
