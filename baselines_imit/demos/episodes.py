"""Cuts a run of steps into episodes, where the file marks them and where the data shows them."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.demos.columns import Reading
from baselines_imit.demos.names import Steps
from baselines_imit.demos.values import as_rows, same_rows
from baselines_imit.storage.limits import Refused

__all__ = ["MARKS", "OF_STEPS", "count_steps", "cut", "has_rows", "label_cuts", "restarts"]

MARKS = ("ends", "terminals", "timeouts")
OF_STEPS = ("acts", "rews", "next_obs", *MARKS, "starts", "labels")  # what has a row for each step, as `obs` may not
_MOST_ENVS = 256


def has_rows(steps: Steps, role: str) -> bool:
    """Whether the role is there as an array, and not as one value for a whole episode."""
    return role in steps and steps[role].ndim > 0


def count_steps(steps: Steps) -> int:
    """With nothing but observations, a step lies between two of them."""
    roles = [role for role in OF_STEPS if has_rows(steps, role) and not (role == "ends" and "indices" in steps)]
    if roles:
        return len(steps[roles[0]])
    return max(0, len(steps["obs"]) - 1 - np.size(steps.get("indices", ())))


def cut(steps: Steps, reading: Reading, extent: str) -> list[Steps]:
    """The episodes in `steps`, whose values are arrays.

    `extent` is what the file makes of them: one 'episode', an 'item' of a list, which is one episode unless it marks
    several, or a 'stream' of any number.
    """
    count = count_steps(steps)
    cuts = np.zeros(0, int) if extent == "episode" else _stated_cuts(steps, count, reading)
    if cuts is None:
        _check_lengths(steps, count)
        streams = _untangled(steps, reading) if extent == "stream" else [steps]
        if len(streams) > 1:
            return [episode for stream in streams for episode in cut(stream, reading, extent)]
        steps = _with_true_marks(streams[0], reading)
        cuts = _marked_cuts(steps, count, extent)
        if extent == "stream":
            steps, cuts = _with_unmarked_ends(steps, cuts, reading)
    limit = reading.columns.episode_length
    if limit:
        reading.chose(f"Episodes end after at most {limit:,} steps.")
        cuts = _with_time_limit(cuts, count, limit)
    return _pieces(_without_reset_observations(steps, cuts, reading), cuts, count)


def label_cuts(labels: np.ndarray) -> np.ndarray:
    """The rows at which a new label starts."""
    cuts = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    if len(set(labels[[0, *cuts]].tolist())) <= len(cuts):
        raise Refused("the rows of its episodes are mixed; sort them by episode")
    return cuts


def restarts(times: np.ndarray) -> np.ndarray:
    """[N]: where a step counter or a clock starts again. Nowhere, if it ever goes back by less than that."""
    changes = np.diff(times.astype(float), prepend=times[:1])
    goes_back = changes < 0
    tick = np.median(changes[changes > 0]) if np.any(changes > 0) else 0
    return goes_back & bool(np.all(times[goes_back] <= np.nanmin(times) + 2 * tick))


def _stated_cuts(steps: Steps, count: int, reading: Reading) -> np.ndarray | None:
    """Where the episodes start, if the file lists that."""
    if "indices" in steps:
        cuts, how = np.ravel(steps["indices"]), "at the stored row numbers"
        if len(cuts) == count > 2 and np.isin(cuts, (0, 1)).all():  # `episode_ends` may be flags too
            cuts, how = np.flatnonzero(cuts) + 1, "where the file marks their ends"
    elif has_rows(steps, "starts"):
        starts = np.ravel(steps["starts"])
        is_flags = len(starts) >= count and np.isin(starts, (0, 1)).all()
        cuts, how = np.flatnonzero(starts) if is_flags else starts, "where the file marks their starts"
    elif has_rows(steps, "labels") and steps["labels"].size == count:
        cuts, how = label_cuts(np.ravel(steps["labels"])), "where the episode's label changes"
    elif has_rows(steps, "lengths"):
        if steps["lengths"].sum() != count:
            raise Refused(f"its episodes' lengths add up to {steps['lengths'].sum()}, but it has {count} steps")
        cuts, how = np.cumsum(steps["lengths"]), "by their stored lengths"
    else:
        return None
    reading.chose(f"Episodes are cut {how}.")
    return cuts[(cuts > 0) & (cuts < count)].astype(int)


def _check_lengths(steps: Steps, count: int) -> None:
    for role in ("next_obs", *MARKS):
        if np.size(steps.get(role, ())) > 1 and len(steps[role]) != count:
            raise Refused(f"it has {count} actions but {len(steps[role])} rows of {role}")


def _marks(steps: Steps, count: int) -> np.ndarray | None:
    """[count]: whether the file says that an episode ends in each step."""
    marks = [np.ravel(steps[role]) != 0 for role in MARKS if has_rows(steps, role) and steps[role].size == count]
    return np.any(marks, 0) if marks else None


def _follows(steps: Steps, stride: int = 1) -> np.ndarray | None:
    """[count - stride]: whether a step's stored next observation is that of the row `stride` further on."""
    if "next_obs" not in steps or steps["next_obs"].shape != steps["obs"].shape or len(steps["obs"]) <= stride:
        return None
    return same_rows(steps["next_obs"][:-stride], steps["obs"][stride:])


