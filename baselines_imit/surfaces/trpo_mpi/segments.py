"""baselines' sampler for one env, which forks build their own loops on. `--alg=trpo_mpi` uses engine/collector.py."""

from __future__ import annotations

import itertools
from typing import Any, Dict, Iterable, Iterator

import numpy as np

from baselines_imit.engine.advantages import gae
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.tf import Tensor, tf

__all__ = [
    "add_vtarg_and_adv",
    "flatten_lists",
    "get_pi_trainable_variables",
    "get_trainable_variables",
    "get_variables",
    "get_vf_trainable_variables",
    "traj_segment_generator",
]

Segment = Dict[str, Any]


def _act(pi: Any, ob: Any, stochastic: bool) -> tuple[Any, float]:
    """(action, value), from a policy with the `act` of 2017 or the `step` of 2018."""
    if hasattr(pi, "act"):
        return pi.act(stochastic, ob)
    actions, values, _, _ = pi.step(ob, stochastic=stochastic)
    return actions[0], values[0]


def traj_segment_generator(
    pi: Any, env: Env, horizon: int, stochastic: bool, reward_giver: Any = None
) -> Iterator[Segment]:
    """Segments of `horizon` steps of an env, or of a VecEnv of one. Episodes run on from one segment to the next.

    `ob`, `ac`, `prevac`, `rew`, `vpred` and `new` (the step starts an episode) have a row for each step. `nextvpred` is
    the value after the last. `ep_rets` and `ep_lens` are of the episodes that ended. With a `reward_giver`, `rew` and
    `ep_rets` are its rewards, and `ep_true_rets` the environment's.
    """
    is_vector = hasattr(env, "num_envs")
    ob = env.reset()[0] if is_vector else env.reset()
    ac, new, totals = env.action_space.sample(), True, np.zeros(3)  # the episode's return, length and true return
    while True:
        rows, episodes = [], []
        for _ in range(horizon):
            prevac, (ac, vpred) = ac, _act(pi, ob, stochastic)
            before = np.array(ob)
            ob, true_reward, done = (it[0] for it in env.step([ac])[:3]) if is_vector else env.step(ac)[:3]
            reward = true_reward if reward_giver is None else reward_giver.get_reward(before, ac).item()
            rows.append((before, ac, prevac, np.float32(reward), np.float32(vpred), np.int32(new)))
            totals += reward, 1, true_reward
            new = done
            if done:
                episodes.append(totals.tolist())
                totals, ob = np.zeros(3), ob if is_vector else env.reset()
        yield {
            **dict(zip(("ob", "ac", "prevac", "rew", "vpred", "new"), map(np.array, zip(*rows)))),
            "nextvpred": 0.0 if new else _act(pi, ob, stochastic)[1],
            "ep_rets": [episode[0] for episode in episodes],
            "ep_lens": [int(episode[1]) for episode in episodes],
            "ep_true_rets": [episode[2] for episode in episodes],
        }


def add_vtarg_and_adv(seg: Segment, gamma: float, lam: float) -> None:
    """Adds the advantages `adv`, by GAE, and the value targets `tdlamret`."""
    ends = np.append(seg["new"][1:], 0).astype(bool)
    columns = (seg["rew"], seg["vpred"], np.append(seg["vpred"][1:], seg["nextvpred"]), ends, np.zeros_like(ends))
    rewards, values, next_values, terminated, truncated = (np.reshape(it, (-1, 1)) for it in columns)
    seg["adv"] = gae(rewards, values, next_values, terminated, truncated, gamma, lam)[:, 0].astype(np.float32)
    seg["tdlamret"] = seg["adv"] + seg["vpred"]


def flatten_lists(listoflists: Iterable[Iterable[Any]]) -> list[Any]:
    return list(itertools.chain.from_iterable(listoflists))


def get_variables(scope: str) -> list[Tensor]:
    return tf.global_variables(scope)


def get_trainable_variables(scope: str) -> list[Tensor]:
    return tf.trainable_variables(scope)


def get_pi_trainable_variables(scope: str) -> list[Tensor]:
    return [it for it in get_trainable_variables(scope) if "pi" in it.name[len(scope) :].split("/")]


def get_vf_trainable_variables(scope: str) -> list[Tensor]:
    return [it for it in get_trainable_variables(scope) if "vf" in it.name[len(scope) :].split("/")]
