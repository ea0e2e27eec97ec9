"""The command line, and the functions of `baselines.run` under their old names."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any, Callable, Mapping, Sequence

from baselines_imit import logger, registry
from baselines_imit.commands.dispatch import COMMANDS, dispatch
from baselines_imit.common.cmd_util import common_arg_parser, parse_unknown_args
from baselines_imit.common.vec_env import VecEnv
from baselines_imit.engine.settings import LIMITS
from baselines_imit.registry import get_alg_module, get_default_network, get_env_type
from baselines_imit.runs.environment import build_env
from baselines_imit.runtime.expressions import parse
from baselines_imit.runtime.tf import claim_process

__all__ = [
    "build_env",
    "common_arg_parser",
    "configure_logger",
    "get_alg_module",
    "get_default_network",
    "get_env_type",
    "get_learn_function",
    "get_learn_function_defaults",
    "import_module",
    "main",
    "parse",
    "parse_cmdline_kwargs",
    "parse_unknown_args",
    "train",
]


# Forks replace `get_alg_module` on this module, so these two look it up here, when they are called.
def get_learn_function(alg: str) -> Callable[..., Any]:
    return get_alg_module(alg).learn


def get_learn_function_defaults(alg: str, env_type: str) -> dict[str, Any]:
    return registry.get_learn_function_defaults(alg, env_type, find=get_alg_module)


def parse_cmdline_kwargs(args: Sequence[str]) -> dict[str, Any]:
    """`--key=value` words as a dict of values. They are parsed, never passed to `eval`."""
    return {key: parse(value) for key, value in parse_unknown_args(args).items()}


def configure_logger(log_path: str | None, **kwargs: Any) -> None:
    logger.configure(log_path, **kwargs)


def train(args: Any, extra_args: Mapping[str, Any]) -> tuple[Any, VecEnv]:
    """Builds the env and calls the learner with its `defaults` module's values, then `args`, then `extra_args`.

    Returns (model, env). Unlike `main` it applies no preset and makes no run folder.
    """
    env_type, env_id = get_env_type(args)
    logger.info(f"env_type: {env_type}")
    learn = get_learn_function(args.alg)
    declared = getattr(get_alg_module(args.alg), "Settings", None)
    imitates = declared is not None and declared.imitates

    names = ["seed", *(["save_path", "load_path", "render"] if imitates else [])]
    given = {name: getattr(args, name) for name in names if hasattr(args, name)}
    given.update(extra_args if declared is None else declared.canonical(extra_args))
    if getattr(args, "num_timesteps", None) is not None and not any(given.get(name) for name in LIMITS):
        given["total_timesteps"] = int(args.num_timesteps)
    if getattr(args, "network", None):
        given["network"] = args.network
    if getattr(args, "store_ckpt", False):
        given.update(store_ckpt=True, checkpoint_dir=logger.get_dir())
    defaults = {"network": get_default_network(env_type), **get_learn_function_defaults(args.alg, env_type)}
    kwargs = {**defaults, **given} if declared is None else declared.layered(defaults, given)

    normalize_ob, normalize_ret = (getattr(args, f"normalize_env_{name}", False) for name in ("obs", "ret"))
    env = build_env(args, normalize_ob, normalize_ret) if imitates or normalize_ob or normalize_ret else build_env(args)
    name = env_id if ":" in env_id else f"{env_type}:{env_id}"
    logger.info(f"Training {args.alg} on {name} with arguments\n{kwargs}")
    return learn(env=env, **kwargs), env


def main(args: Sequence[str] | None = None) -> Any:
    """Runs a command line, with or without the program's name in front. Returns the model if one was trained."""
    argv = list(sys.argv if args is None else args)
    has_name = bool(argv) and not argv[0].startswith("--") and argv[0] not in ("-h", "exec", *COMMANDS)
    return dispatch(argv[1:] if has_name else argv)


def cli() -> None:
    if sys.argv[1:2] != ["exec"]:
        claim_process()
    dispatch(sys.argv[1:])


if __name__ == "__main__":
    cli()
