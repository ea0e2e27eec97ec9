"""Our learners beside their peers, and all of them against the floor: the main part of `make bench`.

    python benchmarks/compare.py [--rounds N] [--json] [--chart FILE]

In each round our learner and then each peer train for a stretch, so that a drift of the machine's speed falls on all
alike. A peer gets an environment of its own in .venv-<peer>, which the first run installs.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import speed

ROOT = Path(__file__).resolve().parents[1]
PEERS = {
    "--alg=trpo_mpi": ["stable-baselines", "stable-baselines3"],
    "--alg=ppo2": ["stable-baselines", "stable-baselines3"],
    "--alg=gail --timesteps_per_batch=1024": ["stable-baselines", "imitation"],
}
STEPS_IN_A_ROUND = 20_000
# Taken before TensorFlow 2 is imported: it sets TF2_BEHAVIOR, which TensorFlow 1 obeys.
PEERS_ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def python_of(peer: str) -> Path:
    if peer == "stable-baselines":
        subprocess.run(["make", "--silent", ".venv-legacy/installed"], cwd=ROOT, check=True, stdout=sys.stderr)
        return ROOT / ".venv-legacy" / "bin" / "python"
    venv = ROOT / f".venv-{peer}"
    if not (venv / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        requirements = ROOT / "benchmarks" / "peers" / f"{peer}.txt"
        subprocess.run([venv / "bin" / "pip", "install", "--quiet", "-r", requirements], check=True, stdout=sys.stderr)
        (venv / "installed").touch()
    return venv / "bin" / "python"


class Peer:
    """A process that waits while the others are timed."""

    def __init__(self, name: str, learner: str, stack: contextlib.ExitStack) -> None:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        self._errors = Path(folder, "errors")
        self._process = stack.enter_context(
            subprocess.Popen(
                [python_of(name), ROOT / "benchmarks" / "peers" / "train.py", name, learner],
                env=PEERS_ENVIRONMENT,
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stack.enter_context(self._errors.open("w")),
                text=True,
            )
        )
        self.us_per_step()  # and so has started up

    def us_per_step(self) -> float:
        with contextlib.suppress(BrokenPipeError):
            print(file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline().split()
        if not answer:
            raise SystemExit(self._errors.read_text()[-3000:])
        return 1e6 * float(answer[0]) / int(answer[1])


def compare(flags: str, rounds: int) -> dict[str, Any]:
    """The row of `speed.measure`, and for each peer its time and how many times ours that is, in each round."""
    with contextlib.ExitStack() as stack:
        peers = {name: Peer(name, flags.split()[0][6:], stack) for name in PEERS.get(flags, [])}
        times: dict[str, list[float]] = {name: [] for name in ("ours", *peers)}

        def after_a_round(ours: float) -> None:
            for name, values in times.items():
                values.append(ours if name == "ours" else peers[name].us_per_step())

        row = speed.measure(flags, rounds * STEPS_IN_A_ROUND, STEPS_IN_A_ROUND, after_a_round)
    factors = {name: np.divide(times[name], times["ours"]) for name in peers}
    summary = {
        name: {"us_per_step": np.mean(times[name]), "times_ours": it.mean(), "range": [it.min(), it.max()]}
        for name, it in factors.items()
    }
    return {**row, "peers": summary}


def draw(rows: list[dict[str, Any]], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4.2), constrained_layout=True)
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    names = [
        row["flags"].replace("--alg=", "").replace("--timesteps_per_batch", "batch").replace("--", "") for row in rows
    ]
    shares = np.array([[row["parts"][part] for part in speed.PARTS] for row in rows])
    for part, widths, ends in zip(speed.PARTS, shares.T, shares.cumsum(1).T):
        if widths.any():
            left.barh(names, widths, left=ends - widths, label=part)
    left.legend(fontsize="small", loc="right", bbox_to_anchor=(1, 0.45))
    left.set(xlabel="CPU time for a step, over the floor", xlim=(0, 1.4 * shares.sum(1).max()))
    bars = {}
    for row in filter(lambda row: row["peers"], rows):
        times = {"this project": row["us_per_step"], **{name: it["us_per_step"] for name, it in row["peers"].items()}}
        bars.update({f"{row['flags'].split()[0][6:]}: {name}": time for name, time in times.items()})
    right.barh(list(bars), list(bars.values()), color=["C0" if "project" in name else "grey" for name in bars])
    right.set(xlabel="µs for a step, one env")
    for axes in (left, right):
        axes.invert_yaxis()
        axes.tick_params(axis="y", labelsize="small")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commands", nargs="*", default=speed.COMMANDS, metavar="FLAGS")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--chart")
    args, rows = parser.parse_args(), []
    for flags in args.commands:
        rows.append(compare(flags, args.rounds))
        peers = [
            f"    {name}: {it['us_per_step']:.0f} us, {it['times_ours']:.1f} times ours "
            f"({it['range'][0]:.1f} to {it['range'][1]:.1f})"
            for name, it in rows[-1]["peers"].items()
        ]
        print(json.dumps(rows[-1]) if args.json else "\n".join([speed.describe(rows[-1]), *peers]), flush=True)
    if args.chart:
        draw(rows, args.chart)


if __name__ == "__main__":
    main()
