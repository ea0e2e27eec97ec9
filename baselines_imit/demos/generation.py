"""Whole episodes from a policy on a VecEnv, with the names that the imitation library gave these functions."""

from __future__ import annotations

import copy
import math
from typing import Any, Callable, Sequence

import numpy as np

from baselines_imit.common.vec_env import VecNormalize
from baselines_imit.demos import npz_formats, rollout
from baselines_imit.demos.files import in_memory
from baselines_imit.demos.trajectory import Trajectory
from baselines_imit.envs.raw import beneath_scaling
from baselines_imit.envs.sharing import interrupt_users_of
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import TrainingError, UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.policy import Policy
from baselines_imit.storage.files import PathLike, check_writable, user_path

SampleUntil = Callable[[Sequence[Trajectory]], bool]


def min_episodes(n: int) -> SampleUntil:
    _check_positive(n, "episodes")
    return lambda trajectories: len(trajectories) >= n


def min_timesteps(n: int) -> SampleUntil:
    _check_positive(n, "steps")
    return lambda trajectories: sum(map(len, trajectories)) >= n


def _check_positive(n: int, what: str) -> None:
    if not n >= 1:
        raise UserError(f"The number of {what} to record must be at least 1, not {n}.")


def make_sample_until(n_timesteps: int | None = None, n_episodes: int | None = None) -> SampleUntil:
    if n_episodes is None and n_timesteps is not None:
        return min_timesteps(n_timesteps)
    if n_timesteps is None and n_episodes is not None:
        return min_episodes(n_episodes)
    given = "neither is" if n_episodes is None else "both are"
    raise UserError(
        f"Rollouts end at a number of steps (n_timesteps) or of episodes (n_episodes), but {given} given. Give one."
    )


def policy_beneath(model: Any, wrapper: VecNormalize | None) -> Policy:
    """The policy of one of this package's models, for the raw observations beneath `wrapper`.

    A model that lacks statistics, as those of stable-baselines do, takes the ones that were loaded into the wrapper.
    """
    if isinstance(model, Policy):
        policy, lacks_statistics = model, not model.scalings
    else:
        policy = model.acting_policy()
        lacks_statistics = not (model.agent.knows_its_inputs or model.agent.normalizer.wrapper.norm_obs)
    scaling = wrapper.ob_scaling() if wrapper is not None and wrapper.has_loaded_statistics else None
    if scaling is None or not lacks_statistics:
        return policy
    policy = copy.copy(policy)
    policy.scalings = [scaling, *policy.scalings]
    return policy


def is_own_model(model: Any) -> bool:
    return isinstance(model, Policy) or hasattr(model, "agent")


def generate_trajectories(
    policy: Any, venv: Env, sample_until: SampleUntil, *, deterministic_policy: bool = False, seed: int | None = 0
) -> list[Trajectory]:
    """Episodes with raw observations, the env's rewards and the actions as applied, in an order shuffled by `seed`.

    Once `sample_until` holds, every env still finishes its episode, so that short ones are not favoured: there may be
    more than were asked for. `policy` has `predict`; None acts at random. A VecNormalize is stepped around and left
    unchanged, and only a model that has no statistics of its own is given its normalisation.
    """
    venv, scaling = beneath_scaling(venv, flatten=spaces.parts(venv.observation_space) is not None)
    policy = policy_beneath(policy, scaling) if is_own_model(policy) else policy
    interrupt_users_of(venv)
    trajectories: list[Trajectory] = []
    obs, state, dones = venv.reset(), None, np.zeros(venv.num_envs, bool)
    running: dict[int, tuple[list, list, list]] = {index: ([np.array(obs[index])], [], []) for index in range(len(obs))}
    while running:
        if policy is None:
            actions = np.array([venv.action_space.sample() for _ in obs])
        else:
            seen = obs if scaling is None or isinstance(policy, Policy) else scaling.normalize_obs(obs)
            memory: dict[str, Any] = {} if state is None else {"mask": dones}
            actions, state = policy.predict(seen, state=state, deterministic=deterministic_policy, **memory)
        longest = max(len(acts) for _, acts, _ in running.values())
        rollout.check_not_endless(venv, longest)
        rollout.check_action(venv, obs, actions, longest + 1)
        applied = np.array(actions)  # an env may change its action in place
        obs, rewards, dones, infos = venv.step(actions)
        for index, (observations, acts, rews) in running.items():
            observations.append(np.array(infos[index].get("terminal_observation", obs[index])))
            acts.append(applied[index])
            rews.append(infos[index].get("wrapped_env_rew", rewards[index]))
        ended = [index for index in running if dones[index]]
        trajectories += [_finished(*running.pop(index), infos[index]) for index in ended]
        if ended and not sample_until(trajectories):
            running.update({index: ([np.array(obs[index])], [], []) for index in ended})
    return [trajectories[index] for index in np.random.default_rng(seed).permutation(len(trajectories))]


def _finished(observations: list, acts: list, rews: list, info: dict[str, Any]) -> Trajectory:
    known = observations if "terminal_observation" in info else observations[:-1]
    rewards, monitored = np.array(rews, np.float64), rollout.monitored(info)
    # A Monitor sees rewards before any wrapper scales them.
    scaled = monitored.get("l") == len(acts) and not math.isclose(
        monitored["r"], rewards.sum(), rel_tol=1e-5, abs_tol=1e-4
    )
    try:
        return Trajectory(
            np.array(known),
            np.array(acts),
            None if scaled or info.get("no_reward") else rewards,
            terminal=not info.get("TimeLimit.truncated", False),
            stored_return=monitored["r"] if scaled else None,
        )
    except UserError as error:
        raise TrainingError(f"An episode is not valid: {error}. Mend the env or the policy.") from None


def rollout_stats(trajectories: Sequence[Any]) -> dict[str, float]:
    """`n_traj`, and the min, mean, std and max of `len`, `return` and `monitor_return`. Both returns are true ones."""
    episodes = in_memory(trajectories).trajectories
    columns: dict[str, Any] = {"len": [len(it) for it in episodes]}
    returns = [it.episode_return for it in episodes]
    columns.update({} if None in returns else dict.fromkeys(["return", "monitor_return"], returns))
    measures = ("min", "mean", "std", "max")
    stats = {f"{name}_{it}": float(getattr(np, it)(values)) for name, values in columns.items() for it in measures}
    return {"n_traj": len(episodes), **stats}


def rollout_and_save(path: PathLike, policy: Any, venv: Env, sample_until: SampleUntil, **kwargs: Any) -> None:
    """Rank 0 writes `generate_trajectories(..., **kwargs)` as a pickled list, which needs only NumPy to load."""

    def record() -> None:
        check_writable(user_path(path))
        npz_formats.write_rollouts(user_path(path), generate_trajectories(policy, venv, sample_until, **kwargs))

    mpi.world().from_root(record)
