"""A run's learning curve, from this project's logs or another's."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from baselines_imit.bench.results import RETURN_COLUMNS, get_monitor_files, read_log
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.studies.runs import Run

__all__ = ["Curve", "NoReturns", "learning_curve", "read_curve", "trailing_mean"]

EPISODES_IN_A_MEAN = 100
_STEPS_OF_ONE_RANK = "misc/total_timesteps"  # ppo2's
_STEPS = (
    *("TimestepsSoFar", _STEPS_OF_ONE_RANK, "total_timesteps", "total/steps", "steps"),  # baselines
    *("time/total_timesteps", "total timesteps", "global_step"),  # stable-baselines, and CleanRL
    *("TotalEnvInteracts", "TotalEnvSteps"),  # Spinning Up, and garage
)
_ITERATIONS = ("Iteration", "Epoch")  # rllab logs no count of steps
_ONE_EPISODE = "charts/episodic_return"  # CleanRL's
_RETURNS = (*RETURN_COLUMNS, _ONE_EPISODE)


class NoReturns(UserError):
    """The run logs other metrics but no return, as behavioural cloning does, which steps no env."""


class Curve(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    counts_steps: bool = True  # if not, x counts iterations


def read_curve(run: Run, metric: str | None = None) -> Curve:
    """A logged metric, by default the mean training return, against the env steps of all ranks.

    Another project's returns come from its monitor files if it has any, since its progress file may hold scaled ones.
    """
    monitors = [] if run.config or metric else get_monitor_files(run.folder)
    curve = _from_monitors(monitors) if monitors else _from_progress(run, metric)
    known = np.isfinite(curve.x) & np.isfinite(curve.y)
    if not known.any():
        raise UserError(f"it has logged no {metric or 'returns'}")
    return Curve(curve.x[known], curve.y[known], curve.counts_steps)


def learning_curve(run: Run) -> tuple[np.ndarray, np.ndarray]:
    """Env steps and the mean training return."""
    curve = read_curve(run)
    return curve.x, curve.y


def _from_monitors(paths: list[str]) -> Curve:
    logs = [read_log(path) for path in paths]
    times = np.concatenate([log.columns["t"] + log.header.get("t_start", 0) for log in logs])
    order = np.argsort(times)
    returns = np.concatenate([log.columns["r"] for log in logs])[order]
    lengths = np.concatenate([log.columns["l"] for log in logs])[order]
    return Curve(np.cumsum(lengths), trailing_mean(returns, EPISODES_IN_A_MEAN))


def _from_progress(run: Run, metric: str | None) -> Curve:
    if run.progress_file is None:
        raise UserError("it has logged no returns" if run.config else "it was stopped before it logged anything")
    logged: dict[str, Any] = read_log(run.progress_file).columns
    columns = {name: it for name, it in logged.items() if isinstance(it, np.ndarray) and it.dtype.kind in "biuf"}
    if metric is not None and metric not in columns:
        raise UserError(f"it has logged no {metric}.{did_you_mean(metric, columns)}")
    x_name = next((name for name in (*_STEPS, *_ITERATIONS) if name in columns), None)
    y_name = metric or next((name for name in _RETURNS if name in columns), None)
    if y_name is None:
        raise NoReturns("it has logged no returns")
    if x_name is None:
        raise UserError("it has logged no count of steps")

    x, y = columns[x_name], columns[y_name]
    if x_name == _STEPS_OF_ONE_RANK:
        x = x * (run.config.get("ranks") or 1)
    if y_name == _ONE_EPISODE:
        ended = np.isfinite(y)
        x, y = x[ended], trailing_mean(y[ended], EPISODES_IN_A_MEAN)
    return Curve(x, y, counts_steps=x_name in _STEPS)


def trailing_mean(values: np.ndarray, window: int) -> np.ndarray:
    """The mean of each value and those before it, `window` in all."""
    sums = np.concatenate([[0], np.cumsum(values)])
    ends = np.arange(1, len(values) + 1)
    starts = np.maximum(ends - window, 0)
    return (sums[ends] - sums[starts]) / (ends - starts)
