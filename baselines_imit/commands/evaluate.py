"""Score a saved policy."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import sys
from dataclasses import dataclass
from typing import Any, Iterator, Mapping, Sequence

from baselines_imit.commands.parsing import parse_command, say
from baselines_imit.demos import rollout
from baselines_imit.formats import load_policy
from baselines_imit.formats.files import read_model
from baselines_imit.runs.environment import EnvOptions, build_scoring_env, options_of_model
from baselines_imit.runtime import mpi
from baselines_imit.runtime.settings import setting
from baselines_imit.storage.files import user_path
from baselines_imit.storage.video import VideoWriter, frame_rate

USAGE = "run.py evaluate MODEL [flags], where MODEL is a model file or a run folder"


@dataclass
class EpisodeOptions(EnvOptions):
    env: str | None = setting(None, "The env. None: the one that the model was trained on.")
    episodes: int = setting(50, "The number of episodes.", at_least=1)
    stochastic: bool = setting(False, "Sample actions instead of taking the most likely ones.")
    seed: int = setting(0, "Episode k has the seed seed + k.", at_least=0)
    stats: str | None = setting(None, "A file of statistics to scale observations by, in place of the model's own.")
    activation: str | None = setting(None, "For another project's model that does not record its activation.")
    clip_actions: bool = setting(True, "Clip Box actions to their bounds. Unclipped ones pay a higher control cost.")
    render: bool = setting(False, "Show the episodes in a window.")
    video: str | None = setting(None, "Film the first episode into this .mp4, .mkv, .webm or .gif file.")


@dataclass
class Options(EpisodeOptions):
    json: bool = setting(False, "Print one JSON object and nothing else.")


@contextlib.contextmanager
def opened(path: str, options: EpisodeOptions, flags: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yields the arguments of `rollout.evaluate`. `flags` are the options that were typed."""
    model = mpi.world().from_root(lambda: read_model(path, options.stats, options.activation))
    remembered = options_of_model(model, flags)
    options = type(options)(**{**remembered, **flags, "env": remembered["env"]})
    with contextlib.ExitStack() as stack:
        env = stack.enter_context(contextlib.closing(build_scoring_env(options)))
        policy = load_policy(model.fitted_to(env))
        policy.clips = options.clip_actions
        watchers: list[rollout.Watcher] = [rollout.show] if options.render else []
        if options.video is not None:
            video = VideoWriter(user_path(options.video), frame_rate(env.metadata))
            stack.callback(video.close)
            watchers.append(lambda env, seed: video.capture(env) if seed == options.seed else None)
        how = dict(episodes=options.episodes, seed=options.seed, deterministic=not options.stochastic)
        yield dict(policy=policy, env=env, watchers=watchers, **how)


def main(argv: Sequence[str]) -> None:
    (path,), options, flags = parse_command(argv, Options, USAGE)
    with contextlib.redirect_stdout(sys.stderr), opened(path, options, flags) as arguments:  # an env may print
        score = rollout.evaluate(**arguments)
    say(json.dumps(dataclasses.asdict(score)) if options.json else f"Return {score}.")
