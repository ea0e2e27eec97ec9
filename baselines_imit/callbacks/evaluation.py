"""Scoring a model on an env of the caller's, with the episodes shared among the ranks."""

from __future__ import annotations

import copy
from typing import Any, Callable, NamedTuple

import numpy as np

from baselines_imit.callbacks.base import BaseCallback, EventCallback
from baselines_imit.demos import rollout
from baselines_imit.demos.generation import is_own_model, policy_beneath
from baselines_imit.envs.raw import as_vec_env, beneath_scaling
from baselines_imit.envs.sharing import are_shared, interrupt_users_of
from baselines_imit.runtime import mpi, notices
from baselines_imit.runtime.errors import TrainingError, UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.storage.files import PathLike, atomic_write, user_path


class Outcome(NamedTuple):
    true_return: float
    length: int
    success: bool | None


def _scaling_for(model: Any, venv: Any) -> Callable[[Any], Any]:
    """A model of stable-baselines takes what its training env's VecNormalize gives. One around `venv` is set alike."""
    trained_on = model.get_env() if hasattr(model, "get_env") else None
    scaling: Any = getattr(trained_on, "ours", trained_on)
    if not getattr(scaling, "norm_obs", False):
        return lambda obs: obs
    if not hasattr(venv, "normalize_obs"):
        return scaling.normalize_obs
    if venv is not scaling:
        venv.obs_rms, venv.training = copy.deepcopy(scaling.obs_rms), False
    return lambda obs: obs


def play_episodes(
    model: Any, env: Env, episodes: int, deterministic: bool, render: bool = False, callback: Any = None
) -> list[Outcome]:
    """All ranks must call it. Each env of each rank has a fixed share of the episodes, so short ones gain nothing.

    This package's models normalise their own inputs, so a VecNormalize is stepped around and left unchanged.
    """
    world, ours = mpi.world(), is_own_model(model)
    venv, wrapper = beneath_scaling(env, flatten=False) if ours else (as_vec_env(env), None)
    policy = policy_beneath(model, wrapper) if ours else model
    interrupt_users_of(venv)
    slots = np.arange(venv.num_envs) * world.size + world.rank
    left = (episodes - slots + venv.num_envs * world.size - 1) // (venv.num_envs * world.size)
    scale = (lambda obs: obs) if ours else _scaling_for(model, venv)
    returns, lengths, outcomes = np.zeros(venv.num_envs), np.zeros(venv.num_envs, int), []
    obs, state, dones = venv.reset(), None, np.zeros(venv.num_envs, bool)
    while np.any(left > 0):
        action, state = policy.predict(
            scale(obs), state=state, deterministic=deterministic, **({} if state is None else {"mask": dones})
        )
        longest = int(lengths[left > 0].max())
        rollout.check_not_endless(venv, longest)
        rollout.check_action(venv, obs, action, longest + 1)
        obs, reward, dones, infos = venv.step(action)
        if not np.isfinite(reward).all():
            raise TrainingError(f"The evaluation env gave a reward of {reward} at step {lengths.max() + 1}.")
        returns += reward
        lengths += 1
        if callback is not None:
            callback(dict(locals()), globals())
        if render:
            venv.render()
        for index in np.flatnonzero(dones & (left > 0)):
            info = infos[index]
            if not info.get("life_lost"):
                episode = rollout.monitored(info) or {"r": returns[index], "l": lengths[index]}
                outcomes.append(Outcome(float(episode["r"]), int(episode["l"]), info.get("is_success")))
                left[index], returns[index], lengths[index] = left[index] - 1, 0, 0
    return [outcome for theirs in world.allgather(outcomes) for outcome in theirs]


def evaluate_policy(
    model: Any,
    env: Env,
    n_eval_episodes: int = 10,
    deterministic: bool = True,
    render: bool = False,
    callback: Callable[[dict[str, Any], dict[str, Any]], Any] | None = None,
    reward_threshold: float | None = None,
    return_episode_rewards: bool = False,
) -> tuple[Any, Any]:
    """The environment returns' mean and population standard deviation, or else the lists of returns and lengths."""
    if n_eval_episodes < 1:
        raise UserError(f"n_eval_episodes must be at least 1, not {n_eval_episodes}.")
    returns, lengths, _ = zip(*play_episodes(model, env, n_eval_episodes, deterministic, render, callback))
    mean = float(np.mean(returns))
    if reward_threshold is not None and not mean > reward_threshold:
        raise AssertionError(f"The mean return, {mean:.2f}, is not above {reward_threshold:.2f}.")
    return (list(returns), list(lengths)) if return_episode_rewards else (mean, float(np.std(returns)))


