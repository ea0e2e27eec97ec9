"""Whole commands, start-up included, in units that do not depend on the machine.

    python benchmarks/whole_runs.py [start] [cloning] [learning] [fast] [main]

Times are given as steps of the floor: bare `mj_step` calls on the expert's episodes, timed before and after each
command. `start` compares with importing TensorFlow instead.
"""

from __future__ import annotations

import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from baselines_imit import envs, load_policy
from baselines_imit.demos import rollout
from baselines_imit.runtime.mujoco import mujoco

ROOT = Path(__file__).resolve().parents[1]
RUN = f"{shlex.quote(sys.executable)} {shlex.quote(str(ROOT / 'run.py'))}"
HOPPER = ROOT / "data" / "Hopper-v2"
FEW_PAIRS = "--num_expert_trajs=4 --data_subsample_freq=20"
COMMANDS = {
    "cloning": [f"{RUN} --alg=bc --env=Hopper-v2"],
    "learning": [f"{RUN} --alg=gail --env=Hopper-v2 --num_env=8 --num_timesteps=9e5 --seed={it}" for it in range(3)],
    "fast": [f"{RUN} --alg=gail --env=Hopper-v2 --preset=fast {FEW_PAIRS} --seed={it}" for it in range(3)],
    "main": [f"mpirun -np 8 {RUN} --alg=gail --env=Hopper-v2"],
}


def floor_seconds(episodes: int = 20) -> float:
    env, seconds, steps = envs.make("Hopper-v2"), 0.0, 0
    task, actions = env.unwrapped, rollout.run_episode(load_policy(HOPPER / "expert"), env, 0).acts.astype(np.float64)
    for _ in range(episodes):
        env.seed(0)
        env.reset()
        start = time.process_time()
        for action in actions:
            task.ctrl[:] = action
            mujoco.mj_step(task.model, task.data, 4)
        seconds, steps = seconds + time.process_time() - start, steps + len(actions)
    return seconds / steps


def timed(command: str) -> tuple[float, float]:
    """Wall and CPU seconds."""

    def clocks() -> np.ndarray:
        return np.array([time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])])

    start = clocks()
    subprocess.run(shlex.split(command), check=True, capture_output=True)
    return tuple((clocks() - start).tolist())


def start_up() -> None:
    commands = {
        "import tensorflow": f"{shlex.quote(sys.executable)} -c 'import tensorflow'",
        "--help": f"{RUN} --help",
        "inspect": f"{RUN} inspect {shlex.quote(str(HOPPER / 'demonstrations.npz'))}",
    }
    seconds = np.array([[timed(command)[0] for command in commands.values()] for _ in range(6)])[1:]
    for name, own, shares in zip(commands, seconds.T, (seconds / seconds[:, :1]).T):
        spread = f"{shares.min():.2f} to {shares.max():.2f}"
        print(f"{name}: {np.median(own):.2f} s, {np.median(shares):.2f} of the import ({spread})")


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its byte code
    for name in sys.argv[1:] or ["start", *COMMANDS]:
        if name == "start":
            start_up()
        for command in COMMANDS.get(name, []):
            with tempfile.TemporaryDirectory() as folder:
                before, (wall, cpu), after = floor_seconds(), timed(f"{command} --log_path={folder}"), floor_seconds()
                score = json.loads(Path(folder, "evaluation.json").read_text())["return_mean"]
            floor = (before + after) / 2
            print(f"{command.replace(RUN, 'python run.py')}: scores {score:.1f} in {wall:.0f} s")
            floors = f"floor {1e6 * before:.0f} and {1e6 * after:.0f} us"
            print(f"    {floors}: {wall / floor:.3g} steps in wall time, {cpu / floor:.3g} in CPU time", flush=True)


if __name__ == "__main__":
    main()