def _rows(steps: Steps, rows: Any) -> Steps:
    return {**steps, **{role: steps[role][rows] for role in ("obs", *OF_STEPS) if has_rows(steps, role)}}


def _untangled(steps: Steps, reading: Reading) -> list[Steps]:
    """Undoes what a buffer does to the order of rows: it wraps around, or takes several envs' steps in turn."""
    follows = _follows(steps)
    if follows is None or reading.columns.row_gaps:
        return [steps]
    obs, marks = steps["obs"], _marks(steps, len(steps["obs"]))
    if follows.mean() > 0.25:
        breaks = np.flatnonzero(~follows if marks is None else ~follows & ~marks[:-1])
        is_ring = same_rows(steps["next_obs"][-1:], obs[:1])[0] and obs.dtype.kind == "f"
        if len(breaks) == 0 and marks is not None and not marks[-1]:  # the newest row ends an episode: take any
            breaks = np.flatnonzero(marks)[:1]
        if len(breaks) == 1 and is_ring and not same_rows(obs[breaks + 1], obs[:1])[0]:
            reading.note(f"Its last row leads to its first, so it is read from row {breaks[0] + 1:,} and around.")
            return [_rows(steps, np.roll(np.arange(len(obs)), -breaks[0] - 1))]
        return [steps]
    head = _rows(steps, slice(4 * _MOST_ENVS))
    for stride in range(2, min(_MOST_ENVS, len(obs) // 3) + 1):
        if np.mean(_follows(head, stride)) > 0.6:  # type: ignore[arg-type]
            # In an n-step buffer, which looks the same, neighbouring rows are the closer ones.
            if _distances(head["obs"][1:], head["obs"][:-1]).mean() < 0.8 * _step_sizes(head).mean():
                break
            reading.chose(f"The rows are those of {stride} envs in turn.")
            return [_rows(steps, slice(env, None, stride)) for env in range(stride)]
    return [steps]


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.nansum(np.abs(as_rows(first).astype(np.float32) - as_rows(second)), 1)


def _step_sizes(steps: Steps) -> np.ndarray:
    return _distances(steps["next_obs"], steps["obs"])


def _with_true_marks(steps: Steps, reading: Reading) -> Steps:
    """Checks `done` against the next observations. It is sometimes stored as 1 - done, or one row late."""
    follows, role = _follows(steps), "ends" if "ends" in steps else "terminals"
    if follows is None or follows.mean() <= 0.5 or np.size(steps.get(role, ())) != len(follows) + 1 or len(follows) < 4:
        return steps
    done = np.ravel(steps[role]) != 0
    if done[:-1][follows].all() and not (done.all() and follows.all()):
        reading.note("Its done flags are 1 while an episode goes on, so they are read as 1 - done.")
        return {**steps, role: ~done}
    late = done[1:]
    if late.sum() > 1 and not follows[late].any() and follows[done[:-1]].all():
        reading.note("Its done flags are on each episode's first step, and are read so.")
        return {**steps, role: np.append(late, False)}
    return steps


def _marked_cuts(steps: Steps, count: int, extent: str) -> np.ndarray:
    """A flag that stays set, as for a task that has been solved, ends one episode and not one in each step."""
    marks, follows = _marks(steps, count), _follows(steps)
    if marks is None:
        return np.zeros(0, int)
    if follows is not None:
        stays = marks[1:] & follows
    else:
        stays = np.logical_and.accumulate(marks[::-1])[::-1][1:] & (extent == "item")
    return np.flatnonzero(marks[:-1] & ~stays) + 1


def _with_time_limit(cuts: np.ndarray, count: int, limit: int) -> np.ndarray:
    starts = [np.arange(start, end, limit) for start, end in zip([0, *cuts], [*cuts, count])]
    return np.concatenate(starts)[1:]


def _with_unmarked_ends(steps: Steps, cuts: np.ndarray, reading: Reading) -> tuple[Steps, np.ndarray]:
    """Adds the ends that only the data shows, which are mostly time limits."""
    count, follows = count_steps(steps), _follows(steps)
    marks = _marks(steps, count)
    if marks is not None:
        reading.chose("Episodes end where the file marks that.")
    if reading.columns.episode_length:
        return steps, cuts
    if follows is not None:
        more = _ends_at_gaps(steps, cuts, np.setdiff1d(np.flatnonzero(~follows) + 1, cuts), reading)
    elif "timeouts" not in steps and len(steps["obs"]) - count in (0, 1):
        more = _ends_at_jumps(steps["obs"][:count], cuts, reading)
    else:
        more = cuts[:0]
    if (marks is None or not marks.any()) and len(more) == 0:
        reading.note(
            "It marks no ends of episodes, so it is read as one. If they have one length, give --episode_length."
        )
    elif marks is not None and not marks[-1] and len(more) == 0:
        reading.note("{count} episode(s) are unfinished at the end of the recording, and are kept.")
    if len(more) and "ends" in steps and "terminals" not in steps:
        steps = {**steps, "timeouts": steps.get("timeouts", np.zeros(count, bool))}  # so `done` is no time limit
    return steps, np.union1d(cuts, more).astype(int)


def _ends_at_gaps(steps: Steps, cuts: np.ndarray, gaps: np.ndarray, reading: Reading) -> np.ndarray:
    """Of the unmarked rows that do not follow from the row before: all if they start episodes, or else none."""
    if len(gaps) == 0:
        return gaps
    count, meaning = len(steps["obs"]), reading.columns.row_gaps
    starts = np.union1d([0, *cuts], gaps)
    lengths = gaps - starts[np.searchsorted(starts, gaps) - 1]  # of the episodes that would end there
    longest = np.diff([*starts, count]).max()
    is_time_limit = longest > 1 and np.all(lengths[int(len(gaps) > 2) :] == longest)  # the first may lack its start
    if meaning is None:
        if len(gaps) > (count - len(cuts) - 1) / 2 and not is_time_limit:
            meaning = "skips"
        elif (
            is_time_limit
            or _look_like_starts(steps["obs"], gaps, np.union1d([0], cuts).astype(int))
            or (len(cuts) == 0 and len(gaps) < count / 4 and _are_far(steps, gaps))
        ):
            meaning = "ends"
        else:
            raise Refused(
                f"in {len(gaps):,} unmarked place(s), first after row {gaps[0] - 1:,}, the stored next observation is "
                "not the next row's. Give --row_gaps=ends if an episode or a recording ends there, or "
                "--row_gaps=skips if steps were left out"
            )
    if meaning == "skips":
        return gaps[:0]
    what = f"time limit(s) of {longest:,} steps" if is_time_limit else "end(s) of episodes"
    reading.note(f"{len(gaps):,} {what} are not marked, and were found where the next observation does not follow.")
    return gaps


def _look_like_starts(obs: np.ndarray, rows: np.ndarray, starts: np.ndarray) -> bool:
    """Whether these rows all lie among the known first observations, which would hardly happen by chance."""
    sample = obs[:: max(1, len(obs) // 5000)]
    centre = np.median(obs[starts[-20:]], 0)[None]
    radius = 2 * np.median(_distances(obs[starts], centre))
    chance = np.mean(_distances(sample, centre) <= radius) ** len(rows)
    return bool(np.all(_distances(obs[rows], centre) <= radius) and chance < 0.1)


def _are_far(steps: Steps, gaps: np.ndarray) -> bool:
    """Whether the gaps are wider than the one or two steps that a filter or a lost frame leaves out."""
    sizes = _distances(steps["next_obs"][gaps - 1], steps["obs"][gaps])
    usual = _step_sizes(_rows(steps, slice(5000)))
    is_jumpy = np.median(usual) > 0.5 * np.median(_distances(steps["obs"][:5000], steps["obs"][:5000][::-1]))
    return bool(is_jumpy or np.median(sizes) > 2 * np.median(usual))


def _ends_at_jumps(obs: np.ndarray, cuts: np.ndarray, reading: Reading) -> np.ndarray:
    """The time limit, if most entries of the observation jump at its every multiple, as when an env is reset."""
    nothing = cuts[:0]
    if obs.dtype.kind != "f" or len(obs) < 20:
        return nothing
    rows = as_rows(obs)
    changes = np.abs(np.diff(rows[:, :: -(-rows.shape[1] // 16)].astype(np.float32), axis=0))
    usual = np.median(changes[:: max(1, len(changes) // 5000)], 0)
    if np.sum(usual > 0) < 2:
        return nothing
    jumps = np.median(changes[:, usual > 0] / usual[usual > 0], 1, overwrite_input=True)  # [row - 1], in usual steps
    jumps[cuts - 1] = 0
    widest = int(np.argmax(jumps)) + 1
    since_start = widest - max([0, *cuts[cuts < widest]])
    for limit in np.flatnonzero(since_start % np.arange(1, since_start + 1) == 0) + 1:
        if limit < 10 or jumps[widest - since_start + limit - 1] < 3:
            continue
        more = np.setdiff1d(_with_time_limit(cuts, len(obs), limit), cuts)
        least = jumps[more - 1].min()
        if least < 3:
            continue
        others = np.delete(jumps, more - 1)
        chance = ((np.sum(others >= least) + 1) / len(jumps)) ** (len(more) - 1)
        if chance < 1e-5 or (least > 3 * others.max() and len(obs) % limit == 0):
            reading.note(
                f"It marks no time limits, but the observations jump every {limit:,} steps, so episodes end there. "
                "--episode_length overrides that."
            )
            return more
    return nothing


def _without_reset_observations(steps: Steps, cuts: np.ndarray, reading: Reading) -> Steps:
    """A VecEnv answers an episode's last step with the next episode's first observation, which some code stores."""
    follows = _follows(steps) if len(cuts) else None
    if follows is None or not follows[cuts - 1].all():
        return steps
    sizes = _step_sizes(steps)
    if np.median(sizes[cuts - 1]) <= 2 * np.median(sizes):
        return steps
    reading.note("Each episode's last next observation is the following episode's first, so it is left out.")
    marks = _marks(steps, len(sizes))
    last_rows = [*(cuts - 1), *([len(sizes) - 1] if marks is not None and marks[-1] else [])]
    return {**steps, "resets": np.isin(np.arange(len(sizes)), last_rows)}


def _pieces(steps: Steps, cuts: np.ndarray, count: int) -> list[Steps]:
    if len(cuts) == 0 and "indices" not in steps:
        return [steps]
    total = len(cuts) + 1
    extra = int(len(steps["obs"]) == count + total)  # whether each episode has its last observation
    if set(steps) <= {"obs", "parts"} and not extra:
        count += 1  # nothing else has rows, so the last observation is one too

    of_episodes = ["returns"] if "returns" in steps else []
    if of_episodes and steps["returns"].size not in (total, total - 1):
        raise Refused(f"it has {steps['returns'].size} returns for {total} episodes")
    if "indices" in steps:  # imitation has one `terminal` for each episode
        of_episodes += [role for role in MARKS if role in steps and steps[role].size == total]
    of_steps = [role for role in (*OF_STEPS, "resets") if has_rows(steps, role) and role not in of_episodes]
    if "starts" in of_steps and len(steps["starts"]) != count:  # they are row numbers
        of_steps.remove("starts")
    for role, length in {"obs": count + extra * total, **dict.fromkeys(of_steps, count)}.items():
        if len(steps[role]) != length:
            raise Refused(f"it has {count} actions but {len(steps[role])} rows of {role}")

    episodes = []
    for number, (start, end) in enumerate(zip([0, *cuts], [*cuts, count])):
        episode = {role: steps[role][start:end] for role in of_steps}
        episode["obs"] = steps["obs"][start + extra * number : end + extra * (number + 1)]
        episode["parts"] = steps.get("parts")
        episode.update({role: steps[role].flat[number] for role in of_episodes if number < steps[role].size})
        episodes.append(episode)
    return episodes
