"""Filters that are called with one observation or reward at a time, and the statistics behind ZFilter."""

from __future__ import annotations

import collections
from typing import Any, Sequence

import numpy as np

from baselines_imit.runtime.gym import Space

__all__ = [
    "AddClock",
    "CompositionFilter",
    "DivFilter",
    "Filter",
    "FlattenFilter",
    "IdentityFilter",
    "Ind2OneHotFilter",
    "RunningStat",
    "StackFilter",
    "ZFilter",
]


class RunningStat:
    """Welford's mean and sample variance. After one value, the variance is its square."""

    def __init__(self, shape: Any) -> None:
        self.n, self.mean, self._squares = 0, np.zeros(shape), np.zeros(shape)
        self.shape = self.mean.shape

    def push(self, x: Any) -> None:
        self.n += 1
        change = np.reshape(x, self.shape) - self.mean
        self.mean = self.mean + change / self.n
        self._squares = self._squares + change**2 * (self.n - 1) / self.n

    @property
    def var(self) -> np.ndarray:
        return self._squares / (self.n - 1) if self.n > 1 else self.mean**2

    @property
    def std(self) -> np.ndarray:
        return np.sqrt(self.var)


class Filter:
    def __call__(self, x: Any, update: bool = True) -> Any:
        raise NotImplementedError

    def reset(self) -> None:
        """Called when an episode starts."""

    def output_shape(self, input_space: Space) -> tuple[int, ...]:
        return input_space.shape


class IdentityFilter(Filter):
    def __call__(self, x: Any, update: bool = True) -> Any:
        return x


class CompositionFilter(Filter):
    def __init__(self, fs: Sequence[Filter]) -> None:
        self.fs = fs

    def __call__(self, x: Any, update: bool = True) -> Any:
        for each in self.fs:
            x = each(x, update)
        return x

    def output_shape(self, input_space: Space) -> tuple[int, ...]:
        shape = input_space.shape
        for each in self.fs:
            shape = each.output_shape(np.empty(shape))
        return shape


class ZFilter(Filter):
    """(x - mean) / std by running estimates, clipped to +-`clip`."""

    def __init__(self, shape: Any, demean: bool = True, destd: bool = True, clip: float | None = 10.0) -> None:
        self.demean, self.destd, self.clip, self.rs = demean, destd, clip, RunningStat(shape)

    def __call__(self, x: Any, update: bool = True) -> Any:
        if update:
            self.rs.push(x)
        x = x - self.rs.mean if self.demean else x
        x = x / (self.rs.std + 1e-8) if self.destd else x
        return np.clip(x, -self.clip, self.clip) if self.clip else x


class AddClock(Filter):
    """Appends `count` / 100. As in baselines, it is the caller who advances `count`."""

    count = 0

    def reset(self) -> None:
        self.count = 0

    def __call__(self, x: Any, update: bool = True) -> Any:
        return np.append(x, self.count / 100)

    def output_shape(self, input_space: Space) -> tuple[int, ...]:
        return (input_space.shape[0] + 1,)


class FlattenFilter(Filter):
    def __call__(self, x: Any, update: bool = True) -> Any:
        return np.ravel(x)

    def output_shape(self, input_space: Space) -> tuple[int, ...]:
        return (int(np.prod(input_space.shape)),)


class Ind2OneHotFilter(Filter):
    def __init__(self, n: int) -> None:
        self.n = n

    def __call__(self, x: Any, update: bool = True) -> Any:
        return np.eye(self.n)[x]

    def output_shape(self, input_space: Space) -> tuple[int, ...]:
        return (self.n,)


class DivFilter(Filter):
    def __init__(self, divisor: float) -> None:
        self.divisor = divisor

    def __call__(self, x: Any, update: bool = True) -> Any:
        return x / self.divisor


class StackFilter(Filter):
    """The last `length` values along the last axis. An episode's first is repeated."""

    def __init__(self, length: int) -> None:
        self.length = length
        self.stack: collections.deque[Any] = collections.deque(maxlen=length)

    def reset(self) -> None:
        self.stack.clear()

    def __call__(self, x: Any, update: bool = True) -> Any:
        self.stack.extend([x] * (1 if self.stack else self.length))
        return np.concatenate(list(self.stack), -1)

    def output_shape(self, input_space: Space) -> tuple[int, ...]:
        return (*input_space.shape[:-1], input_space.shape[-1] * self.length)
