"""CPU time for each env step, over the physics floor, and where it goes.

    python benchmarks/speed.py [--steps N] [--json] [-- "FLAGS" ...]

Each FLAGS is a training command on Hopper-v2, run on one thread, with logging and saving. After every iteration
the same actions are replayed from the same states with bare `mj_step` calls. That is the floor: it is measured
between the iterations because a shared machine's speed drifts. The policy's calls are replayed likewise, and
`wrappers` is the rest of the rollout. Start-up and the first iteration are left out.
"""

from __future__ import annotations

import argparse
import collections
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
from baselines_imit.engine.collector import Batch
from baselines_imit.runs import training_run
from baselines_imit.runtime import mpi
from baselines_imit.runtime.mujoco import mujoco

PARTS = ("physics", "acting", "wrappers", "update", "communication", "saving")
AS_THE_ORIGINALS = "--timesteps_per_batch=1024"
COMMANDS = [
    "--alg=trpo_mpi",
    f"--alg=gail {AS_THE_ORIGINALS}",
    "--alg=ppo2",
    "--alg=copos --preset=copos-2019",
    f"--alg=bgail {AS_THE_ORIGINALS}",
    "--alg=trpo_mpi --num_env=8 --timesteps_per_batch=8192",
    "--alg=gail --num_env=8",
    "--alg=ppo2 --num_env=8 --nsteps=256",
    "--alg=a2c --num_env=8",
    "--alg=ppo1 --num_env=8",
    "--alg=copos --num_env=8",
    "--alg=bgail --num_env=8",
    "--alg=gail",
    "--alg=airl",
    "--alg=gail --preset=bgail-2018",
]


class EnoughError(Exception):
    """Ends a run before its budget, which stays the usual one since it decides whether a loop is compiled."""


class Meter:
    """A learner's callback, which runs between iterations. `rows` gets each one's steps, and its seconds by part."""

    def __init__(self, steps: int, round_steps: int = 0, after_a_round: Any = None) -> None:
        """`after_a_round` is given the us for a step in each `round_steps` steps."""
        self.rows: list[dict[str, float]] = []
        self._round_steps, self._after_a_round, self._round = round_steps, after_a_round, []
        self._steps, self._twin = steps, envs.make("Hopper-v2").unwrapped
        self._batches: list[tuple[list[Any], Any, Batch]] = []
        self._seconds: collections.Counter[str] = collections.Counter()

    def __call__(self, names: dict[str, Any], _: Any) -> None:
        now, seconds = time.process_time(), self._seconds
        if names["iters_so_far"] == 0:
            self._watch(names["self"])
        elif names["iters_so_far"] > 1:
            physics = sum(self._physics(snapshots, batch) for snapshots, _, batch in self._batches)
            acting = sum(self._acting(policy, batch) for _, policy, batch in self._batches)
            update = seconds["iteration"] - seconds["rollout"] - seconds["communication"] - seconds["snapshots"]
            parts = (physics, acting, seconds["rollout"] - physics - acting, update, seconds["communication"])
            row = dict(zip(PARTS, (*parts, now - self._resumed - seconds["iteration"])))
            self.rows.append({"steps": sum(batch.rewards.size for _, _, batch in self._batches), **row})
            self._round.append((self.rows[-1]["steps"], sum(row.values())))
            steps, spent = np.sum(self._round, 0)
            if self._after_a_round is not None and steps >= self._round_steps:
                self._after_a_round(1e6 * spent / steps)
                self._round.clear()
        in_a_round = self._after_a_round is not None and self._round
        if sum(row["steps"] for row in self.rows) >= self._steps and not in_a_round:
            raise EnoughError
        self._batches.clear()
        seconds.clear()
        self._resumed = time.process_time()

    def _time(self, owner: Any, method: str, part: str) -> None:
        call = getattr(owner, method)

        def timed(*args: Any) -> Any:
            start, result = time.process_time(), call(*args)
            self._seconds[part] += time.process_time() - start
            return result

        setattr(owner, method, timed)

    def _watch(self, learner: Any) -> None:
        collector = getattr(learner, "generator", learner).collector
        self._time(collector, "collect", "rollout")
        self._time(learner, "run_iteration", "iteration")
        self._time(learner, "count", "iteration")
        for method in ("sum", "allgather") if mpi.world().size > 1 else ():
            self._time(mpi.world(), method, "communication")
        collect, tasks = collector.collect, [env.unwrapped for env in learner.agent.venv.envs]

        def collect_and_keep(policy: Any) -> Batch:
            start, snapshots = time.process_time(), [task.snapshot() for task in tasks]
            self._seconds["snapshots"] += time.process_time() - start  # the benchmark's own work
            self._batches.append((snapshots, policy, collect(policy)))
            return self._batches[-1][-1]

        collector.collect = collect_and_keep

    def _physics(self, snapshots: list[Any], batch: Batch) -> float:
        twin, seconds = self._twin, 0.0
        model, data, ctrl, mj_step = twin.model, twin.data, twin.data.ctrl, mujoco.mj_step
        for env, snapshot in enumerate(snapshots):
            twin.restore(snapshot)
            ends = np.flatnonzero(batch.dones[:-1, env]) + 1
            for number, actions in enumerate(np.split(batch.acts[:, env].astype(np.float64), ends)):
                if number > 0:
                    twin.reset()
                start = time.process_time()
                for action in actions:
                    ctrl[:] = action
                    mj_step(model, data, 4)
                seconds += time.process_time() - start
            assert np.array_equal(twin.observe(), batch.next_obs[-1, env]), "the replay left the run's states"
        return seconds

    def _acting(self, policy: Any, batch: Batch) -> float:
        policy, start = policy.for_batches_like(batch.obs[0]), time.process_time()
        for obs, noise in zip(batch.obs, policy.draw_noise(np.random.default_rng(0), batch.rewards.shape)):
            policy.act(obs, noise)
        return time.process_time() - start


