"""`ppo2` with the Atari network on Pong, beside stable-baselines3 with the same settings.

    python benchmarks/pictures.py [--iterations N] [--repeats N]

Each has eight envs and all the cores that this process may use, and they take turns. Ours is the whole command, with
logging and saving. Start-up and the first iteration are left out.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from compare import ROOT, python_of

BATCH = 1024


def our_speed(iterations: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--alg=ppo2", "--env=PongNoFrameskip-v4", "--num_env=8", "--num_eval=0", f"--log_path={folder}"]
        budget = f"--num_timesteps={(iterations + 1) * BATCH}"
        subprocess.run([sys.executable, ROOT / "run.py", *flags, budget], check=True, capture_output=True)
        seconds = pd.read_csv(Path(folder, "progress.csv"))["misc/time_elapsed"]
    return iterations * BATCH / (seconds.iloc[-1] - seconds.iloc[0])


def their_speed(iterations: int) -> float:
    command = [python_of("stable-baselines3"), ROOT / "benchmarks" / "peers" / "pong.py", str(iterations)]
    return 1 / float(subprocess.run(command, check=True, capture_output=True, text=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--iterations", type=int, default=4)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} cores", file=sys.stderr)
    for _ in range(args.repeats):
        ours, theirs = our_speed(args.iterations), their_speed(args.iterations)
        print(
            f"Pong: {ours:.0f} steps a second, {ours / theirs:.2f} times stable-baselines3's {theirs:.0f}", flush=True
        )


if __name__ == "__main__":
    main()
