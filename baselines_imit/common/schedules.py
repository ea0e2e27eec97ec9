"""Values that change with the step."""

from __future__ import annotations

import bisect
from abc import ABC, abstractmethod
from typing import Any, Callable, Sequence

from baselines_imit.runtime.errors import UserError


class Schedule(ABC):
    @abstractmethod
    def value(self, t: float) -> Any: ...


class ConstantSchedule(Schedule):
    def __init__(self, value: Any) -> None:
        self._value = value

    def value(self, t: float) -> Any:
        return self._value


def linear_interpolation(left: float, right: float, alpha: float) -> float:
    return left + alpha * (right - left)


class LinearSchedule(Schedule):
    """From `initial_p` to `final_p` over `schedule_timesteps`, and then constant."""

    def __init__(self, schedule_timesteps: float, final_p: float, initial_p: float = 1.0) -> None:
        self.schedule_timesteps, self.final_p, self.initial_p = schedule_timesteps, final_p, initial_p

    def value(self, t: float) -> float:
        return linear_interpolation(self.initial_p, self.final_p, min(t / self.schedule_timesteps, 1.0))


class PiecewiseSchedule(Schedule):
    """Interpolates between (step, value) pairs. Before the first step, and from the last on, it is `outside_value`."""

    def __init__(
        self,
        endpoints: Sequence[tuple[float, Any]],
        interpolation: Callable[[Any, Any, float], Any] = linear_interpolation,
        outside_value: Any = None,
    ) -> None:
        self._steps, self._values = zip(*endpoints)
        if list(self._steps) != sorted(self._steps):
            raise UserError(f"The endpoints' steps must rise, but they are {self._steps}.")
        self._interpolation, self._outside_value = interpolation, outside_value

    def value(self, t: float) -> Any:
        after = bisect.bisect_right(self._steps, t)
        if 0 < after < len(self._steps):
            start, end = self._steps[after - 1 : after + 1]
            return self._interpolation(self._values[after - 1], self._values[after], (t - start) / (end - start))
        if self._outside_value is None:
            raise UserError(f"Step {t} is outside the schedule's endpoints. Give an outside_value.")
        return self._outside_value
