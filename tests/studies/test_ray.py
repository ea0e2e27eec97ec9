"""A real Ray of two nodes. Ray contacts outside addresses by itself, so it gets a network with nothing but loopback."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from helpers import ISOLATED, environment, needs, needs_namespace, python_command

SWEEP = """
settings: {alg: trpo_mpi, num_timesteps: 1e5, timesteps_per_batch: 512, num_eval: 0, save_interval: 100}
grid: {max_kl: [0.05, 1e-9], env: [CartPole-v0, 'toy_envs:Raises-v0']}
"""
ON_TWO_NODES = """
import os, socket
assert [name for _, name in socket.if_nameindex() if "UP" in os.popen(f"ip -o link show {name}").read()] == ["lo"]
from ray.cluster_utils import Cluster
from baselines_imit import run
cluster = Cluster()
try:
    for _ in range(2):
        cluster.add_node(num_cpus=1, include_dashboard=False, object_store_memory=80 * 2**20)
    run.main(["sweep", "s.yaml", "--out=out", "--ray", f"--ray_address={cluster.address}", "--early_stopping=4000"])
finally:
    cluster.shutdown()
"""


def run_isolated(code):
    Path("ray_bootstrap_config.yaml").write_text("{}")
    with tempfile.TemporaryDirectory() as short:  # its sockets' paths have a limit
        variables = environment(
            HOME=os.getcwd(),
            RAY_TMPDIR=short,
            RAY_USAGE_STATS_ENABLED="0",
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
            RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:9/",
        )
        command = [*ISOLATED, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *python_command("-c", code)]
        return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)


@pytest.mark.slow
@needs("ray")
@needs_namespace
@pytest.mark.skipif(shutil.which("ip") is None, reason="needs iproute2")
def test_a_sweep_on_two_nodes_stops_the_weak_trial_and_goes_past_failures():
    Path("s.yaml").write_text(SWEEP)
    result = run_isolated(ON_TWO_NODES)
    assert "4 trial(s) on 2 Ray node(s)" in result.stdout, result.stderr[-3000:]
    assert "max_kl=0.05,env=CartPole-v0: finished" in result.stdout
    assert "max_kl=1e-9,env=CartPole-v0: stopped early" in result.stdout
    assert result.stdout.count("FAILED: RuntimeError: the robot caught fire") == 2
    assert result.returncode == 1
    assert Path("out/max_kl=1e-9,env=CartPole-v0/stopped-early").exists()
    assert not Path("out/max_kl=1e-9,env=CartPole-v0/learning_curve.png").exists()


def test_ray_flags_need_ray(refused):
    assert "Add --ray" in refused("sweep", "s.yaml", "--early_stopping=10")
