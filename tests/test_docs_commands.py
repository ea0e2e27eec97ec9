"""Runs each page's commands in order, with the smallest budgets."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from helpers import CHECKPOINTS, DEMONSTRATIONS, PAGES, ROOT, code_blocks, run_cli

from baselines_imit import run
from baselines_imit.commands.train import plan_from

# mpirun is dropped: test_mpi.py and test_hosts.py run the real one.
COMMAND = re.compile(r"(?:^|mpirun .*?|PYTHONPATH=\. )python (run\.py .*|-m .*)", re.MULTILINE)
SHORTER = {
    r"(exec .*--env=\S+).*": r"\1 --num_timesteps=2048",
    r"(py --alg.*) --num_timesteps=\S+": r"\1",
    r"env_type: \w+": r"\g<0>, max_iters: 1, num_eval: 0",
    r"seeds: \[.*?\]": "seeds: [0]",
    r"samples: \d+": "samples: 1",
    r"num_expert_trajs: \[.*?\]": "num_expert_trajs: [4]",
    r"num_env: 8}": "max_iters: 1, timesteps_per_batch: 64, num_eval: 0}",
    r"(ho-ermon-2016)}": r"\1, max_iters: 1}",
    "batch_size_1024": "batch_size_8192",  # for one rank
    # A shipped recipe trains for hours. The reader's own, mine.yaml, is run.
    r"reproduce (?!mine|--list|.*--dry-run|.*--results)\S+": r"\g<0> --report_only",
    r" --video \S+": "",  # needs OSMesa; see test_video.py
}
LIMITS = {
    "expert": "--total_timesteps=512 --n_episodes_eval=1",
    "evaluate": "--episodes=1",
    "table": "--episodes=1",
    "record": "--episodes=4 --overwrite",
    "baselines_imit.gail.run_mujoco": "--num_timesteps=1024",
    "baselines_imit.gail.behavior_clone": "--BC_max_iter=10",
}
ROBOT = """
import gym, toy_envs
gym.register("Robot-v0", entry_point=lambda mass: toy_envs.Follow())
"""


def shortened(text):
    for pattern, replacement in SHORTER.items():
        text = re.sub(pattern, replacement, text)
    return text


def commands(page):
    return [shlex.split(shortened(it), comments=True) for it in COMMAND.findall("".join(code_blocks(page, "sh")))]


def write_the_readers_files(page):
    for block in code_blocks(page, "python") + code_blocks(page, "yaml"):
        for name in re.findall(r"\A# (\w+\.\w+)\n", block):
            Path(name).write_text(shortened(block))
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy(DEMONSTRATIONS, "demos.pkl" if page.stem == "other-files" else "demos.npz")  # told by its content
    Path("docs/results").mkdir(parents=True)
    shutil.copy(ROOT / "docs" / "results" / "mujoco1m.json", "other.json")
    for name, source in {"an_old_checkpoint": "model.zip", "old": "model.zip", "obs_rms": "obs_rms.pkl"}.items():
        shutil.copy(CHECKPOINTS / "sb_ppo2_Hopper-v2" / source, f"{name}.pkl")
    Path("my_envs.py").write_text(ROBOT)
    rows = [f"{i // 20},{i},{i % 3},{i % 5},{i % 7},{i % 4 / 3}" for i in range(40)]
    Path("robot.csv").write_text("\n".join(["trial,q0,x,y,z,torque", *rows]))


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [it for it in PAGES if it.parent.name != "data" and commands(it)], ids=lambda it: it.stem
)
def test_a_pages_commands_run(page, monkeypatch):
    if "FetchReach" in str(commands(page)):
        pytest.importorskip("gymnasium_robotics")
    write_the_readers_files(page)
    monkeypatch.syspath_prepend(Path.cwd())
    for program, *words in commands(page):
        words += shlex.split(LIMITS.get(words[0], "--max_iters=1 --num_eval=1" if "--alg" in words[0] else ""))
        if program == "-m":
            monkeypatch.setattr(sys, "argv", words)
            runpy.run_module(words[0], run_name="__main__")
        elif words[0] == "exec":
            run_cli(*words)
        elif page.parent.name == "learners" and not re.search("--(log|save)_path", str(commands(page))):
            plan_from(words)  # which checks the flags. The contract suite trains every learner
        else:
            run.main([program, *words])
