"""The observation and action spaces that learners support, their form in files, and flattening.

A network sees a Box. Any other observation space is replaced by a `Flat` one before the learner sees it.
"""

from __future__ import annotations

import functools
from collections import OrderedDict
from typing import Any, Callable, Sequence

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Space, spaces, to_gym_space

KINDS = ("Box", "Discrete", "MultiDiscrete", "MultiBinary", "Dict", "Tuple")


class Flat(spaces.Box):
    """The space of `flatten(source, ...)`."""

    def __init__(self, source: Space) -> None:
        low, high = (flatten_bound(source, side) for side in ("low", "high"))
        super().__init__(low, high, dtype=np.float32)
        self.source = source


def kind(space: Space) -> str | None:
    """Which of KINDS a space of gym or of gymnasium is. None for any other."""
    name = _kind_of_class(space.__class__)
    return None if name == "MultiDiscrete" and np.any(getattr(space, "start", 0)) else name


@functools.lru_cache(maxsize=None)
def _kind_of_class(cls: type) -> str | None:
    of_the_libraries = [it.__name__ for it in cls.__mro__ if str(it.__module__).startswith(("gym.", "gymnasium."))]
    return next((name for name in of_the_libraries if name in KINDS), None)


def is_box(space: Space) -> bool:
    return kind(space) == "Box"


def is_discrete(space: Space) -> bool:
    return kind(space) == "Discrete"


def is_image(space: Space) -> bool:
    """Pixels [height, width, channels], large enough for the convolutional networks."""
    return is_box(space) and space.dtype == np.uint8 and len(space.shape) == 3 and min(space.shape[:2]) >= 36


def parts(space: Space) -> list[tuple[Any, Space]] | None:
    """The (key, space) pairs of a Dict or a Tuple, in order. None for the space of one array."""
    name = kind(space)
    if name == "Dict":
        return list(space.spaces.items())
    return list(enumerate(space.spaces)) if name == "Tuple" else None


def over_parts(function: Callable[..., Any], space: Space, *values: Any) -> Any:
    """`function(space, *values)` for each array in the values, in a dict or tuple like theirs."""
    inner = parts(space)
    if inner is None:
        return function(space, *values)
    results = {key: over_parts(function, part, *[value[key] for value in values]) for key, part in inner}
    return results if kind(space) == "Dict" else tuple(results.values())


def stack(space: Space, values: Sequence[Any]) -> Any:
    """A batch of observations, copied and in the space's dtype."""
    return over_parts(lambda part, *arrays: np.array(arrays, part.dtype), space, *values)


def category_counts(space: Space) -> list[int]:
    """For each entry of a Discrete or MultiDiscrete value, how many values it can take."""
    return [int(space.n)] if is_discrete(space) else space.nvec.ravel().tolist()


def flatten(space: Space, value: Any) -> np.ndarray:
    """[..., size] float32 for one value or a batch: the parts side by side, with categories one-hot."""
    inner = parts(space)
    if inner is not None:
        return np.concatenate([flatten(part, value[key]) for key, part in inner], -1)
    array = np.asarray(value)
    array = array.reshape(*array.shape[: array.ndim - len(space.shape)], -1)
    if kind(space) in ("Box", "MultiBinary"):
        return array.astype(np.float32)
    start, counts = getattr(space, "start", 0), category_counts(space)
    one_hot = np.concatenate([array[..., [i]] - start == np.arange(count) for i, count in enumerate(counts)], -1)
    if np.any(one_hot.sum(-1) != len(counts)):
        raise UserError(f"A value lies outside its space, {summary(space)}. Declare the space that the env really has.")
    return one_hot.astype(np.float32)


def flatten_bound(space: Space, side: str) -> np.ndarray:
    inner = parts(space)
    if inner is not None:
        return np.concatenate([flatten_bound(part, side) for _, part in inner])
    if is_box(space):
        return flatten(space, getattr(space, side))
    size = np.prod(space.shape) if kind(space) == "MultiBinary" else sum(category_counts(space))
    return np.full(size, side == "high", np.float32)


def as_box(space: Space) -> Space:
    """The space that a learner sees in place of this observation space."""
    if not has_known_kinds(space):
        raise UserError(f"Observations must be made of {', '.join(KINDS)}, not {space}. Wrap the env to give those.")
    return to_gym_space(space) if is_box(space) else Flat(to_gym_space(space))


