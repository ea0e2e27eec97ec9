"""Steps a second of one training process on one core and on two.

    python benchmarks/threads.py [--repeats N] [-- "FLAGS" ...]

The two take turns. Start-up and the first tenth of a run are left out. Linux only.
"""

from __future__ import annotations

import argparse
import os

import numpy as np
import ranks

COMMANDS = [
    "--env=Hopper-v2 --num_env=8 --num_timesteps=1e5",
    "--env=Hopper-v2 --num_env=16 --num_timesteps=1e5",
    "--env=Humanoid-v2 --alg=trpo_mpi --num_env=8 --timesteps_per_batch=4096 --num_timesteps=2.5e4",
]


def speed_on(cores: list[int], flags: str) -> float:
    everything = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)  # which the command inherits
    try:
        return ranks.measure(1, None, flags)["speed"]
    finally:
        os.sched_setaffinity(0, everything)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commands", nargs="*", default=COMMANDS, metavar="FLAGS", help="gail, unless they say --alg")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    for flags in args.commands:
        one, two = np.array([[speed_on(cores[:count], flags) for count in (1, 2)] for _ in range(args.repeats)]).T
        ratios = ", ".join(f"{it:.2f}" for it in two / one)
        print(f"{flags}: {one.mean():.0f} steps a second on one core and {two.mean():.0f} on two; ratios {ratios}")


if __name__ == "__main__":
    main()
