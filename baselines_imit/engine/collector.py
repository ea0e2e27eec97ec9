"""Steps a VecEnv with a policy and returns what happened."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Callable, NamedTuple, Sequence, cast

import numpy as np

from baselines_imit.common.vec_env import VecEnv
from baselines_imit.demos import rollout
from baselines_imit.demos.pairs import Pairs
from baselines_imit.envs import sharing
from baselines_imit.envs.runners import RunnersVecEnv
from baselines_imit.envs.whole_rollout import Ending, Steps, WholeRollout
from baselines_imit.runtime import notices
from baselines_imit.runtime.env_api import env_id_of, snapshot_of
from baselines_imit.runtime.errors import TrainingError, UserError
from baselines_imit.runtime.policy import Policy
from baselines_imit.runtime.spaces import is_box

MIN_STEPS_OF_WHOLE = 16  # a shorter rollout saves less than it costs to set up
_CUT = "cut by the collector"  # in an info: the episode is incomplete, so its return is not logged


class Episode(NamedTuple):
    true_return: float
    length: int


@dataclass
class Batch:
    """Arrays are [T, num_env, ...], with raw observations and rewards, and actions as sampled (unclipped)."""

    obs: np.ndarray
    acts: np.ndarray
    rewards: np.ndarray
    next_obs: np.ndarray  # where an episode ended, its last observation
    terminated: np.ndarray  # the task ended the episode
    truncated: np.ndarray  # the time limit did
    episodes: list[Episode]  # those that ended in this batch
    has_rewards: bool = True  # False if the env gave None, which is stored as 0
    memory: np.ndarray | None = None  # a recurrent policy's state before the first step; None for zeros
    last_infos: Sequence[dict[str, Any]] = ()  # of the steps that ended an episode
    earlier_steps: np.ndarray | int = 0  # [num_env]: those that the first episodes took before this batch

    def task_rewards(self) -> np.ndarray:
        if not self.has_rewards:
            raise UserError("The env gives no reward to learn from. Give it one, or imitate with --alg=gail.")
        return self.rewards

    @property
    def dones(self) -> np.ndarray:
        return self.terminated | self.truncated

    @property
    def starts(self) -> np.ndarray:
        """Where the step before, in this batch, ended an episode."""
        return np.vstack([np.zeros_like(self.dones[:1]), self.dones[:-1]])

    @property
    def steps_into_episode(self) -> np.ndarray:
        """How many steps each episode had taken before this one."""
        t = np.arange(len(self.obs))[:, None]
        began = np.maximum.accumulate(np.where(self.starts, t, -self.earlier_steps), axis=0)
        return t - began

    def pairs(self, timeouts_end: bool = True) -> Pairs:
        """Flattened, env by env."""
        starts, dones = self.starts, self.dones if timeouts_end else self.terminated
        starts[0] = True
        obs, acts, next_obs = flatten(self.obs), flatten(self.acts), flatten(self.next_obs)
        return Pairs(obs, acts, np.cumsum(flatten(starts)), next_obs, flatten(dones))


def flatten(array: np.ndarray) -> np.ndarray:
    """[T, num_env, ...] to [num_env * T, ...]: all steps of env 0, then env 1, and so on."""
    return array.swapaxes(0, 1).reshape(-1, *array.shape[2:])


def unflatten(array: np.ndarray, num_env: int) -> np.ndarray:
    return array.reshape(num_env, -1, *array.shape[1:]).swapaxes(0, 1)


class Collector:
    """Takes `steps` steps of every env for a batch; episodes go on into the next one.

    With `whole_episodes`, which needs a single env, a batch runs on to the end of an episode.
    """

    def __init__(
        self, venv: VecEnv, steps: int, rng: np.random.Generator, whole_episodes: bool = False, render: bool = False
    ) -> None:
        self.venv, self.steps, self.rng = venv, steps, rng
        self.whole_episodes, self.render = whole_episodes, render
        self.clips = False  # whether Box actions are clipped for the env, where no wrapper does it
        self._obs: np.ndarray | None = None
        self._memory: np.ndarray | None = None
        self._steps_taken = 0
        self._returns = np.zeros(venv.num_envs)  # of the running episodes, up to the last batch
        self._lengths = np.zeros(venv.num_envs, int)
        self._interrupted = False
        sharing.add_user(self)

    def interrupt(self) -> None:
        """Something else has stepped the envs, so the running episodes cannot go on."""
        self._interrupted = True

    def collect(self, policy: Policy, deterministic: bool = False, on_step: Callable[..., bool] | None = None) -> Batch:
        """`on_step(obs, memory, actions, new_obs, rewards, dones, infos)` ends the batch early by returning False."""
        sharing.interrupt_users_of(self.venv, other_than=self)
        if self._interrupted:
            self.restart()
        obs = np.array(self.venv.reset()) if self._obs is None else self._obs
        policy.state = self._memory
        if on_step is None and self._can_roll_out_whole(policy):
            steps, has_rewards = self._roll_out_whole(policy, obs, deterministic), True
        else:
            steps, has_rewards = self._step_by_step(policy, obs, deterministic, on_step)
        batch = self._assemble(*steps)
        batch.has_rewards, batch.memory = has_rewards, self._memory
        self._obs, self._memory = steps.observations[-1].copy(), policy.state
        return batch

    def _draw_noise(self, policy: Policy, deterministic: bool) -> Any:
        """For the next `steps` steps."""
        noise = policy.draw_noise(self.rng, (self.steps, self.venv.num_envs))
        return [None] * self.steps if deterministic else noise

    def _can_roll_out_whole(self, policy: Policy) -> bool:
        is_plain = type(policy) is Policy and not (policy.recurrent or self.render or self.clips)
        is_long = self.steps >= MIN_STEPS_OF_WHOLE or self.whole_episodes
        return is_plain and is_long and isinstance(self.venv, RunnersVecEnv) and self.venv.can_roll_out_whole()

    def _roll_out_whole(self, policy: Policy, obs: np.ndarray, deterministic: bool) -> Steps:
        """A faster `_step_by_step`, for the built-in tasks that allow it."""
        noise = self._draw_noise(policy, deterministic)
        first_action = policy.act(obs, noise[0])
        if not rollout.is_finite(first_action):  # the weights are broken
            self._refuse([obs], [], [], first_action)
        whole = WholeRollout(cast(RunnersVecEnv, self.venv), policy, obs)
        whole.run(noise)
        while self.whole_episodes and not whole.is_at_an_end:
            whole.run(self._draw_noise(policy, deterministic), stop_at_an_end=True)
        return whole.finish()

    def _step_by_step(
        self, policy: Policy, obs: np.ndarray, deterministic: bool, on_step: Callable[..., bool] | None
    ) -> tuple[Steps, bool]:
        """Also returns whether the env gives rewards."""
        venv, steps, space = self.venv, self.steps, self.venv.action_space
        may_be_nan, memory = is_box(space), policy.state
        observations = [obs]
        actions: list[np.ndarray] = []
        rewards: list[list[float]] = []
        endings: list[Ending] = []
        t, finished = 0, False
        while not finished:
            if t % steps == 0:
                noise = self._draw_noise(policy, deterministic)
            action = policy.act(obs, noise[t % steps])
            if may_be_nan and not math.isfinite(sum(action.ravel().tolist())):  # quicker than NumPy for so few
                self._refuse(observations, actions, rewards, action)
            actions.append(action.copy())  # an env may clip its action in place, or reuse its buffers
            obs, reward, dones, infos = venv.step(np.clip(action, space.low, space.high) if self.clips else action)
            observations.append(obs.copy())
            rewards.append(reward.tolist())
            ended = True in dones.tolist()
            if ended:
                endings += [(t, env, infos[env]) for env in np.flatnonzero(dones).tolist()]
                policy.forget(dones)
            if self.render:
                venv.render()
            t += 1
            if t >= steps:
                finished = ended or not self.whole_episodes
                if not finished:
                    rollout.check_not_endless(venv, t - (endings[-1][0] + 1 if endings else 0))
            if on_step is not None:
                finished |= not on_step(observations[-2], memory, actions[-1], obs, reward, dones, infos)
                if self._interrupted:
                    endings += self._cut_episodes(t - 1, obs=observations[-1], dones=dones)
                    obs = observations[-1] = np.array(venv.reset())
                    policy.state = None
                memory = policy.state
        taken = Steps(np.array(observations), np.array(actions), np.array(rewards), endings)
        return taken, not infos[0].get("no_reward")

    def restart(self) -> None:
        """The next batch starts new episodes."""
        self._obs, self._memory, self._returns[:], self._lengths[:] = None, None, 0, 0
        self._interrupted = False

    def go_on_from(self, other: Collector) -> None:
        """Takes over the running episodes of an earlier collector on the same envs."""
        self._obs, self._memory, self._interrupted = other._obs, other._memory, other._interrupted
        self._returns, self._lengths, self._steps_taken = other._returns, other._lengths, other._steps_taken

    def _cut_episodes(self, t: int, obs: np.ndarray, dones: np.ndarray) -> list[Ending]:
        """Endings like those of a time limit, for the episodes that were running when a callback used the envs."""
        notices.warn(
            "A callback has run episodes on the training env, which cuts the training episodes short each time. "
            "Give it a second env."
        )
        self._interrupted = False
        cut = {"TimeLimit.truncated": True, _CUT: True}
        infos = [{**cut, "terminal_observation": last} for last in obs]
        return [(t, env, infos[env]) for env in np.flatnonzero(~dones).tolist()]

    def _assemble(
        self,
        observations: np.ndarray,
        actions: np.ndarray,
        rewards: np.ndarray,
        endings: list[Ending],
    ) -> Batch:
        next_obs = observations[1:].copy()
        terminated, truncated = np.zeros(rewards.shape, bool), np.zeros(rewards.shape, bool)
        episodes, earlier_steps = [], self._lengths.copy()
        starts = [0] * self.venv.num_envs
        for t, env, info in endings:
            # Without the last observation nothing can be bootstrapped, so the end counts as terminal.
            timed_out = info.get("TimeLimit.truncated", False) and "terminal_observation" in info
            (truncated if timed_out else terminated)[t, env] = True
            next_obs[t, env] = info.get("terminal_observation", next_obs[t, env])
            if info.get("life_lost"):  # the game, whose score is logged, goes on
                continue
            summed = self._returns[env] + rewards[starts[env] : t + 1, env].sum()
            length = self._lengths[env] + t + 1 - starts[env]
            monitored = rollout.monitored(info)
            if _CUT not in info:
                episodes.append(Episode(float(monitored.get("r", summed)), int(monitored.get("l", length))))
            self._returns[env], self._lengths[env], starts[env] = 0, 0, t + 1
        for env, start in enumerate(starts):
            self._returns[env] += rewards[start:, env].sum()
            self._lengths[env] += len(rewards) - start
        batch = Batch(observations[:-1], actions, rewards, next_obs, terminated, truncated, episodes)
        batch.last_infos = [info for _, _, info in endings]
        batch.earlier_steps = earlier_steps
        self._check_finite(batch.obs, actions, rewards, next_obs)
        rollout.warn_if_endless(self.venv, int(self._lengths.max()))
        self._steps_taken += len(rewards)
        return batch

    def _refuse(self, observations: list, actions: list, rewards: list, action: np.ndarray) -> None:
        """Raises the error for an `action` that is not finite, or for whatever earlier in the batch led to it."""
        obs = np.array(observations)
        self._check_finite(obs, np.array([*actions, action]), np.array(rewards), obs[1:])

    def _check_finite(self, obs: np.ndarray, acts: np.ndarray, rewards: np.ndarray, next_obs: np.ndarray) -> None:
        """Names the earliest bad number, since the later ones follow from it. The arrays' first axis is time."""
        if all(np.isfinite(array).all() for array in (obs, acts, rewards, next_obs) if array.dtype.kind == "f"):
            return
        env = f"The env {env_id_of(self.venv) or ''}".rstrip()
        sources = {
            f"{env} gave an observation": obs,
            "The policy gave an action": acts,
            f"{env} gave a reward": rewards,
            f"{env} returned an observation": next_obs,
        }
        faults = [
            (np.argwhere(~np.isfinite(array))[0, 0], order, source)
            for order, (source, array) in enumerate(sources.items())
            if not np.isfinite(array).all()
        ]
        t, _, source = min(faults)
        raise TrainingError(f"{source} that is NaN or infinite, at step {self._steps_taken + t + 1}.")

    def state(self) -> dict[str, Any]:
        return {
            "rng": self.rng.bit_generator.state,
            "envs": None if self._obs is None or self._interrupted else snapshot_of(self.venv),
            "obs": self._obs,
            "memory": self._memory,
            "steps_taken": self._steps_taken,
            "returns": self._returns.copy(),
            "lengths": self._lengths.copy(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Envs that take no snapshots start new episodes."""
        self.rng.bit_generator.state = state["rng"]
        self._steps_taken = state["steps_taken"]
        self.restart()
        if state["envs"] is not None:
            self._memory = state["memory"]
            self.venv.restore(state["envs"])
            self._obs, self._returns[:], self._lengths[:] = state["obs"], state["returns"], state["lengths"]