def measure(flags: str, steps: int, *rounds: Any) -> dict[str, Any]:
    meter = Meter(steps, *rounds)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        argv = ["--env=Hopper-v2", "--num_eval=0", "--parallel=False", f"--log_path={folder}", *shlex.split(flags)]
        plan = plan_from(argv)
        plan.settings.callback = meter
        with contextlib.suppress(EnoughError):
            training_run.run(plan, argv)
    counts, parts = (
        np.array([row["steps"] for row in meter.rows]),
        np.array([[row[it] for it in PARTS] for row in meter.rows]),
    )
    floor = parts[:, 0].sum()
    return {
        "flags": flags,
        "us_per_step": 1e6 * parts.sum() / counts.sum(),
        "floor_us_per_step": 1e6 * floor / counts.sum(),
        "ratio": parts.sum() / floor,
        "ratio_quartiles": np.percentile(parts.sum(1) / parts[:, 0], [25, 75]).tolist(),
        "parts": dict(zip(PARTS, (parts.sum(0) / floor).tolist())),
    }


def describe(row: dict[str, Any]) -> str:
    low, high = row["ratio_quartiles"]
    parts = ", ".join(f"{name} {share:.2f}" for name, share in row["parts"].items() if name != "physics")
    times = f"{row['us_per_step']:4.0f} us a step, floor {row['floor_us_per_step']:3.0f} us: {row['ratio']:.2f} times"
    return f"{row['flags']:54} {times} (quartiles {low:.2f}, {high:.2f}); {parts}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commands", nargs="*", default=COMMANDS, metavar="FLAGS")
    parser.add_argument("--steps", type=float, default=1e5)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    for flags in args.commands:
        row = measure(flags, int(args.steps))
        if mpi.world().rank == 0:
            print(json.dumps(row) if args.json else describe(row), flush=True)


if __name__ == "__main__":
    main()
