"""Compare a learned reward with the env's own: their correlation, and heat maps of both."""

from __future__ import annotations

import contextlib
import json
import sys
from dataclasses import dataclass
from typing import Any, Mapping, Sequence

import baselines_imit
from baselines_imit.commands.evaluate import EpisodeOptions, TaskOptions, opened, where_models_are
from baselines_imit.commands.parsing import parse_command, say
from baselines_imit.demos import rollout
from baselines_imit.demos.files import find_demonstrations, read_demonstrations
from baselines_imit.demos.trajectory import Trajectory
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.policy import RandomPolicy
from baselines_imit.runtime.settings import setting, with_default
from baselines_imit.runtime.spaces import as_box
from baselines_imit.storage.files import user_path
from baselines_imit.studies import controllers, rewards
from baselines_imit.studies.drawing import picture_path
from baselines_imit.studies.table_text import markdown_grid

USAGE = "run.py reward REWARD [--out FILE] [flags], where REWARD is a run folder or a reward file"
_HEADINGS = {
    "steps": "Steps",
    "learned_mean": "Mean learned",
    "true_mean": "Mean true",
    "pearson": "Pearson",
    "spearman": "Spearman",
    "return_pearson": "Pearson of returns",
}


@dataclass
class Options(TaskOptions):
    episodes: int = with_default(TaskOptions, "episodes", 25)
    reward_type: str = setting(
        "DiscrimNet",
        "GAIL's reward or AIRL's g; AIRL's g; or AIRL's f, which is g with its shaping.",
        choices=("DiscrimNet", "RewardNet_unshaped", "RewardNet_shaped"),
    )
    policy: str | None = setting(
        None, "A model or module:function whose episodes are used, besides random ones. None: the run's own."
    )
    expert_trajs_path: str | None = setting(None, "Demonstrations, whose first episodes are used too.")
    out: str | None = setting(None, "A .png, .svg or .pdf file for the heat maps.")
    x: str = setting("obs0", "The maps' x axis: an entry of the observation or the action, such as obs2 or act0.")
    y: str | None = setting(None, "Their y axis. None: obs1, or act0 if an observation has one entry.")
    bins: int = setting(30, "Along each axis.", at_least=2, at_most=1000)
    json: bool = setting(False, "Print one JSON object and nothing else.")


def main(argv: Sequence[str]) -> None:
    (word,), options, flags = parse_command(argv, Options, USAGE, "one reward")
    for name in {"x", "y", "bins"} & set(flags) if options.out is None else ():
        raise UserError(f"{name} is for the heat maps. Give a file for them with --out.")
    out = None if options.out is None else picture_path(options.out)
    with contextlib.redirect_stdout(sys.stderr):  # an env may print
        by_source = _rewarded_episodes(word, options, flags)
    episodes = [episode for own in by_source.values() for episode in own]
    results = {source: rewards.agreement(own) for source, own in {**by_source, "all": episodes}.items()}

    if out is not None:
        y_name = options.y or ("obs1" if episodes[0].obs.shape[1] > 1 else "act0")
        mpi.world().from_root(lambda: rewards.draw_heat_maps(out, episodes, options.x, y_name, options.bins))
    if options.json:
        return say(json.dumps({"reward_type": options.reward_type, "sources": results}))
    rows = [[source, *(_text(facts[key]) for key in _HEADINGS)] for source, facts in results.items()]
    say(markdown_grid(["Episodes of", *_HEADINGS.values()], rows))
    say("\nPearson and Spearman are correlations over steps. A dash is undefined, as when a reward is constant.")
    if out is not None:
        say(f"Wrote {out}.")


def _text(value: Any) -> str:
    return "--" if value is None else str(value) if isinstance(value, int) else f"{value:.3g}"


def _rewarded_episodes(word: str, options: Options, flags: Mapping[str, Any]) -> dict[str, list[rewards.Rewarded]]:
    """Those of the policy, which samples its actions as in training; of random actions; and of the demonstrations."""
    options.import_modules()
    reward_path = where_models_are(user_path(word))
    baselines_imit.load_reward(options.reward_type, reward_path)  # so that a wrong path is named before all else

    policy = options.policy or _model_beside(word)
    own_flags = {name: value for name, value in flags.items() if name in EpisodeOptions.spellings()}
    own_flags.update({} if controllers.is_reference(policy) else {"stochastic": True})
    with opened(policy, EpisodeOptions(**own_flags), own_flags) as arguments:
        env = arguments["env"]
        reward_fn = baselines_imit.load_reward(options.reward_type, reward_path, env)
        actors = {
            "policy": arguments["policy"],
            "random": RandomPolicy(as_box(env.observation_space), env.action_space),
        }
        episodes = {
            source: rollout.run_episodes(actor, env, options.episodes, options.seed, deterministic=False)
            for source, actor in actors.items()
        }
        if options.expert_trajs_path is not None:
            episodes["demonstrations"] = _demonstrations(options, env)
    return {source: [rewards.rewarded(episode, reward_fn) for episode in own] for source, own in episodes.items()}


def _model_beside(word: str) -> str:
    """A run folder stands for its last model, and reward-<i> goes with model-<i>."""
    path = user_path(word)
    if path.is_dir():
        return word
    model = path.with_name(path.name.replace("reward-", "model-", 1))
    if model == path or not model.is_file():
        raise UserError(f"No model lies beside {path}. Give a model or a controller with --policy.")
    return str(model)


def _demonstrations(options: Options, env: Env) -> list[Trajectory]:
    found = mpi.world().from_root(lambda: read_demonstrations(find_demonstrations(options.expert_trajs_path)))
    found = found.fitted_to(env)
    if not found.has_actions:
        raise UserError(f"There are no actions in {found}. Give demonstrations that have them, or none.")
    return [episode for episode in found.trajectories if len(episode.obs) > 1][: options.episodes]
