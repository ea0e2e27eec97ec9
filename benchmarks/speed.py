"""CPU time for each env step, over the physics floor.

    python benchmarks/speed.py [--steps N] [--json] ["FLAGS" ...]

Each FLAGS is a training command on Hopper-v2, run as run.py runs it, with logging and saving. After every iteration
the same actions are replayed from the same states with bare `mj_step` calls. That is the floor: it is measured
between the iterations because a shared machine's speed drifts. Start-up and the first iteration are left out.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import json
import shlex
import tempfile
import time
from typing import Any

import numpy as np

from baselines_imit import envs
from baselines_imit.commands.train import plan_from
from baselines_imit.core.mujoco import mujoco
from baselines_imit.experiments import training_run
from baselines_imit.training.collector import Batch

COMMANDS = [
    "--alg=gail",
    "--alg=trpo_mpi",
    "--alg=ppo2",
    "--alg=copos",
    "--alg=bgail",
    "--alg=gail --preset=bgail-2018",
]


class Meter:
    """A learner's callback, which runs between iterations. `rows` gets (steps, seconds, floor's seconds)."""

    def __init__(self) -> None:
        self.rows: list[tuple[int, float, float]] = []
        self._twin = envs.make("Hopper-v2").unwrapped
        self._batches: list[tuple[Any, Batch]] = []

    def __call__(self, names: dict[str, Any], _: Any) -> None:
        now = time.process_time()
        if names["iters_so_far"] == 0:
            self._watch(getattr(names["self"], "generator", names["self"]))
        elif names["iters_so_far"] > 1:
            steps = sum(batch.rewards.size for _, batch in self._batches)
            self.rows.append((steps, now - self._resumed, sum(self._replay(*it) for it in self._batches)))
        self._batches.clear()
        self._resumed = time.process_time()

    def _watch(self, learner: Any) -> None:
        collect, task = learner.collector.collect, learner.agent.venv.envs[0].unwrapped

        def collect_and_keep(policy: Any) -> Batch:
            self._batches.append((task.snapshot(), collect(policy)))
            return self._batches[-1][1]

        learner.collector.collect = collect_and_keep

    def _replay(self, snapshot: Any, batch: Batch) -> float:
        twin, seconds = self._twin, 0.0
        model, data, ctrl, mj_step = twin.model, twin.data, twin.data.ctrl, mujoco.mj_step
        twin.restore(snapshot)
        ends = np.flatnonzero(batch.dones[:-1, 0]) + 1
        for number, actions in enumerate(np.split(batch.acts[:, 0].astype(np.float64), ends)):
            if number > 0:
                twin.reset()
            start = time.process_time()
            for action in actions:
                ctrl[:] = action
                mj_step(model, data, 4)
            seconds += time.process_time() - start
        assert np.array_equal(twin.observe(), batch.next_obs[-1, 0]), "the replay left the run's states"
        return seconds


def measure(flags: str, steps: int) -> dict[str, Any]:
    meter = Meter()
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        argv = [
            "--env=Hopper-v2",
            f"--num_timesteps={steps}",
            "--num_eval=0",
            f"--log_path={folder}",
            *shlex.split(flags),
        ]
        plan = plan_from(argv)
        plan.settings.callback = meter
        training_run.run(plan, argv)
    counts, seconds, floors = np.array(meter.rows).T
    return {
        "flags": flags,
        "us_per_step": 1e6 * seconds.sum() / counts.sum(),
        "floor_us_per_step": 1e6 * floors.sum() / counts.sum(),
        "ratio": seconds.sum() / floors.sum(),
        "ratio_quartiles": np.percentile(seconds / floors, [25, 75]).tolist(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commands", nargs="*", default=COMMANDS, metavar="FLAGS")
    parser.add_argument("--steps", type=float, default=2e5)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    for flags in args.commands:
        row = measure(flags, int(args.steps))
        low, high = row["ratio_quartiles"]
        text = (
            f"{row['us_per_step']:4.0f} us a step, floor {row['floor_us_per_step']:3.0f} us: {row['ratio']:.2f} times"
        )
        print(json.dumps(row) if args.json else f"{flags:34} {text} (quartiles {low:.2f}, {high:.2f})", flush=True)


if __name__ == "__main__":
    main()
