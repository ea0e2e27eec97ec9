"""Finds the episodes in a tree of arrays, however it lays them out and whatever it calls its parts.

An episode is a dict under the keys of NAMES. It comes from a list of episodes or of steps, from arrays with a row for
each episode, or from arrays with a row for each step and marks where episodes end.
"""

from __future__ import annotations

from typing import Any, Dict, Mapping, Sequence

import numpy as np

from baselines_imit.storage.limits import Refused
from baselines_imit.storage.recognition import describe
from baselines_imit.storage.unpickle import Record

Episode = Dict[str, Any]

NAMES = {
    "obs": ("obs", "ob", "observations", "observation", "states", "state", "obs_B_T_Do"),
    "acts": ("acts", "acs", "ac", "act", "actions", "action", "a_B_T_Da"),
    "rews": ("rews", "rew", "rewards", "reward", "r_B_T"),
    "next_obs": ("next_obs", "next_observations", "next_observation", "next_states", "next_state"),
    "ends": ("done", "dones", "terminal"),  # for any reason; but imitation's `terminal` is one value for an episode
    "terminals": ("terminals", "terminations", "terminated"),
    "timeouts": ("timeouts", "truncations", "truncated"),
    "starts": ("episode_starts",),
    "indices": ("indices",),
    "lengths": ("len_B", "lengths", "lens"),
    "returns": ("episode_returns", "ep_rets", "ep_ret", "rets"),
}
_BY_POSITION = {2: "obs acts", 3: "obs acts rews", 4: "obs acts rews ends", 5: "obs acts rews next_obs ends"}
_OF_STEPS = ("obs", "acts", "rews", "next_obs", "ends", "terminals", "timeouts")
# An entry that marks a format, the first that is found.
_FORMATS = {
    "episode_starts": "stable-baselines",
    "indices": "imitation",
    "len_B": "openai-imitation",
    "acs": "baselines",
    "lengths": "a2c-ppo-acktr-gail",
    "terminals": "d4rl",
    "done": "rl-toolkit",
    "ac": "bgail",
    "terminations": "minari",
    "next_observation": "berkeley",
    "observations": "berkeley",
    "acts": "imitation",
    "act": "imitation",
}


def find_episodes(tree: Any) -> tuple[list[Episode], str]:
    """The episodes, and the name of their format."""
    if isinstance(tree, Mapping) and any(str(name).startswith("episode_") and str(name)[8:].isdigit() for name in tree):
        tree = [tree[name] for name in sorted((it for it in tree if it[8:].isdigit()), key=lambda name: int(name[8:]))]
    if not isinstance(tree, (list, tuple)) or _is_row(tree) or (isinstance(tree, tuple) and _is_tuple_of_arrays(tree)):
        return _split(_named(tree)), _format(tree)
    if len(tree) == 0:
        return [], "list"
    if _is_step(tree[0]):
        return _split(_stack(tree)), "list"
    parts = [_stack(item) if _is_list_of_steps(item) else _named(item) for item in tree]
    return [episode for part in parts for episode in _split_steps(part)], _format(tree[0])


def _format(node: Any) -> str:
    if isinstance(node, Record):
        return "imitation" if node.name.startswith("imitation.") else "list"
    return (
        next((name for mark, name in _FORMATS.items() if mark in node), "arrays")
        if isinstance(node, Mapping)
        else "list"
    )


def _is_tuple_of_arrays(node: Sequence[Any]) -> bool:
    return (
        len(node) in _BY_POSITION and not isinstance(node[0], (Mapping, Record, tuple)) and not hasattr(node[0], "obs")
    )


def _is_row(node: Sequence[Any]) -> bool:
    """Whether it is (observations, actions, ...) itself, and not a list of such."""
    return len(node) in _BY_POSITION and isinstance(node[0], np.ndarray)


def _named(node: Any) -> Episode:
    if isinstance(node, Record) and node.name == "imitation.util.rollout.Trajectory":
        node = dict(zip(("acts", "obs", "rews"), node.args))  # a named tuple, with its actions first
    elif isinstance(node, Record):
        node = node.fields or (node.args if node.args and len(node.args) in _BY_POSITION else node)
    elif hasattr(node, "_asdict") or (hasattr(node, "__dict__") and not isinstance(node, Mapping)):
        node = node._asdict() if hasattr(node, "_asdict") else vars(node)
    if isinstance(node, (list, tuple)) and len(node) in _BY_POSITION:
        return dict(zip(_BY_POSITION[len(node)].split(), node))
    if not isinstance(node, Mapping):
        raise Refused(f"it holds {describe(node)} where episodes should be")
    spelt = {name: next((it for it in spellings if it in node), None) for name, spellings in NAMES.items()}
    if spelt["obs"] is None:
        raise Refused(
            f"it holds {describe(node)}, but no observations under a name such as {' or '.join(NAMES['obs'][:3])}"
        )
    values = {name: node[spelling] for name, spelling in spelt.items() if spelling is not None}
    return {
        name: _flat(value) if name.endswith("obs") else value for name, value in values.items() if value is not None
    }


def _flat(obs: Any) -> Any:
    """The parts of a Dict or Tuple observation side by side, in the order of their names."""
    if not isinstance(obs, Mapping):
        return obs
    parts = [np.asarray(_flat(obs[key])) for key in sorted(obs)]
    return np.hstack([part.reshape(len(part), -1) for part in parts])