class EvalCallback(EventCallback):
    """Scores the model every `eval_freq` calls. A strictly better mean saves `best_model.zip` and calls the child.

    `evaluations.npz` holds `timesteps` [k], and `results`, `ep_lengths` and perhaps `successes` [k, episodes].
    """

    def __init__(
        self,
        eval_env: Env,
        callback_on_new_best: Any = None,
        n_eval_episodes: int = 5,
        eval_freq: int = 10000,
        log_path: PathLike | None = None,
        best_model_save_path: PathLike | None = None,
        deterministic: bool = True,
        render: bool = False,
        verbose: int = 1,
        warn: bool = True,
    ) -> None:
        super().__init__(callback_on_new_best, verbose)
        self.eval_env = as_vec_env(eval_env)
        self.n_eval_episodes, self.eval_freq = n_eval_episodes, eval_freq
        self.log_path, self.best_model_save_path = log_path, best_model_save_path
        self.deterministic, self.render = deterministic, render
        self.best_mean_reward = self.last_mean_reward = -np.inf
        self.evaluations: dict[str, list[Any]] = {"timesteps": [], "results": [], "ep_lengths": []}
        self.evaluations_timesteps, self.evaluations_results, self.evaluations_length = self.evaluations.values()

    def _on_training_end(self) -> None:
        if self.n_calls < self.eval_freq:
            notices.warn(
                f"EvalCallback has evaluated nothing yet: eval_freq is {self.eval_freq:,}, and one step of all "
                "the envs counts as one. Lower it, or train for longer."
            )

    def _init_callback(self) -> None:
        if are_shared(self.eval_env, self.training_env):
            raise UserError("EvalCallback was given the training env, whose episodes it would cut. Make a second env.")

    def _on_step(self) -> bool:
        if self.eval_freq <= 0 or self.n_calls % self.eval_freq:
            return True
        outcomes = play_episodes(self.model, self.eval_env, self.n_eval_episodes, self.deterministic, self.render)
        self._record(*zip(*outcomes))
        if not self.last_mean_reward > self.best_mean_reward:
            return True
        self.best_mean_reward = self.last_mean_reward
        self._say("New best mean reward!")
        if self.best_model_save_path is not None and mpi.world().rank == 0:
            user_path(self.best_model_save_path).mkdir(parents=True, exist_ok=True)
            self.model.save(str(user_path(self.best_model_save_path) / "best_model.zip"))
        return self._on_event()

    def _record(self, returns: Any, lengths: Any, successes: Any) -> None:
        self.last_mean_reward = float(np.mean(returns))
        entry = {"timesteps": self.num_timesteps, "results": returns, "ep_lengths": lengths}
        row = {"eval/mean_reward": self.last_mean_reward, "eval/mean_ep_length": np.mean(lengths)}
        self._say(f"Eval num_timesteps={self.num_timesteps}, episode_reward={_spread(returns)}")
        self._say(f"Episode length: {_spread(lengths)}")
        if "successes" in self.evaluations or any(success is not None for success in successes):
            entry["successes"] = [bool(success) for success in successes]
            row["eval/success_rate"] = np.mean(entry["successes"])
            self.evaluations.setdefault("successes", [[False] * len(returns)] * len(self.evaluations["results"]))
            self._say(f"Success rate: {row['eval/success_rate']:.2%}")
        for name, value in entry.items():
            self.evaluations[name].append(value)
        if mpi.world().rank == 0:
            self.logger.logkvs(row)
            if self.log_path is not None:
                with atomic_write(user_path(self.log_path) / "evaluations.npz") as file:
                    arrays: dict[str, Any] = self.evaluations
                    np.savez(file, **arrays)


def _spread(values: Any) -> str:
    return f"{np.mean(values):.2f} +/- {np.std(values):.2f}"


class StopTrainingOnRewardThreshold(BaseCallback):
    """As an EvalCallback's `callback_on_new_best`, stops once the best mean return reaches the threshold."""

    def __init__(self, reward_threshold: float, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.reward_threshold = reward_threshold

    def _init_callback(self) -> None:
        if not isinstance(self.parent, EvalCallback):
            raise UserError("StopTrainingOnRewardThreshold needs scores. Give it to an EvalCallback as its child.")

    def _on_step(self) -> bool:
        assert isinstance(self.parent, EvalCallback)
        best = self.parent.best_mean_reward
        return best < self.reward_threshold or self._stop(f"the mean return is {best:.2f}")
