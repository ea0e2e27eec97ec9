"""baselines' behavioural cloning with its old flags: a front on `run.py --alg=bc`, followed by an evaluation."""

from __future__ import annotations

import argparse
from typing import Any, Sequence

from baselines_imit.commands.dispatch import dispatch
from baselines_imit.runtime import mpi
from baselines_imit.runtime.tasks import task_name

from . import old_flags
from .run_mujoco import evaluate


def argsparser(argv: Sequence[str] | None = None) -> argparse.Namespace:
    return old_flags.parse_flags(old_flags.shared_parser(__doc__, bc_max_iter=10**5), argv)


def get_task_name(args: Any) -> str:
    return f"BC.{task_name(args.env_id)}.traj_limitation_{args.traj_limitation}.seed_{args.seed}"


def main(args: Any) -> None:
    name = get_task_name(args)
    path, pairs = old_flags.model_path(args, name), args.BC_max_iter * old_flags.BC_BATCH
    flags = old_flags.run_flags(
        args, name, alg="bc", num_timesteps=pairs, save_path=path, num_eval=0, **old_flags.CLONING
    )
    dispatch([*flags, *getattr(args, "others", ())])
    mpi.world().allgather(None)  # rank 0 has written the model
    evaluate(args, path, args.save_sample)


if __name__ == "__main__":
    main(argsparser())
