"""A learned reward as a file, and training on it again. docs/files.md gives the layout."""

from __future__ import annotations

import collections
import dataclasses
from pathlib import Path
from typing import Any, Callable

import numpy as np

from baselines_imit import logger
from baselines_imit.adversarial.airl_discriminator import AirlDiscriminator
from baselines_imit.adversarial.buffers import SeesTransitions
from baselines_imit.adversarial.discriminator import Discriminator
from baselines_imit.adversarial.inputs import is_convolutional
from baselines_imit.common.models import Network
from baselines_imit.common.vec_env import VecEnv
from baselines_imit.common.vec_env.vec_env import VecStep
from baselines_imit.demos.pairs import Pairs
from baselines_imit.engine.workspace import Workspace
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.settings import to_json
from baselines_imit.storage import archive, containers
from baselines_imit.storage.files import PathLike, user_path

VERSION = 1
REWARD_TYPES = ("DiscrimNet", "RewardNet_shaped", "RewardNet_unshaped", "zero")
_CLASSES = {it.kind: it for it in (Discriminator, AirlDiscriminator)}

# (obs, acts, next_obs, dones) to rewards [N]. Observations are raw.
RewardFn = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def save_reward(path: PathLike, discriminator: Discriminator, env_id: str | None = None) -> None:
    values = {
        it.name: getattr(discriminator.settings, it.name) for it in dataclasses.fields(discriminator.settings_class)
    }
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
        assert tree["kind"] in _CLASSES, "it is of an unknown kind"
        return {**{name: tree[name] for name in ("kind", "env_id", "settings", "variables")}, **both, "path": path}


class LearnedReward:
    """A RewardFn that runs in a session of its own, unless there is a default one."""

    def __init__(self, tree: dict[str, Any], shaped: bool, **networks: Any) -> None:
        discriminator_class, self._shaped = _CLASSES[tree["kind"]], shaped
        values = {**tree["settings"], "gradient_penalty": 0, **networks}
        unknown = [name for name, value in values.items() if value == ""]
        if unknown:
            raise UserError(
                f"The reward {tree['path']} has a network of your own. Give it to load_reward as {unknown[0]}."
            )
        with containers.explained(tree["path"], "a reward"):
            settings = discriminator_class.settings_class(**values)
            with Workspace(0, small=not is_convolutional(settings.classifier_network)).building("reward"):
                self.discriminator = discriminator_class(tree["observation_space"], tree["action_space"], settings)
            self.discriminator.variables.write(tree["variables"])

    def __call__(self, obs: Any, acts: Any, next_obs: Any, dones: Any) -> np.ndarray:
        obs, next_obs = (spaces.as_batch(self.discriminator.ob_space, it) for it in (obs, next_obs))
        pairs = Pairs(obs, np.asarray(acts), np.zeros(len(obs), int), next_obs, np.asarray(dones))
        return self.discriminator.transferable_reward(pairs, self._shaped)


def load_reward(reward_type: str, reward_path: PathLike | None = None, venv: Env = None, **networks: Any) -> RewardFn:
    """Checked against `venv`'s spaces if one is given. All ranks must call it. The types are:

    DiscrimNet: GAIL's reward, or AIRL's g.    RewardNet_unshaped: AIRL's g.    RewardNet_shaped: AIRL's f.    zero.
    """
    if reward_type not in REWARD_TYPES:
        hint = did_you_mean(str(reward_type), REWARD_TYPES)
        raise UserError(f"Unknown reward_type '{reward_type}'.{hint} There are: {', '.join(REWARD_TYPES)}.")
    if reward_type == "zero":
        return lambda obs, acts, next_obs, dones: np.zeros(len(dones))
    if reward_path is None:
        raise UserError(f"The reward_type {reward_type} needs reward_path: a reward file, or the run that saved it.")
    tree = mpi.world().from_root(lambda: read_reward(user_path(reward_path)))
    if reward_type != "DiscrimNet" and tree["kind"] != "airl":
        raise UserError(
            f"{tree['path']} is GAIL's reward, and {reward_type} is AIRL's. Give the reward_type DiscrimNet."
        )
    if venv is not None:
        _check_fits(tree, venv)
    return LearnedReward(tree, reward_type == "RewardNet_shaped", **networks)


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


class RewardVecEnvWrapper(SeesTransitions):
    """Pays `reward_fn` in place of the env's reward, which stays in `info['wrapped_env_rew']`.

    Put it beneath any VecNormalize, since a learned reward takes raw observations. `episode_rewards` holds the learned
    returns of the last `ep_history` episodes.
    """

    def __init__(self, venv: VecEnv, reward_fn: RewardFn, ep_history: int = 100) -> None:
        super().__init__(venv)
        if getattr(venv, "norm_obs", False):
            raise UserError("A learned reward takes raw observations. Put the VecNormalize around RewardVecEnvWrapper.")
        self.reward_fn = reward_fn
        self.episode_rewards: collections.deque[float] = collections.deque(maxlen=ep_history)
        self._returns = np.zeros(self.num_envs)

    def reset(self) -> Any:
        self._returns[:] = 0
        return super().reset()

    def step_wait(self) -> VecStep:
        obs, true_rewards, dones, infos = step = self.venv.step_wait()
        seen = self.transitions(step)
        rewards = np.asarray(self.reward_fn(seen.obs, seen.acts, seen.next_obs, seen.dones), np.float32)
        if rewards.shape != (self.num_envs,):
            raise UserError(
                f"reward_fn gave the shape {rewards.shape} for {self.num_envs} envs. Give a number for each."
            )
        self._returns += rewards
        self.episode_rewards.extend(self._returns[seen.dones].tolist())
        self._returns[seen.dones] = 0
        return obs, rewards, dones, [{"wrapped_env_rew": paid, **info} for paid, info in zip(true_rewards, infos)]

    def log_callback(self, log: Any = logger) -> None:
        """Adds `eprewmean_wrapped` to the logger's next row."""
        if self.episode_rewards:
            log.logkv("eprewmean_wrapped", float(np.mean(self.episode_rewards)))
