"""`her.experiment.train`, which ran HER until December 2018."""

from __future__ import annotations

import argparse
import importlib
import sys
from typing import Any, Mapping

from baselines_imit import logger
from baselines_imit.common import set_global_seeds, tf_util
from baselines_imit.runtime import mpi
from baselines_imit.runtime.tf import session_config

__all__ = ["launch", "main", "mpi_average", "train"]

# By name, since the old import paths are a higher layer.
_own: Any = importlib.import_module("baselines_imit.her.own_agent")
_util: Any = importlib.import_module("baselines_imit.her.util")

mpi_average = _own.mpi_average


def train(
    policy: Any,
    rollout_worker: Any,
    evaluator: Any,
    n_epochs: int,
    n_test_rollouts: int,
    n_cycles: int,
    n_batches: int,
    policy_save_interval: int,
    save_policies: bool,
    **kwargs: Any,
) -> None:
    """With `save_policies`, they are pickled in the logger's folder."""
    _own.train(
        policy=policy,
        rollout_worker=rollout_worker,
        evaluator=evaluator,
        n_epochs=n_epochs,
        n_test_rollouts=n_test_rollouts,
        n_cycles=n_cycles,
        n_batches=n_batches,
        policy_save_interval=policy_save_interval,
        save_path=logger.get_dir() if save_policies else None,
        demo_file=kwargs.get("demo_file"),
    )


def launch(
    env: str,
    logdir: str | None,
    n_epochs: int,
    num_cpu: int,
    seed: int,
    replay_strategy: str,
    policy_save_interval: int,
    clip_return: bool,
    override_params: Mapping[str, Any] | None = None,
    save_policies: bool = True,
) -> None:
    """`env` is an id. With `num_cpu` above 1, the script starts itself again under mpirun."""
    if _util.mpi_fork(num_cpu) == "parent":
        sys.exit(0)
    rank = mpi.world().rank
    if logdir or logger.get_dir() is None:
        logger.configure(logdir)
    tf_util.get_session(session_config(1))
    set_global_seeds(seed + 1_000_000 * rank)
    parts = _own.set_up(env, {"replay_strategy": replay_strategy, **(override_params or {})}, clip_return)
    for worker in (parts["rollout_worker"], parts["evaluator"]):
        worker.seed(seed + 1_000_000 * rank)
    train(n_epochs=n_epochs, policy_save_interval=policy_save_interval, save_policies=save_policies, **parts)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train HER, as baselines did in 2018.")
    parser.add_argument("--env", default="FetchReach-v1")
    parser.add_argument("--logdir")
    parser.add_argument("--replay_strategy", choices=["future", "none"], default="future")
    for name, default in {"n_epochs": 50, "num_cpu": 1, "seed": 0, "policy_save_interval": 5, "clip_return": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    launch(**vars(parser.parse_args()))
