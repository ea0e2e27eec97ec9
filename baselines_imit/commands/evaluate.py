"""Score a saved policy."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import sys
from dataclasses import dataclass
from typing import Sequence

from baselines_imit import envs
from baselines_imit.checkpoints import load_policy
from baselines_imit.commands.parsing import parse_model_command, say
from baselines_imit.core.model_file import read_model
from baselines_imit.core.settings import Settings, setting
from baselines_imit.demos import Trajectory, rollout

USAGE = "run.py evaluate MODEL [flags], where MODEL is a model file or a run folder"


@dataclass
class EpisodeOptions(Settings):
    env: str | None = setting(None, "The env. None: the one that the model was trained on.")
    episodes: int = setting(50, "The number of episodes.", at_least=1)
    stochastic: bool = setting(False, "Sample actions instead of taking the most likely ones.")
    seed: int = setting(0, "Episode k has the seed seed + k.", at_least=0)
    stats: str | None = setting(None, "An rms-<i> file to scale observations by, in place of the model's own scaling.")
    render: bool = setting(False, "Show the episodes in a window.")


@dataclass
class Options(EpisodeOptions):
    json: bool = setting(False, "Print one JSON object and nothing else.")


def run_model(path: str, options: EpisodeOptions) -> tuple[list[Trajectory], rollout.Score]:
    model = read_model(path)
    env_id, deterministic = options.env or model.default_env(), not options.stochastic
    with contextlib.closing(envs.make(env_id)) as env:
        model.check_fits(env)
        policy = load_policy(model, options.stats)
        episodes = rollout.run_episodes(policy, env, options.episodes, options.seed, deterministic, options.render)
    return episodes, rollout.score(episodes, env_id, options.seed, deterministic)


def main(argv: Sequence[str]) -> None:
    path, options = parse_model_command(argv, Options, USAGE)
    with contextlib.redirect_stdout(sys.stderr):  # an env may print
        _, score = run_model(path, options)
    say(json.dumps(dataclasses.asdict(score)) if options.json else f"Return {score}.")