def as_vector(space: Space) -> Space:
    """The space of `flatten(space, ...)`, which also unrolls a Box of several axes."""
    box = as_box(space)
    if len(box.shape) == 1:
        return box
    return spaces.Box(flatten_bound(box, "low"), flatten_bound(box, "high"), dtype=np.float32)


def repeated(space: Space, times: int) -> Space:
    """The space of `times` observations joined along their last axis, part by part."""
    inner = parts(space)
    if inner is not None:
        stacked = OrderedDict((key, repeated(part, times)) for key, part in inner)
        return spaces.Dict(stacked) if kind(space) == "Dict" else spaces.Tuple(list(stacked.values()))
    if not is_box(space) or not space.shape:
        raise UserError(
            f"Only arrays of a Box can be stacked, not {space}. Put a VecFlatten or a FlattenObservation beneath."
        )
    if times < 1:
        raise UserError(f"A stack needs at least one frame, not {times}.")
    return spaces.Box(np.tile(space.low, times), np.tile(space.high, times), dtype=space.dtype)


def has_known_kinds(space: Space) -> bool:
    return kind(space) is not None and all(has_known_kinds(part) for _, part in parts(space) or [])


def as_input(space: Space, obs: Any) -> np.ndarray:
    """Observations in the learner's `space`, from those that the env gives. Flattened dicts pass unchanged."""
    if isinstance(space, Flat) and (parts(space.source) is None or not isinstance(obs, np.ndarray)):
        return flatten(space.source, obs)
    return np.asarray(obs)


def as_batch(space: Space, obs: Any) -> np.ndarray:
    """`as_input` for a batch that may be in the learner's space already."""
    return obs if isinstance(obs, np.ndarray) and obs.shape[1:] == space.shape else as_input(space, obs)


def check_supported(ob_space: Space, ac_space: Space) -> None:
    as_box(ob_space)
    vector = kind(ac_space) in ("Box", "MultiDiscrete", "MultiBinary") and len(ac_space.shape) == 1
    if not vector and not (is_discrete(ac_space) and not getattr(ac_space, "start", 0)):
        raise UserError(
            f"Actions must be a Discrete from 0, or a flat Box, MultiDiscrete or MultiBinary, not {ac_space}. "
            "Wrap the env to take one."
        )


def summary(space: Space) -> str:
    """Equal for two spaces exactly if one policy fits both."""
    space = space.source if isinstance(space, Flat) else space
    inner = parts(space)
    if inner is not None:
        return f"{kind(space)}({', '.join(f'{key}: {summary(part)}' for key, part in inner)})"
    if kind(space) in ("Discrete", "MultiDiscrete"):
        return f"{kind(space)}({', '.join(map(str, category_counts(space)))})"
    return f"{kind(space)}{tuple(map(int, space.shape))}"


def to_tree(space: Space) -> dict[str, Any]:
    if isinstance(space, Flat):
        return {"kind": "Flat", "source": to_tree(space.source)}
    inner = parts(space)
    if inner is not None:
        return {"kind": kind(space), "parts": [[key, to_tree(part)] for key, part in inner]}
    if is_box(space):
        return {"kind": "Box", "low": space.low, "high": space.high}
    sizes = space.nvec if kind(space) == "MultiDiscrete" else space.n
    return {"kind": kind(space), "n": np.asarray(sizes).tolist(), "start": int(getattr(space, "start", 0))}


def from_tree(tree: dict[str, Any]) -> Space:
    name = tree["kind"]
    if name == "Flat":
        return Flat(from_tree(tree["source"]))
    if name in ("Dict", "Tuple"):
        inner = OrderedDict((key, from_tree(part)) for key, part in tree["parts"])
        return spaces.Dict(inner) if name == "Dict" else spaces.Tuple(list(inner.values()))
    if name == "Box":
        low = np.asarray(tree["low"])
        return spaces.Box(low, np.asarray(tree["high"]), dtype=low.dtype)
    assert name in KINDS
    return getattr(spaces, name)(tree["n"], **({"start": tree["start"]} if tree["start"] else {}))
