"""baselines' plots of monitor files: each episode as a dot, under the mean of the last hundred."""

from __future__ import annotations

import argparse
import os
from typing import Any, Callable, Sequence

import numpy as np
from matplotlib import pyplot as plt

from baselines_imit.common import plot_util

__all__ = ["main", "plot_curves", "plot_results", "rolling_window", "split_by_task", "ts2xy", "window_func"]

X_TIMESTEPS, X_EPISODES, X_WALLTIME = POSSIBLE_X_AXES = ["timesteps", "episodes", "walltime_hrs"]
Y_REWARD, Y_TIMESTEPS = "reward", "timesteps"
EPISODES_WINDOW = 100


def rolling_window(a: np.ndarray, window: int) -> np.ndarray:
    """[..., T] as [..., T - window + 1, window]."""
    starts = np.arange(np.shape(a)[-1] - window + 1)
    return np.asarray(a)[..., starts[:, None] + np.arange(window)]


def window_func(x: np.ndarray, y: np.ndarray, window: int, func: Callable[..., Any]) -> tuple[np.ndarray, np.ndarray]:
    """`func` of each window of y, at the x where the window ends."""
    return x[window - 1 :], func(rolling_window(y, window), axis=-1)


def ts2xy(ts: Any, xaxis: str, yaxis: str = Y_REWARD) -> tuple[np.ndarray, np.ndarray]:
    """From what `bench.load_results` gives."""
    x = {X_TIMESTEPS: np.cumsum(ts.l.values), X_EPISODES: np.arange(len(ts)), X_WALLTIME: ts.t.values / 3600}
    return x[xaxis], {Y_REWARD: ts.r.values, Y_TIMESTEPS: ts.l.values}[yaxis]


def plot_curves(xy_list: Sequence[tuple[Any, Any]], xaxis: str, yaxis: str, title: str = "") -> None:
    axes = plt.figure(figsize=(8, 2), tight_layout=True).gca()
    for x, y in xy_list:
        axes.scatter(x, y, s=2)
        axes.plot(*window_func(x, y, EPISODES_WINDOW, np.mean))
    axes.set(xlabel=xaxis, ylabel=yaxis, title=title)
    axes.grid(True)


def split_by_task(taskpath: Any) -> str:
    """'Hopper' for a result in the folder 'Hopper-v2-seed0'."""
    return os.path.basename(taskpath.dirname).split("-")[0]


def plot_results(
    dirs: Sequence[str],
    num_timesteps: float = 10e6,
    xaxis: str = X_TIMESTEPS,
    yaxis: str = Y_REWARD,
    title: str = "",
    split_fn: Callable[[Any], str] = split_by_task,
    task_name: str = "",
) -> None:
    """Until 2018 the title was `task_name`, and could stand in the place of `yaxis`."""
    if yaxis not in (Y_REWARD, Y_TIMESTEPS):
        task_name, yaxis = yaxis, Y_REWARD

    def curve(result: Any) -> tuple[np.ndarray, np.ndarray]:
        return ts2xy(result.monitor[result.monitor.l.cumsum() <= num_timesteps], xaxis, yaxis)

    figure, _ = plot_util.plot_results(plot_util.load_results(dirs), xy_fn=curve, split_fn=split_fn, average_group=True)
    figure.suptitle(title or task_name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dirs", nargs="*", default=["./log"], help="The folders that hold the runs.")
    parser.add_argument("--num_timesteps", type=int, default=10**7, help="Later episodes are left out.")
    parser.add_argument("--xaxis", choices=POSSIBLE_X_AXES, default=X_TIMESTEPS)
    parser.add_argument("--yaxis", choices=[Y_REWARD, Y_TIMESTEPS], default=Y_REWARD)
    parser.add_argument("--task_name", default="Breakout", help="The title.")
    args = parser.parse_args()
    plot_results(args.dirs, args.num_timesteps, args.xaxis, args.yaxis, args.task_name)
    plt.show()


if __name__ == "__main__":
    main()
