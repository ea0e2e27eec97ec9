"""Time and memory to load Hopper demonstrations, over those of reading the raw arrays.

    python benchmarks/loading.py [--steps N ...]

Time is CPU time, the least of five turns. Memory is the peak of Python's and NumPy's allocations.
"""

from __future__ import annotations

import argparse
import functools
import itertools
import tempfile
import time
import tracemalloc
from pathlib import Path
from typing import Any, Callable

import numpy as np

from baselines_imit import load_demonstrations
from baselines_imit.demos import npz_formats, save_demonstrations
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=float, nargs="+", default=[1e6, 1e7])
    whole = [episode for episode in load_demonstrations(find_demonstrations(None, "Hopper-v2")) if len(episode) == 1000]
    for (name, write), steps in itertools.product(WRITERS.items(), parser.parse_args().steps):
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
