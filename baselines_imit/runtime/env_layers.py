"""The wrappers around an env of any library, and how a seed reaches the random generators in them."""

from __future__ import annotations

import inspect
import random
import zlib
from typing import Any, Callable

import numpy as np

from baselines_imit.runtime import spaces
from baselines_imit.runtime.gym import Env, gym

__all__ = ["Seeder", "layers", "seed_global_generators"]

_SYSTEM_ENTROPY = 2**64  # NumPy draws 128 bits for a generator that gets no seed, and people's seeds are shorter


def layers(env: Env) -> list[Env]:
    """The env's wrappers from the outside in, and last the env itself."""
    inner = getattr(env, "__dict__", {}).get("env")
    return [env, *layers(inner)] if hasattr(inner, "step") and inner is not env else [env]


def seed_global_generators(seed: int | None) -> None:
    """Seeds `random` and `np.random`, from which many envs draw."""
    seed = None if seed is None else int(seed) % 2**32
    random.seed(seed)
    np.random.seed(seed)


class Seeder:
    """Seeds an env in every way that it may expect.

    The env's own code has the last word: its `seed` method, and the `seed` keyword of its `reset`. Before that, the
    seed reaches what that code tends to miss: `np_random`, the spaces that the env samples from, and NumPy generators
    that were created without a seed. The space `left_alone` belongs to the caller.
    """

    def __init__(self, env: Env, left_alone: Any) -> None:
        self._layers, self._left_alone = layers(env), left_alone
        self._seed_method = _seed_method(self._layers)
        self.at_reset = _reset_takes_seed(self._layers, has_seed_method=self._seed_method is not None)

    def seed(self, seed: int | None) -> dict[str, Any]:
        """Returns the keywords for the next `reset`."""
        if seed is not None:
            self._seed_attributes(seed)
        if self._seed_method is not None and (seed is not None or not self.at_reset):
            self._seed_method(seed)
        return {"seed": seed} if self.at_reset else {}

    def _seed_attributes(self, seed: int) -> None:
        getattr(self._layers[-1], "np_random", None)  # gym and gymnasium create it, unseeded, at its first use
        for depth, layer in enumerate(self._layers):
            for name, value in _attributes(layer).items():
                stream = np.random.SeedSequence(seed, spawn_key=(depth, zlib.crc32(name.encode())))
                if spaces.kind(value) is not None and value is not self._left_alone:
                    _seed_space(value, stream)
                elif _was_created_unseeded(value):
                    _seed_in_place(value, stream)


def _attributes(layer: Env) -> dict[str, Any]:
    declared = {name: getattr(layer, name, None) for name in ("observation_space", "action_space")}
    return {**getattr(layer, "__dict__", {}), **declared}


def _seed_method(env_layers: list[Env]) -> Callable[[Any], Any] | None:
    """The outermost `seed` method. gymnasium's wrappers do not pass the name on."""
    return next((layer.seed for layer in env_layers if callable(getattr(layer, "seed", None))), None)


def _reset_takes_seed(env_layers: list[Env], has_seed_method: bool) -> bool:
    """Follows the keyword through each `reset(**kwargs)`, inwards and then up the env's parent classes."""
    parents = type(env_layers[-1]).__mro__
    inherited = [vars(parent)["reset"] for parent in parents if "reset" in vars(parent) and parent is not gym.Env]
    for reset in [*(layer.reset for layer in env_layers), *inherited]:
        parameters = inspect.signature(reset).parameters
        if "seed" in parameters:
            return True
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            return False
    return not has_seed_method


def _was_created_unseeded(value: Any) -> bool:
    if not isinstance(value, (np.random.Generator, np.random.RandomState)):
        return False
    generator: Any = value
    entropy = getattr(generator._bit_generator._seed_seq, "entropy", None)
    return isinstance(entropy, int) and entropy >= _SYSTEM_ENTROPY


def _seed_in_place(generator: Any, stream: np.random.SeedSequence) -> None:
    bits = type(generator._bit_generator)(stream)
    if isinstance(generator, np.random.RandomState):
        generator.set_state(np.random.RandomState(bits).get_state(legacy=False))
    else:
        generator.bit_generator.state = bits.state


def _seed_space(space: Any, stream: np.random.SeedSequence) -> None:
    """Part by part, since gym 0.15 gives all parts of a Dict one seed."""
    parts = spaces.parts(space)
    if parts is None:
        space.seed(int(stream.generate_state(1)[0]))
    for (_, part), own in zip(parts or [], stream.spawn(len(parts or []))):
        _seed_space(part, own)
