"""The real clients, offline and on a local store, in a network namespace with nothing but loopback."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from helpers import ISOLATED, environment, needs, needs_namespace, python_command

pytestmark = [needs_namespace, pytest.mark.slow]

TRAIN = """
import sys
from baselines_imit import run
flags = "--alg=ppo2 --env=CartPole-v1 --nsteps=32 --log_interval=1 --num_eval=1 --log_path=run --resume=auto".split()
for iterations in (2, 3):
    run.main([*flags, f"--max_iters={iterations}", f"--log_format={sys.argv[1]}"])
"""


def run_isolated(code, name, **variables):
    quiet = dict(HOME=os.getcwd(), DO_NOT_TRACK="true", MLFLOW_DISABLE_TELEMETRY="true", WANDB_ERROR_REPORTING="false")
    command = [*ISOLATED, *python_command("-c", code, name)]
    result = subprocess.run(command, env=environment(**quiet, **variables), capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


@needs("mlflow")
def test_mlflow_gets_one_run_with_its_settings_and_every_row():
    read = """
import json, mlflow
client = mlflow.MlflowClient()
(found,) = client.search_runs([client.get_experiment_by_name("baselines_imit").experiment_id])
rows = [[it.step, it.value] for it in client.get_metric_history(found.info.run_id, "misc/total_timesteps")]

import contextlib
with contextlib.suppress(RuntimeError):
    run.main([*flags, "--env=toy_envs:Raises-v0", "--max_iters=9", "--log_path=crashes", "--log_format=mlflow"])
(crashed,) = client.search_runs([found.info.experiment_id], "attributes.run_name = 'crashes'")
print(json.dumps([found.info.status, found.data.params["nsteps"], rows, crashed.info.status]))
"""
    output = run_isolated(
        TRAIN + read, "mlflow", MLFLOW_TRACKING_URI=Path("store").absolute().as_uri(), MLFLOW_ALLOW_FILE_STORE="true"
    )
    assert json.loads(output.splitlines()[-1]) == ["FINISHED", "32", [[1, 32], [2, 64], [3, 96]], "FAILED"]


@needs("wandb")
def test_wandb_gets_one_run_with_its_settings_and_rows():
    run_isolated(TRAIN, "wandb", WANDB_MODE="offline")
    first, second = sorted(Path("run/wandb").glob("offline-run-*/*.wandb"))
    assert first.name == second.name == f"run-{Path('run/wandb-id').read_text()}.wandb"
    assert b"noptepochs" in first.read_bytes()
    assert all(key in second.read_bytes() for key in (b"misc/total_timesteps", b"ranks", b"return_mean"))
