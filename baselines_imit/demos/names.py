"""Tells the parts of a step by the names that a file gives them."""

from __future__ import annotations

import fnmatch
import functools
import re
from typing import Any, Dict, Mapping, Sequence

import numpy as np

from baselines_imit.demos.columns import COLUMN_FLAGS, Columns, Reading, words_of
from baselines_imit.demos.values import as_arrays, is_sequence, leaves, over_leaves
from baselines_imit.runtime.errors import did_you_mean
from baselines_imit.storage.limits import Refused
from baselines_imit.storage.recognition import describe
from baselines_imit.storage.unpickle import Record

__all__ = ["EARLIER", "NAMES", "Steps", "fields_of", "has_observations", "named", "role_of", "select"]

# Some steps: what is known about them, under the keys of NAMES. `parts` may describe a joined observation.
Steps = Dict[str, Any]

# Beside one of these, `state` or `obs` is the next observation.
EARLIER = ("prev_obs", "prev_observation", "prev_state", "previous_state", "old_state", "old_obs")
# The usual spellings, in lower case. Of several in one file, the first here is read.
NAMES = {
    "obs": "obs ob observations observation obses obs0 obs_b_t_do states state obs1 current_state "
    "cur_state curr_state s " + " ".join(EARLIER),
    "acts": "acts acs ac act actions action a_b_t_da a",
    "rews": "rews rew rewards reward r_b_t next_reward r",
    "next_obs": "next_obs next_ob next_observations next_observation next_obses new_obs obs_next obs2 nobs obs_tp1 "
    "observations_next new_observations next_states next_state new_states new_state state_next states_next "
    "nextstate nextstates states_ state_ s2 s_ s_next next_s s_prime ns",
    "ends": "done dones terminal next_done dones_float is_done is_last episode_end episode_done d",  # for any reason
    "continues": "not_done not_dones",
    "terminals": "terminals terminations terminated terminateds is_terminal",
    "timeouts": "timeouts timeout truncations truncated truncateds",
    "masks": "masks mask",
    "times": "t step timestep timesteps time_step",
    "discounts": "discount",  # which marks dm_env's time steps
    "starts": "episode_starts episode_start is_first new news",
    "labels": "eps_id episode_id episode_ids episode_index episode_idx episode episodes ep traj_id trajectory_id",
    "indices": "indices episode_ends",  # the rows at which the steps are cut into episodes
    "lengths": "len_b lengths lens ep_lens episode_lengths traj_lengths",
    "returns": "episode_returns ep_rets ep_ret rets",
}
_ROLES = {spelling: role for role, spellings in NAMES.items() for spelling in spellings.split()}
_RANKS = {spelling: rank for rank, spelling in enumerate(_ROLES)}
_DECORATION = re.compile(r"^_*((expert|demo|all)_)?|_(buf|buffer|memory|list|array|arr|data|batch)$")
# An entry that marks a format, the first that is found.
_FORMATS = {
    "eps_id": "rllib",
    "episode_index": "lerobot",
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


def _plain(name: Any) -> str:
    return _DECORATION.sub("", re.sub(r"[\s.-]", "_", str(name).lower()))


def role_of(name: Any) -> str | None:
    """The key of NAMES that an entry of this name stands for."""
    return _ROLES.get(_plain(name))


def fields_of(node: Any) -> Mapping[Any, Any] | None:
    """The entries or attributes of anything that has named ones."""
    if isinstance(node, Mapping):
        return node
    if isinstance(node, Record):
        if node.name == "imitation.util.rollout.Trajectory":  # a named tuple, with its actions first
            return dict(zip(("acts", "obs", "rews"), node.args))
        return node.fields or None
    if isinstance(node, np.ndarray):
        return {name: node[name] for name in node.dtype.names} if node.dtype.names else None
    if hasattr(node, "_asdict"):
        return node._asdict()
    if hasattr(node, "columns"):  # a DataFrame
        return {name: node[name].to_numpy() for name in node.columns}
    return None if is_sequence(node) or hasattr(node, "shape") else getattr(node, "__dict__", None)


@functools.lru_cache(maxsize=64)
def _spelt(keys: tuple[Any, ...]) -> dict[str, list[Any]]:
    """For each role, its entry; or several, if they are the parts of an observation such as 'obs/arm'."""
    known = sorted((key for key in keys if role_of(key)), key=lambda key: _RANKS[_plain(key)], reverse=True)
    found = {_ROLES[_plain(key)]: [key] for key in known}
    earlier = [key for key in known if _plain(key) in EARLIER]
    if earlier and "next_obs" not in found and found["obs"] != earlier[-1:]:
        found.update(obs=earlier[-1:], next_obs=found["obs"])
    for role in ("obs", "next_obs"):
        parts = [key for key in keys if role_of(re.split(r"[./]", str(key))[0]) == role]
        if parts and role not in found:
            found[role] = parts
    if "obs0" in keys and "obs1" in keys:
        if "obs2" in keys or "terminals1" not in keys:  # numbered columns
            return {role: entries for role, entries in found.items() if not role.endswith("obs")}
        found.update(next_obs=["obs1"], terminals=["terminals1"])  # as in baselines' DDPG
    return found


def has_observations(node: Any, columns: Columns) -> bool:
    fields = fields_of(node)
    if fields is None:
        return False
    wanted = re.split(r"[,:/]", columns.obs_columns)[0].strip() if columns.obs_columns else None
    return "obs" in _spelt(tuple(fields)) or any(fnmatch.fnmatch(str(key), wanted) for key in fields if wanted)


def named(node: Any, reading: Reading) -> Steps:
    """The parts of a dict or an object, by their roles."""
    fields = fields_of(node)
    if fields is None:
        raise Refused(f"it holds {describe(node)} where episodes should be")
    spelt = dict(_spelt(tuple(fields)))
    steps = {role: _entries(fields, keys) for role, keys in spelt.items()}
    if {"obs", "next_obs"} <= set(steps) and _is_of_another_state(fields, spelt):
        del steps["next_obs"], spelt["next_obs"]
    if any(getattr(reading.columns, flag) for flag in COLUMN_FLAGS.values()):
        _choose_entries(fields, steps, spelt, reading.columns)
    if steps.get("obs") is None:
        raise Refused(
            f"it holds {describe(fields)}, but no observations under a name such as obs, observations or states; "
            "if it has some, name them with --obs_columns"
        )
    if not any(choice.startswith("Entries") for choice in reading.choices):
        is_imitation = isinstance(node, Record) and node.name.startswith("imitation.")
        marked = next((name for mark, name in _FORMATS.items() if mark in fields), "arrays")
        reading.is_format("imitation" if is_imitation else "list" if isinstance(node, Record) else marked)
        used = [str(key) for role in NAMES for key in spelt.get(role, ())]
        unused = [str(key)[:30] for key in fields if str(key) not in used]
        reading.chose(f"Entries read: {', '.join(used)}." + f" Not read: {', '.join(unused[:12])}." * bool(unused))
    return {role: value for role, value in steps.items() if value is not None}


def _entries(fields: Mapping[Any, Any], keys: Sequence[Any]) -> Any:
    if role_of(keys[0]):
        return over_leaves(lambda leaf: leaf, fields[keys[0]])  # which reads an HDF5 group once
    return {re.split(r"[./]", key, maxsplit=1)[1]: fields[key] for key in keys}


def _is_of_another_state(fields: Mapping[Any, Any], spelt: dict[str, list[Any]]) -> bool:
    """Whether `next_states` follows a simulator's `states`, which the file has beside its observations."""
    states = next((key for key in ("states", "state") if key in fields and [key] != spelt.get("obs")), None)
    if states is None or [states] == spelt["next_obs"] or "state" not in str(spelt["next_obs"][0]):
        return False
    return not np.array_equal(fields[states], fields[spelt["obs"][0]])


def _choose_entries(fields: Mapping[Any, Any], steps: Steps, spelt: dict[str, list[Any]], columns: Columns) -> None:
    """Replaces the usual entries by those that the flags name. A flag may also name parts of the usual entry."""
    usual_obs = spelt.get("obs")
    for role, flag in COLUMN_FLAGS.items():
        given = getattr(columns, flag)
        if not given:
            continue
        inner = _parts_of(steps.get(role), role)
        if inner and all(_matches(word, list(inner)) for word in words_of(given)):
            available = inner
        else:
            whole = {str(key): fields[key] for key in fields if not inner or key not in spelt[role]}
            available = {**{f"{spelt[role][0]}/{path}": part for path, part in inner.items()}, **whole}
        chosen = select(list(available), given, flag)
        prefix = f"{spelt[role][0]}/" if inner else "/"
        values = {name[len(prefix) :] if name.startswith(prefix) else name: available[name] for name in chosen}
        if len(values) == 1 and not set(values) <= set(inner):
            steps[role] = available[chosen[0]]
        else:
            steps[role] = values if role.endswith("obs") else _side_by_side(values)
        spelt[role] = chosen

    if "next_obs" in steps and columns.obs_columns and not columns.next_obs_columns and spelt["obs"] != usual_obs:
        later = _parts_of(steps.pop("next_obs"), "next_obs")
        if isinstance(steps["obs"], Mapping) and set(steps["obs"]) <= set(later):
            steps["next_obs"] = {path: later[path] for path in steps["obs"]}
        else:
            del spelt["next_obs"]


def _parts_of(value: Any, role: str) -> dict[str, Any]:
    """By their paths, if the value is a dict of arrays or a list of dicts."""
    if is_sequence(value) and len(value) and isinstance(value[-1], Mapping):
        value = as_arrays(value, role)
    return leaves(value) if isinstance(value, Mapping) else {}


def _side_by_side(values: Mapping[Any, Any]) -> np.ndarray:
    arrays = [np.asarray(value) for value in values.values()]
    rank = max(array.ndim for array in arrays)
    is_one_step = min(array.ndim for array in arrays) == 0
    if is_one_step:
        return np.hstack(arrays)
    return np.concatenate([array[..., None] if array.ndim < max(2, rank) else array for array in arrays], -1)


def _matches(word: str, names: list[str]) -> list[str]:
    by_lower_case = {name.lower(): name for name in names}
    ends = [word] if word in names else [by_lower_case.get(end.strip().lower(), "") for end in word.split(":")]
    if all(ends):
        return names[names.index(ends[0]) : names.index(ends[-1]) + 1]
    return fnmatch.filter(names, word) or fnmatch.filter(names, f"{word}/*")


def select(names: list[str], given: str, flag: str) -> list[str]:
    """The names that a flag's words, patterns and ranges stand for, in the flag's order."""
    chosen = []
    for word in words_of(given):
        found = _matches(word, names)
        if not found:
            hint = did_you_mean(word, names) or f" It has: {', '.join(names[:40])[:400]}."
            raise Refused(f"it has no column '{word}'.{hint} Check --{flag}")
        chosen += found
    return chosen
