"""Time and memory to load Hopper demonstrations, over those of reading the raw arrays.

    python benchmarks/loading.py [--steps N ...] [--csv_steps N]

Time is CPU time, the least of five turns. Memory is the peak of Python's and NumPy's allocations.
A CSV file is read once, by a new process, whose whole CPU time and peak resident memory are given.
"""

from __future__ import annotations

import argparse
import functools
import itertools
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path
from typing import Any, Callable

import numpy as np

from baselines_imit import load_demonstrations
from baselines_imit.demos import Trajectory, npz_formats, save_demonstrations
from baselines_imit.demos.files import find_demonstrations

WRITERS = {
    "baselines_imit": save_demonstrations,
    "stable-baselines": npz_formats.write_stable_baselines,
    "baselines": npz_formats.write_baselines,
}


def read_raw(path: Path) -> Any:
    with np.load(path) as file:
        return dict(file)


def seconds(read: Callable[[], Any]) -> float:
    start = time.process_time()
    read()
    return time.process_time() - start


def peak(read: Callable[[], Any]) -> int:
    tracemalloc.start()
    read()
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return most


def measure_csv(episodes: list[Trajectory], steps: int) -> None:
    """A row holds an episode's number, 11 observations, 3 actions, a reward and done, with all their digits."""
    names = ["episode", *(f"obs{i}" for i in range(11)), *(f"act{i}" for i in range(3)), "reward", "done"]
    tables = [np.column_stack([it.obs[:-1], it.acts, it.rews, np.arange(1000) == 999]) for it in episodes]
    texts = [[",".join(map(repr, row)) for row in table.tolist()] for table in tables]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "demos.csv")
        with path.open("w") as file:
            print(",".join(names), file=file)
            for number, rows in zip(range(steps // 1000), itertools.cycle(texts)):
                file.writelines(f"{number},{row}\n" for row in rows)
        read = (
            f"import baselines_imit; assert len(baselines_imit.load_demonstrations({str(path)!r})) == {steps // 1000}"
        )
        subprocess.run([sys.executable, "-c", read], check=True)
        used, size = resource.getrusage(resource.RUSAGE_CHILDREN), path.stat().st_size
    time_used, memory = used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{'csv':17} {steps:.1e} steps in {size / 1e6:.0f} MB: {time_used:.1f} s, {memory / 1e6:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=float, nargs="*", default=[1e6, 1e7])
    parser.add_argument("--csv_steps", type=float, default=2.5e6, help="0 leaves the CSV file out")
    options = parser.parse_args()
    whole = [episode for episode in load_demonstrations(find_demonstrations(None, "Hopper-v2")) if len(episode) == 1000]
    if options.csv_steps:
        measure_csv(whole, int(options.csv_steps))
    for (name, write), steps in itertools.product(WRITERS.items(), options.steps):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "demos.npz")
            write(path, list(itertools.islice(itertools.cycle(whole), int(steps) // 1000)))
            readers = [functools.partial(read, path) for read in (load_demonstrations, read_raw)]
            ours, raw = np.min([[seconds(read) for read in readers] for _ in range(5)], 0)
            memory = peak(readers[0]) / peak(readers[1])
        print(
            f"{name:17} {steps:.0e} steps: {ours:5.2f} s, {ours / raw:.2f}x the time, {memory:.2f}x the memory",
            flush=True,
        )


if __name__ == "__main__":
    main()
