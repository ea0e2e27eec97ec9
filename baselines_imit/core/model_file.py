"""The model file: complete alone, with the input scaling inside. docs/files.md gives the layout."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from baselines_imit.core import archive, spaces
from baselines_imit.core.errors import UserError
from baselines_imit.core.files import PathLike, user_path
from baselines_imit.core.gym import Env, Space
from baselines_imit.core.policy import Dense, Layer, Policy, Scaling

VERSION = 1


@dataclass
class ModelFile:
    env_id: str | None
    env_kwargs: str  # the keywords that `envs.make` was given, such as "{'max_episode_steps': 50}"
    observation_space: Space
    action_space: Space
    # For training further, and for acting with a network that only TensorFlow can run.
    network: str | None  # such as 'mlp(num_hidden=32)'; None for an unregistered function
    head: dict[str, Any]  # the other keywords of `build_policy`
    variables: dict[str, np.ndarray]
    statistics: dict[str, Any]  # those adopted from a VecNormalize
    # For acting.
    scalings: Sequence[Scaling]
    layers: Sequence[Layer] | None
    logstd: np.ndarray | None
    # For the objects in the style of stable-baselines: their class, settings and step count.
    training: dict[str, Any] = field(default_factory=dict)
    path: Path | None = None

    def __str__(self) -> str:
        return str(self.path)

    def policy(self, network: Any = None, recurrent: bool = False) -> Policy:
        """The policy, run by NumPy. Without `layers`, `network` must do their work."""
        network = network if self.layers is None else Dense(self.layers)
        both = (self.observation_space, self.action_space)
        return Policy(*both, self.scalings, network, self.logstd, self.env_id, recurrent)

    def architecture(self) -> dict[str, Any]:
        """The settings that build this model's networks, as far as the file tells them."""
        return {**({} if self.network is None else {"network": self.network}), **self.head}

    def default_env(self) -> str:
        """The env to use when none is given. A module that only the file names is never imported."""
        if self.env_id is None or ":" in self.env_id:
            raise UserError(f"Give the env of the model {self} with --env={self.env_id or 'ID'}.")
        return self.env_id

    def check_fits(self, env: Env) -> None:
        ours, theirs = (
            f"observations {spaces.summary(owner.observation_space)} and actions {spaces.summary(owner.action_space)}"
            for owner in (self, env)
        )
        if ours != theirs:
            raise UserError(
                f"The model {self} has {ours}, but the env has {theirs}. "
                f"Use it with the env that it was trained on ({self.env_id or 'not recorded'})."
            )

    def write(self, path: PathLike) -> None:
        tree = {name: value for name, value in vars(self).items() if name != "path"}
        tree["observation_space"] = spaces.to_tree(self.observation_space)
        tree["action_space"] = spaces.to_tree(self.action_space)
        tree["scalings"] = [vars(scaling) for scaling in self.scalings]
        tree["layers"] = None if self.layers is None else [vars(layer) for layer in self.layers]
        archive.write(user_path(path), "model", VERSION, tree)


def read_model(source: PathLike | ModelFile) -> ModelFile:
    """Reads a model file, whose name may lack its .zip, or the last model of a run folder."""
    if isinstance(source, ModelFile):
        return source
    path = user_path(source)
    if path.is_dir():
        path = _last_model(path)
    elif not path.exists() and Path(f"{path}.zip").is_file():
        path = Path(f"{path}.zip")
    with archive.reading(path, "model", VERSION) as tree:
        model = ModelFile(
            env_id=tree["env_id"],
            env_kwargs=tree["env_kwargs"],
            observation_space=spaces.from_tree(tree["observation_space"]),
            action_space=spaces.from_tree(tree["action_space"]),
            network=tree["network"],
            head=tree["head"],
            variables=tree["variables"],
            statistics=tree["statistics"],
            scalings=[Scaling(**scaling) for scaling in tree["scalings"]],
            layers=None if tree["layers"] is None else [Layer(**layer) for layer in tree["layers"]],
            logstd=tree["logstd"],
            training=tree.get("training", {}),
            path=path,
        )
        if model.layers is not None:
            model.policy().act(np.zeros((1, *model.observation_space.shape)))  # do the shapes agree?
    return model


def _last_model(folder: Path) -> Path:
    if (folder / "model-final").exists():
        return folder / "model-final"
    numbered = {int(path.name[6:]): path for path in folder.iterdir() if re.fullmatch(r"model-\d+", path.name)}
    if not numbered:
        raise UserError(f"The folder {folder} holds no model-final or model-<i>. Give a run folder or a model file.")
    return numbered[max(numbered)]
