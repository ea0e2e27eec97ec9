"""Steps a second and memory of `--alg=gail --env=Hopper-v2` under mpirun.

    python benchmarks/ranks.py [--ranks 2 8] [--steps N] [--repeats N] [--flags "FLAGS"]

The rank counts take turns, and each is compared with the first. Start-up and the first tenth of a run are left out.
Memory is the largest resident size of any rank, and growth its change from that tenth to the end. Linux only.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from baselines_imit.commands.train import plan_from
from baselines_imit.core import mpi
from baselines_imit.experiments import training_run


def memory_megabytes() -> tuple[float, float]:
    """Resident now, and at its peak."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    now, peak = (int(status[name].split()[0]) * 1024 / 1e6 for name in ("VmRSS", "VmHWM"))
    return now, peak


def run_as_rank(argv: list[str]) -> None:
    samples = []

    def sample(names: dict[str, Any], _: Any) -> None:
        samples.append((names["timesteps_so_far"], time.monotonic(), memory_megabytes()[0]))

    plan = plan_from(argv)
    plan.settings.callback = sample
    training_run.run(plan, argv)
    steps, seconds, growth = np.subtract(samples[-1], samples[len(samples) // 10 + 1])
    growths, peaks = zip(*mpi.world().allgather((growth, memory_megabytes()[1])))
    if mpi.world().rank == 0:
        print(json.dumps({"speed": steps / seconds, "peak": max(peaks), "growth": max(growths)}))


def measure(ranks: int, steps: int, flags: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        argv = ["--alg=gail", "--env=Hopper-v2", f"--num_timesteps={steps}", "--num_eval=0", f"--log_path={folder}"]
        command = ["mpirun", "-np", str(ranks), sys.executable, __file__, "--as-rank", *argv, *shlex.split(flags)]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 8])
    parser.add_argument("--steps", type=float, default=2e5)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--flags", default="")
    args = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} cores")
    for _ in range(args.repeats):
        first = None
        for ranks in args.ranks:
            row = measure(ranks, int(args.steps), args.flags)
            first = first or row["speed"]
            print(
                f"{ranks:3} ranks: {row['speed']:6.0f} steps a second, {row['speed'] / first:.2f} of {args.ranks[0]}; "
                f"peak {row['peak']:.0f} MB a rank, growth {row['growth']:+.1f} MB",
                flush=True,
            )


if __name__ == "__main__":
    run_as_rank(sys.argv[2:]) if sys.argv[1:2] == ["--as-rank"] else main()
