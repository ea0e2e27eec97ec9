"""baselines' GAIL launcher with its old flags: a front on `run.py --alg=gail --preset=baselines-gail`."""

from __future__ import annotations

import argparse
import math
from pathlib import Path
from typing import Any, Sequence

from baselines_imit.commands.dispatch import dispatch
from baselines_imit.commands.evaluate import EpisodeOptions, opened
from baselines_imit.commands.parsing import say
from baselines_imit.common.misc_util import boolean_flag
from baselines_imit.demos import load_demonstrations, npz_formats, rollout
from baselines_imit.demos.files import find_demonstrations
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.tasks import task_name
from baselines_imit.storage.files import user_path

from . import old_flags
from .old_flags import count

EPISODES = 10


def argsparser(argv: Sequence[str] | None = None) -> argparse.Namespace:
    parser = old_flags.shared_parser(__doc__, bc_max_iter=10**4)
    add = parser.add_argument
    add("--task", choices=["train", "evaluate", "sample"], default="train", help="sample evaluates with --save_sample.")
    add("--load_model_path", help="The model to evaluate. None: the one that these flags train.")
    add("--algo", choices=["trpo"], default="trpo", help="The policy's learner.")
    add("--g_step", type=count, default=3, help="Policy updates in each iteration.")
    add("--d_step", type=count, default=1, help="Discriminator steps in each iteration.")
    add("--adversary_hidden_size", type=count, default=100, help="The width of the discriminator's two layers.")
    add("--max_kl", type=float, default=0.01, help="The bound on a policy step's KL divergence.")
    add("--policy_entcoeff", type=float, default=0, help="The weight of the policy's entropy.")
    add("--adversary_entcoeff", type=float, default=1e-3, help="The weight of the discriminator's entropy.")
    add("--save_per_iter", type=count, default=100, help="Save every this many iterations.")
    add("--num_timesteps", type=count, default=5 * 10**6, help="The budget, which counts one batch in g_step.")
    boolean_flag(parser, "pretrained", help="Clone the demonstrations first.")
    return old_flags.parse_flags(parser, argv)


def get_task_name(args: Any) -> str:
    return (
        f"{args.algo}_gail.{'with_pretrained.' if args.pretrained else ''}"
        f"transition_limitation_{args.traj_limitation}.{task_name(args.env_id)}.g_step_{args.g_step}"
        f".d_step_{args.d_step}.policy_entcoeff_{args.policy_entcoeff}.adversary_entcoeff_{args.adversary_entcoeff}"
        f".seed_{args.seed}"
    )


def _pretraining(args: Any) -> dict[str, Any]:
    episodes = load_demonstrations(find_demonstrations(old_flags.expert_path(args), args.env_id))
    pairs = sum(map(len, episodes[: args.traj_limitation if args.traj_limitation > 0 else None]))
    epochs = math.ceil(args.BC_max_iter * old_flags.BC_BATCH / (pairs * (1 - old_flags.BC_HOLDOUT)))
    return {"pretrained": True, "bc_num_epochs": epochs, **old_flags.CLONING}


def train(args: Any) -> None:
    if args.load_model_path is not None:
        raise UserError("load_model_path is for --task=evaluate. To train on from a model, give --init_path.")
    name = get_task_name(args)
    path = Path(old_flags.model_path(args, name))
    flags = old_flags.run_flags(
        args,
        name,
        alg="gail",
        preset="baselines-gail",
        num_timesteps=args.num_timesteps * args.g_step,
        classifier_network=f"mlp(num_hidden={args.adversary_hidden_size}, num_layers=2, init='glorot')",
        save_interval=args.save_per_iter,
        save_path=path.parent,
        **{key: getattr(args, key) for key in ("g_step", "d_step", "max_kl", "policy_entcoeff", "adversary_entcoeff")},
        **(_pretraining(args) if args.pretrained else {}),
    )
    model = dispatch([*flags, *getattr(args, "others", ())])
    if model is not None and mpi.world().rank == 0:
        model.save(path)


def evaluate(args: Any, model_path: str, save_sample: bool) -> None:
    """As in training, actions are not clipped."""
    path = user_path(model_path)
    is_of_a_run = path.name == path.parent.name and any(path.parent.glob("model-*"))  # which may still be going on
    flags = {"env": args.env_id, "episodes": EPISODES, "seed": args.seed, "stochastic": args.stochastic_policy}
    flags["clip_actions"] = False
    with opened(str(path.parent if is_of_a_run else path), EpisodeOptions(**flags), flags) as arguments:
        episodes = rollout.run_episodes(**arguments)
    if save_sample and mpi.world().rank == 0:
        npz_formats.write_baselines(Path(f"{path.name}.{args.env_id}.npz"), episodes)
    say(f"Average length: {sum(map(len, episodes)) / EPISODES}")
    say(f"Average return: {sum(episode.episode_return or 0.0 for episode in episodes) / EPISODES}")


def main(args: Any) -> None:
    try:
        mpi.world()
        if args.task == "train":
            return train(args)
        if getattr(args, "others", None):
            raise UserError(f"Unknown flag {args.others[0]} for --task={args.task}. --help lists the flags.")
        path = args.load_model_path or old_flags.model_path(args, get_task_name(args))
        evaluate(args, path, args.save_sample or args.task == "sample")
    except UserError as error:
        mpi.fail(f"error: {error}", 2)


if __name__ == "__main__":
    main(argsparser())
