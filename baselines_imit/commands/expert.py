"""Train an expert, saving its policies and rollouts."""

from __future__ import annotations

from typing import Sequence

from baselines_imit.commands.parsing import parse_command, say
from baselines_imit.studies.expert import ExpertOptions, train_expert

USAGE = "run.py expert --env ID [flags]. With no limit for the rollouts, they have at least 2000 steps"

Options = ExpertOptions


def main(argv: Sequence[str]) -> None:
    _, options, flags = parse_command(argv, Options, USAGE, "only flags", count=0)
    if "rollout_save_n_timesteps" not in flags and "rollout_save_n_episodes" not in flags:
        options.rollout_save_n_timesteps = 2000
    stats = train_expert(options)
    score = f"{stats['return_mean']:.1f} +/- {stats['return_std']:.1f}" if "return_mean" in stats else "unknown"
    say(f"Return {score} over {stats['n_traj']} stochastic episodes (mean length {stats['len_mean']:.0f}).")
