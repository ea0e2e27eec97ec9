"""A learned reward as a file, and training on it again. docs/files.md gives the layout."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable

import numpy as np

from baselines_imit import registry
from baselines_imit.common.models import Network
from baselines_imit.demos.pairs import Pairs
from baselines_imit.engine.discriminator.base import KINDS, BaseDiscriminator
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.settings import to_json
from baselines_imit.storage import archive, containers
from baselines_imit.storage.files import PathLike, user_path

__all__ = ["REWARD_TYPES", "LearnedReward", "RewardFn", "load_reward", "read_reward", "save_reward"]

VERSION = 1
REWARD_TYPES = ("DiscrimNet", "RewardNet_shaped", "RewardNet_unshaped", "zero")

# (obs, acts, next_obs, dones) to rewards [N]. Observations are raw.
RewardFn = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def save_reward(path: PathLike, discriminator: BaseDiscriminator, env_id: str | None = None) -> None:
    values = {name: getattr(discriminator.settings, name) for name in discriminator.Settings.declared()}
    tree = {
        "kind": discriminator.kind,
        "env_id": env_id,
        "observation_space": spaces.to_tree(discriminator.ob_space),
        "action_space": spaces.to_tree(discriminator.ac_space),
        "settings": {name: it.text or "" if isinstance(it, Network) else to_json(it) for name, it in values.items()},
        "variables": discriminator.variables.read(),
    }
    archive.write(user_path(path), "reward", VERSION, tree)


def read_reward(path: Path) -> dict[str, Any]:
    """The tree in a file, or in a run folder's last reward."""
    if path.is_dir():
        numbered = sorted(
            (it for it in path.glob("reward-*") if it.name[7:].isdigit()), key=lambda it: int(it.name[7:])
        )
        found = [it for it in (*numbered, path / "discrim", path / "reward-final") if it.is_file()]
        if not found:
            raise UserError(f"The folder {path} holds no reward. Give the folder of a gail, bgail or airl run.")
        path = found[-1]
    with archive.reading(path, "reward", VERSION) as tree:
        both = {name: spaces.from_tree(tree[name]) for name in ("observation_space", "action_space")}
        return {**{name: tree[name] for name in ("kind", "env_id", "settings", "variables")}, **both, "path": path}


def _class_of(tree: dict[str, Any]) -> type[BaseDiscriminator]:
    """Among the classes that are defined. A module that only the file names is never imported."""
    if tree["kind"] in registry.CLASSES:
        registry.get_alg_module(tree["kind"])  # one of this project's, which importing its learner defines
    if tree["kind"] not in KINDS:
        module = str(tree["kind"]).partition(":")[0] if ":" in str(tree["kind"]) else "MODULE"
        raise UserError(
            f"The reward {tree['path']} is that of a discriminator of your own, {tree['kind']}. Give the module that "
            f"defines it, with --modules={module}; in Python, import it or give load_reward a discriminator_class."
        )
    return KINDS[tree["kind"]]


class LearnedReward:
    """A RewardFn that runs in a session of its own, unless there is a default one."""

    def __init__(
        self, tree: dict[str, Any], shaped: bool, discriminator_class: type[BaseDiscriminator], **networks: Any
    ) -> None:
        self._shaped = shaped
        values = {**tree["settings"], "gradient_penalty": 0, **networks}
        unknown = [name for name, value in values.items() if value == "" and name.endswith("network")]
        if unknown:
            raise UserError(
                f"The reward {tree['path']} has a network of your own. Give it to load_reward as {unknown[0]}."
            )
        with containers.explained(tree["path"], "a reward"):
            settings = discriminator_class.Settings(**values)
            self.discriminator = discriminator_class.standalone(
                tree["observation_space"], tree["action_space"], settings
            )
            self.discriminator.variables.write(tree["variables"])

    def __call__(self, obs: Any, acts: Any, next_obs: Any, dones: Any) -> np.ndarray:
        obs, next_obs = (spaces.as_batch(self.discriminator.ob_space, it) for it in (obs, next_obs))
        pairs = Pairs(obs, np.asarray(acts), np.zeros(len(obs), int), next_obs, np.asarray(dones))
        return self.discriminator.transferable_reward(pairs, self._shaped)


def load_reward(
    reward_type: str,
    reward_path: PathLike | None = None,
    venv: Env = None,
    *,
    discriminator_class: Any = None,
    **networks: Any,
) -> RewardFn:
    """Checked against `venv`'s spaces if one is given. All ranks must call it. The types are:

    DiscrimNet: GAIL's reward, or AIRL's g.    RewardNet_unshaped: AIRL's g.    RewardNet_shaped: AIRL's f.    zero.

    `discriminator_class` and `networks` are for what the file can only name: a class or a network of your own.
    """
    if reward_type not in REWARD_TYPES:
        hint = did_you_mean(str(reward_type), REWARD_TYPES)
        raise UserError(f"Unknown reward_type '{reward_type}'.{hint} There are: {', '.join(REWARD_TYPES)}.")
    if reward_type == "zero":
        return lambda obs, acts, next_obs, dones: np.zeros(len(dones))
    if reward_path is None:
        raise UserError(f"The reward_type {reward_type} needs reward_path: a reward file, or the run that saved it.")
    tree = mpi.world().from_root(lambda: read_reward(user_path(reward_path)))
    discriminator_class = discriminator_class or _class_of(tree)
    if reward_type != "DiscrimNet" and not discriminator_class.needs_log_probs:
        raise UserError(
            f"{tree['path']} is GAIL's reward, and {reward_type} is AIRL's. Give the reward_type DiscrimNet."
        )
    if venv is not None:
        _check_fits(tree, venv)
    return LearnedReward(tree, reward_type == "RewardNet_shaped", discriminator_class, **networks)


def _check_fits(tree: dict[str, Any], env: Env) -> None:
    """A reward that ignores actions fits an env with any."""
    names = {
        "observation_space": "observations",
        **({"action_space": "actions"} if tree["settings"]["use_action"] else {}),
    }
    for name, word in names.items():
        ours, theirs = spaces.summary(tree[name]), spaces.summary(getattr(env, name))
        if ours != theirs:
            raise UserError(
                f"The reward {tree['path']} takes {word} {ours}, but the env has {theirs}. Use an env with the spaces "
                f"of the one that it was learned on ({tree['env_id'] or 'not recorded'})."
            )