def _is_step(node: Any) -> bool:
    step = _named(node) if not _is_list_of_steps(node) else None
    if step is None:
        return False
    return (
        _is_number(step["rews"], step["obs"])
        if "rews" in step
        else isinstance(step["obs"], np.ndarray) and step["obs"].ndim < 2
    )


def _is_number(reward: Any, obs: Any) -> bool:
    return np.size(reward) == 1 and (np.ndim(reward) == 0 or np.ndim(obs) < 2)


def _is_list_of_steps(node: Any) -> bool:
    if not isinstance(node, list) or not node:
        return False
    first = node[0]
    if isinstance(first, list):  # a step's parts differ in shape; the rows of an array do not
        return len(first) in _BY_POSITION and len({np.shape(part) for part in first}) > 1
    return isinstance(first, (tuple, Mapping, Record))


def _stack(steps: Sequence[Any]) -> Episode:
    named = [_named(step) for step in steps]
    return {name: [step[name] for step in named] for name in named[0]}


def _split(whole: Episode) -> list[Episode]:
    """A mapping of arrays, with a row for each episode or for each step."""
    if not isinstance(whole["obs"], (list, tuple)) and np.ndim(whole["obs"]) == 0:
        raise Refused("its observations are not an array")
    obs, acts = whole["obs"], whole["acts" if "acts" in whole else "obs"]
    if len(acts) == 0:
        return []
    by_step = "starts" in whole or "indices" in whole
    if not by_step and len(obs) == len(acts) and np.ndim(obs[0]) >= (1 if "lengths" in whole else 2):
        is_of_one_episode = np.ndim(acts[0]) > 0 and len(obs[0]) - len(acts[0]) in (0, 1) and len(acts[0]) > 1
        if "acts" not in whole:  # then images look like episodes, but for their type
            is_of_one_episode = np.ndim(obs[0]) != 3 or np.asarray(obs[0]).dtype != np.uint8
        rewards_agree = "rews" not in whole or np.ndim(whole["rews"][0]) > 0
        if (
            "lengths" in whole
            or np.size(whole.get("returns", ())) == len(acts)
            or (is_of_one_episode and rewards_agree)
        ):
            return [{name: values[number] for name, values in whole.items()} for number in range(len(acts))]
    return _split_steps(whole, alone=True)


def with_actions(whole: Episode) -> Episode:
    """Unknown actions become rows of no entries: one for each reward or mark, or else between two observations."""
    if "acts" in whole:
        return whole
    names = ("rews", "next_obs", "starts", "terminals", "timeouts", *([] if "indices" in whole else ["ends"]))
    counts = [len(whole[name]) for name in names if isinstance(whole.get(name), list) or np.ndim(whole.get(name, 0))]
    steps = counts[0] if counts else len(whole["obs"]) - 1 - len(whole.get("indices", ()))
    return {**whole, "acts": np.zeros((max(0, steps), 0), np.float32)}


def _split_steps(whole: Episode, alone: bool = False) -> list[Episode]:
    whole = with_actions(whole)
    if np.ndim(whole["acts"][:1] if isinstance(whole["acts"], list) else whole["acts"]) == 0:
        return [whole]  # which the checks of an episode explain
    count = len(whole["acts"])
    marks = [
        np.ravel(whole[name]) != 0
        for name in ("ends", "terminals", "timeouts")
        if np.size(whole.get(name, ())) == count and np.ndim(whole[name])
    ]
    if "indices" in whole:
        cuts = np.asarray(whole["indices"], int)
    elif "starts" in whole:
        cuts = np.flatnonzero(np.ravel(whole["starts"])[1:count]) + 1
    else:
        cuts = np.flatnonzero(np.any(marks, 0)[:-1]) + 1 if marks else np.zeros(0, int)
    if len(cuts) == 0 and "indices" not in whole:
        return [{**whole, "unmarked": alone and not marks and "starts" not in whole}]
    bounds = [0, *cuts.tolist(), count]
    extra = int(len(whole["obs"]) == count + len(bounds) - 1)  # whether each episode has its last observation
    for name in _OF_STEPS:
        if (
            name in whole
            and not ("indices" in whole and name == "ends")
            and len(whole[name]) != count + extra * (name == "obs") * (len(bounds) - 1)
        ):
            raise Refused(f"it has {count} actions but {len(whole[name])} rows of {name}")
    per_episode = ["returns", *(["ends"] if "indices" in whole else [])]
    returns = np.ravel(whole.get("returns", []))
    if "returns" in whole and len(returns) not in (len(bounds) - 1, len(bounds) - 2):
        raise Refused(f"it has {len(returns)} returns for {len(bounds) - 1} episodes")
    episodes = []
    for number, (start, end) in enumerate(zip(bounds, bounds[1:])):
        episode = {name: whole[name][start:end] for name in _OF_STEPS if name in whole and name not in per_episode}
        episode["obs"] = whole["obs"][start + extra * number : end + extra * (number + 1)]
        episode.update(
            {
                name: np.ravel(whole[name])[number]
                for name in per_episode
                if name in whole and number < np.size(whole[name])
            }
        )
        episodes.append(episode)
    return episodes
