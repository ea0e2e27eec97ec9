"""The CPU time of `table` and `plot` for 100 and for 1,000 run folders, which are copies of one short run.

python benchmarks/many_runs.py
"""

from __future__ import annotations

import contextlib
import io
import json
import shutil
import tempfile
import time
from pathlib import Path

from baselines_imit import run

COMMANDS = {
    "table": "table {} --episodes=1",
    "table, cached": "table {} --episodes=1",
    "plot": "plot {0} --out={0}.png",
}


def seconds(command: str) -> float:
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        run.main(["run.py", *command.split()])
    return time.process_time() - start


def copies(source: Path, count: int) -> Path:
    """Ten methods, with a tenth of the runs each."""
    folder, config = source.with_name(str(count)), json.loads((source / "config.json").read_text())
    for number in range(count):
        shutil.copytree(source, folder / str(number))
        config["settings"].update(seed=number // 10, vf_iters=number % 10)
        (folder / str(number) / "config.json").write_text(json.dumps(config))
    return folder


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        source = Path(root, "source")
        seconds(f"--alg=trpo_mpi --env=CartPole-v0 --max_iters=20 --keep_last=1 --num_eval=0 --log_path={source}")
        folders = [copies(source, count) for count in (10, 100, 1000)]  # the first warms up
        for name, command in COMMANDS.items():
            _, few, many = (seconds(command.format(it)) for it in folders)
            print(f"{name}: {few:.2f} s and {many:.2f} s, {many / few:.1f} times as long for ten times the runs")


if __name__ == "__main__":
    main()
