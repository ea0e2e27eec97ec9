"""The model file: complete alone, with the input scaling inside. docs/files.md gives the layout."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from baselines_imit.runtime import spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.mixed_layers import KINDS, AnyLayer, Sequential
from baselines_imit.runtime.policy import Dense, Layer, Policy, Scaling, has_channels_first
from baselines_imit.storage import archive
from baselines_imit.storage.files import PathLike, user_path
from baselines_imit.storage.statistics import scaling_of

VERSION = 2  # which added `mixed_layers`. A file that has none is written as version 1.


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
    # For a model from another project, which may have no `variables` to train.
    origin: str = "baselines_imit"
    squashed: bool = False
    knows_spaces: bool = True  # if not, they are inferred from the layers, and an env's own replace them
    notes: Sequence[str] = ()  # what was assumed
    path: Path | None = None
    mixed_layers: Sequence[AnyLayer] | None = None  # in place of `layers`, where not all are dense

    def __str__(self) -> str:
        return str(self.path)

    @property
    def numpy_layers(self) -> Sequence[AnyLayer] | None:
        """None if only TensorFlow can run the network."""
        return self.mixed_layers if self.layers is None else self.layers

    def policy(self, network: Any = None, recurrent: bool = False) -> Policy:
        """The policy, run by NumPy. Without `numpy_layers`, `network` must do their work."""
        if self.layers is not None:
            network = Dense(self.layers)
        elif self.mixed_layers is not None:
            network = Sequential(self.mixed_layers)
            recurrent = network.is_recurrent
        both = (self.observation_space, self.action_space)
        policy = Policy(*both, self.scalings, network, self.logstd, self.env_id, recurrent, self.squashed)
        policy.replaces_vec_normalize = self.statistics["ob_rms"] is not None and bool(self.scalings)
        return policy

    def architecture(self) -> dict[str, Any]:
        """The settings that build this model's networks, as far as the file tells them."""
        return {**({} if self.network is None else {"network": self.network}), **self.head}

    def default_env(self) -> str:
        """The env to use when none is given. A module that only the file names is never imported."""
        if self.env_id is None or ":" in self.env_id:
            raise UserError(f"Give the env of the model {self} with --env={self.env_id or 'ID'}.")
        return self.env_id

    def runs_on(self, observations: Space, actions: Space) -> bool:
        """Whether the NumPy layers take such observations, and give as many outputs as such actions need."""
        x = np.zeros((1, *observations.shape))
        network = Sequential(self.numpy_layers or ())
        try:
            for scaling in self.scalings:
                x = scaling(x)
            output = network(x)[0] if network.is_recurrent else network(x)
        except (ValueError, IndexError):
            return False
        if spaces.is_box(actions):
            width = actions.shape[0] * (2 if self.logstd is None else 1)
            return output.shape == (1, width) and (self.logstd is None or self.logstd.shape == actions.shape)
        return self.logstd is None and output.shape == (1, *spaces.Flat(actions).shape)

    def fitted_to(self, env: Env) -> ModelFile:
        """The model with the env's spaces, if it knows none. A head of width 2 A is then seen to be a Gaussian's."""
        model = self
        if not self.knows_spaces and self.numpy_layers is not None:
            observations, actions = spaces.as_box(env.observation_space), env.action_space
            if self.runs_on(observations, actions):
                head = {**self.head, "observation_dependent_var": spaces.is_box(actions) and self.logstd is None}
                model = replace(self, observation_space=observations, action_space=actions, head=head)
        model.check_fits(env)
        return model

    def with_statistics(self, statistics: dict[str, Any], source: Any) -> ModelFile:
        """Observations are scaled by these instead. What another project's network does itself comes after."""
        if statistics["ob_rms"] is None:
            raise UserError(f"{source} holds no observation statistics. Give a file that has them.")
        (scaling,) = scaling_of(statistics)
        if scaling.mean.shape != self.observation_space.shape:
            raise UserError(
                f"The statistics in {source} have shape {scaling.mean.shape}, but the model's observations have "
                f"{self.observation_space.shape}. Give the model's own statistics, or none."
            )
        inner = self.scalings[len(scaling_of(self.statistics)) :]
        if inner and (self.origin != "baselines_imit" or self.mixed_layers or len(self.scalings) > 1):
            return replace(self, statistics=statistics, scalings=[scaling, *inner], notes=self._other_notes())
        if self.scalings:  # rms-<i> does not hold the bound
            scaling.clip = self.scalings[-1].clip
        variables = {name: value for name, value in self.variables.items() if "/" in name}  # all but the filter
        statistics = {**statistics, "clipob": scaling.clip}
        return replace(self, statistics=statistics, scalings=[scaling], variables=variables, notes=self._other_notes())

    def _other_notes(self) -> list[str]:
        return [note for note in self.notes if "--stats" not in note]

    def check_fits(self, env: Env) -> None:
        ours, theirs = (
            f"observations {spaces.summary(owner.observation_space)} and actions {spaces.summary(owner.action_space)}"
            for owner in (self, env)
        )
        same_actions = spaces.summary(self.action_space) == spaces.summary(env.action_space)
        shape = env.observation_space.shape or ()
        is_transposed = self.origin.startswith("stable-baselines3") and has_channels_first(
            shape, self.observation_space
        )
        if ours != theirs and not (same_actions and is_transposed):
            raise UserError(
                f"The model {self} has {ours}, but the env has {theirs}. "
                f"Use it with the env that it was trained on ({self.env_id or 'not recorded'})."
            )

    def write(self, path: PathLike) -> None:
        tree = {name: value for name, value in vars(self).items() if name not in ("path", "notes", "mixed_layers")}
        tree["observation_space"] = spaces.to_tree(self.observation_space)
        tree["action_space"] = spaces.to_tree(self.action_space)
        tree["scalings"] = [vars(scaling) for scaling in self.scalings]
        tree["layers"] = None if self.layers is None else [vars(layer) for layer in self.layers]
        if self.mixed_layers is not None:
            tree["mixed_layers"] = [{"kind": type(layer).__name__, **vars(layer)} for layer in self.mixed_layers]
        archive.write(user_path(path), "model", 1 if self.mixed_layers is None else VERSION, tree)


def from_tree(tree: dict[str, Any]) -> ModelFile:
    plain = ("env_id", "env_kwargs", "network", "head", "variables", "statistics", "logstd")
    return ModelFile(
        observation_space=spaces.from_tree(tree["observation_space"]),
        action_space=spaces.from_tree(tree["action_space"]),
        scalings=[Scaling(**scaling) for scaling in tree["scalings"]],
        layers=None if tree["layers"] is None else [Layer(**layer) for layer in tree["layers"]],
        mixed_layers=[KINDS[layer.pop("kind")](**layer) for layer in tree.get("mixed_layers", ())] or None,
        **{name: tree[name] for name in plain},
        **{name: tree[name] for name in ("training", "origin", "squashed", "knows_spaces") if name in tree},
    )
