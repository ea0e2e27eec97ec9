"""Record the episodes of a saved policy or a scripted controller as demonstrations."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from baselines_imit.commands.evaluate import EpisodeOptions, opened
from baselines_imit.commands.parsing import output_path, parse_command, say
from baselines_imit.demos import rollout, save_demonstrations
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.settings import setting, with_default

USAGE = "run.py record MODEL --out FILE [flags], where MODEL is a model file, a run folder or module:function"


@dataclass
class Options(EpisodeOptions):
    episodes: int = with_default(EpisodeOptions, "episodes", 25)
    out: str | None = setting(None, "The file to write.")
    compact: bool = setting(False, "Round observations to float32 and compress the file, as suits images.")
    overwrite: bool = setting(False, "Replace the file if it exists.")


def main(argv: Sequence[str]) -> None:
    (path,), options, flags = parse_command(argv, Options, USAGE)
    if options.out is None:
        raise UserError(f"Give the file to write with --out. Usage: {USAGE}")
    out = output_path(options.out, options.overwrite)
    with opened(path, options, flags) as arguments:
        episodes = rollout.run_episodes(**arguments)
    outcomes = [(episode.episode_return or 0.0, len(episode)) for episode in episodes]
    score = rollout.score(outcomes, arguments["env"], options.seed, not options.stochastic)
    if mpi.world().rank == 0:
        save_demonstrations(out, episodes, score.env, score.deterministic, options.compact)
    say(f"Wrote {out}: {sum(map(len, episodes)):,} steps, return {score}.")
