"""Steps a second and memory of `--alg=gail --env=Hopper-v2` under mpirun.

    python benchmarks/ranks.py [--ranks 2 8 1 0] [--steps N] [--repeats N] [--flags "FLAGS"] [--json]

The rank counts take turns, and each is compared with the first; 0 stands for two unrelated runs at once.
Start-up and the first tenth of a run are left out.
Memory is the largest resident size of any rank, and growth its change from that tenth to the end. Linux only.
"""

from __future__ import annotations

import argparse
import concurrent.futures
import json
import os
import pickle
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from baselines_imit.commands.train import plan_from
from baselines_imit.runs import training_run
from baselines_imit.runtime import mpi


def megabytes(kind: str) -> float:
    """VmRSS is resident now, and VmHWM at its peak. RssAnon leaves out the libraries' code, which ranks share."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[kind].split()[0]) * 1024 / 1e6


def run_as_rank(argv: list[str]) -> None:
    samples, traffic, world = [], np.zeros(3), mpi.world()  # collectives, this rank's bytes, and seconds

    def counting(collective: Any) -> Any:
        def call(value: Any) -> Any:
            start, result = time.monotonic(), collective(value)
            size = value.nbytes if isinstance(value, np.ndarray) else len(pickle.dumps(value))
            traffic[:] += 1, size, time.monotonic() - start
            return result

        return call

    def sample(names: dict[str, Any], _: Any) -> None:
        counts = (names["timesteps_so_far"], names["iters_so_far"])
        samples.append((*counts, time.monotonic(), megabytes("VmRSS"), *traffic))

    if world.size > 1:
        world.sum, world.allgather = counting(world.sum), counting(world.allgather)

    plan = plan_from(argv)
    plan.settings.callback = sample
    training_run.run(plan, argv)
    steps, iterations, seconds, growth, calls, sent, waited = np.subtract(samples[-1], samples[len(samples) // 10 + 1])
    growths, peaks, private = zip(*mpi.world().allgather((growth, megabytes("VmHWM"), megabytes("RssAnon"))))
    if mpi.world().rank == 0:
        each = {"collectives": calls / iterations, "bytes": sent / iterations, "ms": 1e3 * seconds / iterations}
        memory = {"peak": max(peaks), "private": np.mean(private), "growth": max(growths)}
        print(json.dumps({"speed": steps / seconds, "waiting": waited / seconds, **each, **memory}))


def measure(ranks: int, steps: int | None, flags: str) -> dict[str, float]:
    """`flags` may name another learner, env and budget."""
    with tempfile.TemporaryDirectory() as folder:
        usual = {"--alg": "gail", "--env": "Hopper-v2", "--num_timesteps": steps, "--num_eval": 0, "--log_path": folder}
        argv = [f"{name}={value}" for name, value in usual.items() if f"{name}=" not in flags] + shlex.split(flags)
        command = ["mpirun", "-np", str(ranks), sys.executable, __file__, "--as-rank", *argv]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 8, 1, 0])
    parser.add_argument("--steps", type=float, default=2e5)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--flags", default="")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} cores", file=sys.stderr)
    for _ in range(args.repeats):
        first = None
        for ranks in args.ranks:
            if ranks == 0:  # two unrelated runs
                with concurrent.futures.ThreadPoolExecutor(2) as pool:
                    rows = list(pool.map(lambda _: measure(1, int(args.steps) // 2, args.flags), range(2)))
                row = {**rows[0], "speed": rows[0]["speed"] + rows[1]["speed"]}
            else:
                row = measure(ranks, int(args.steps), args.flags)
            first = first or row["speed"]
            name = f"{ranks:3} ranks" if ranks else "2 lone runs"
            text = (
                f"{name}: {row['speed']:6.0f} steps a second, {row['speed'] / first:.2f} of the first; "
                f"peak {row['peak']:.0f} MB a rank, {row['private']:.0f} MB of it private, "
                f"growth {row['growth']:+.1f} MB; "
                f"an iteration has {row['ms']:.0f} ms, {row['collectives']:.1f} collectives "
                f"and {row['bytes'] / 1e3:.0f} kB a rank; {row['waiting']:.0%} of the time is in them"
            )
            print(json.dumps({"ranks": ranks, **row}) if args.json else text, flush=True)


if __name__ == "__main__":
    run_as_rank(sys.argv[2:]) if sys.argv[1:2] == ["--as-rank"] else main()
