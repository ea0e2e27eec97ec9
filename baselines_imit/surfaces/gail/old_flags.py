"""The flags that run_mujoco and behavior_clone share, as settings of run.py."""

from __future__ import annotations

import argparse
import os
from typing import Any, Sequence

from baselines_imit.common.misc_util import boolean_flag
from baselines_imit.runtime.expressions import parse

EXPERT_PATH = "data/deterministic.trpo.Hopper.0.00.npz"
BC_BATCH, BC_HOLDOUT = 128, 0.3
CLONING = {"bc_loss": "sampled_error", "bc_lr": 3e-4, "bc_batch_size": BC_BATCH, "bc_holdout": BC_HOLDOUT}


def count(text: str) -> int:
    """A positive whole number, which may be written as 5e6."""
    value = parse(text)
    if not isinstance(value, (int, float)) or value < 1 or value % 1 != 0:
        raise argparse.ArgumentTypeError(f"must be a whole number of at least 1, not {text}")
    return int(value)


def shared_parser(description: str | None, bc_max_iter: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description,
        epilog="Other flags, such as --resume, go to run.py.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--env_id", default="Hopper-v2", help="The env.")
    add("--seed", type=int, default=0, help="The random seed.")
    add("--expert_path", default=EXPERT_PATH, help="Demonstrations. If the default is absent, the shipped ones.")
    add("--checkpoint_dir", default="checkpoint", help="The model is <checkpoint_dir>/<task name>/<task name>.")
    add("--log_dir", default="log", help="The logs go to <log_dir>/<task name>.")
    add("--traj_limitation", type=int, default=-1, help="Use the first this many episodes; -1 uses all.")
    add("--policy_hidden_size", type=count, default=100, help="The width of the policy's two layers.")
    add("--BC_max_iter", type=count, default=bc_max_iter, help=f"Minibatches of {BC_BATCH} samples in cloning.")
    boolean_flag(parser, "stochastic_policy", help="Sample actions when evaluating.")
    boolean_flag(parser, "save_sample", help="Save the evaluation's episodes as <model's name>.<env>.npz.")
    return parser


def parse_flags(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> argparse.Namespace:
    """The flags, with the words that are left for run.py as `others`."""
    args, others = parser.parse_known_args(argv)
    return argparse.Namespace(**vars(args), others=others)


def expert_path(args: Any) -> str | None:
    return None if args.expert_path == EXPERT_PATH and not os.path.exists(EXPERT_PATH) else args.expert_path


def model_path(args: Any, task_name: str) -> str:
    return os.path.join(args.checkpoint_dir, task_name, task_name)


def run_flags(args: Any, task_name: str, **settings: Any) -> list[str]:
    """run.py's flags for the shared ones and for `settings`."""
    shared = {
        "env": args.env_id,
        "seed": args.seed,
        "expert_trajs_path": expert_path(args),
        "num_expert_trajs": None if args.traj_limitation < 0 else args.traj_limitation,
        "network": f"mlp(num_hidden={args.policy_hidden_size}, num_layers=2, init='normc')",
        "log_path": os.path.join(args.log_dir, task_name),
    }
    return [f"--{name}={value}" for name, value in {**shared, **settings}.items() if value is not None]
