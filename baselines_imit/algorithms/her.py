"""Hindsight Experience Replay (Andrychowicz et al. 2017, arXiv:1707.01495) on DDPG, as baselines' her.

An observation holds the `desired_goal` g and the `achieved_goal`. When a step is drawn from the replay buffer, then
with probability replay_k / (replay_k + 1) its g becomes a goal that the same episode achieved later, and the env
computes its reward anew. Each gradient step lowers

    critic:  (Q(s, g, a) - y)^2,   y = clip(r + gamma * Q'(s', g, pi'(s', g)), -1 / (1 - gamma), 0)
    actor:   -Q(s, g, pi(s, g)) + action_l2 * mean pi(s, g)^2

No state is terminal, since whether a task is over depends on its goal.
"""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from baselines_imit.common.models import Network, mlp
from baselines_imit.demos import rollout
from baselines_imit.engine.budgets import RoundsDown, check_one_batch_fits
from baselines_imit.engine.collector import Batch, Collector
from baselines_imit.engine.gradient_steps import Objective
from baselines_imit.engine.learner import Metrics
from baselines_imit.engine.off_policy import Minibatch, OffPolicyLearner
from baselines_imit.engine.off_policy_agent import ActorCritic
from baselines_imit.engine.off_policy_settings import OffPolicyActorCriticSettings
from baselines_imit.engine.parts import Attribute
from baselines_imit.engine.presets import Preset, Situation
from baselines_imit.engine.replay import Columns
from baselines_imit.engine.settings import Schedule, setting, with_default
from baselines_imit.envs.raw import beneath_scaling
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.policy import Policy
from baselines_imit.runtime.tf import tf

__all__ = ["PRESETS", "Her", "HerSettings"]

S = TypeVar("S", bound="HerSettings")
Base = OffPolicyActorCriticSettings


@dataclass
class HerSettings(OffPolicyActorCriticSettings):
    heading: ClassVar[str] = "Hindsight experience replay"
    generates: ClassVar[bool] = False
    critics: ClassVar[int] = 1

    total_timesteps: int = setting(
        0, "Stop before this many env steps are passed, on each rank.", at_least=0, aliases=["num_timesteps"], main=True
    )
    network: Network = with_default(
        Base, "network", "mlp(num_layers=3, num_hidden=256, activation='relu', init='glorot')"
    )
    actor_lr: Schedule = setting(1e-3, "The actor's learning rate.", at_least=0, aliases=["pi_lr"], main=True)
    critic_lr: Schedule = setting(1e-3, "The critic's learning rate.", at_least=0, aliases=["Q_lr"], main=True)
    tau: float = setting(0.05, "The fraction of the way that the targets move after a cycle.", at_least=0, at_most=1)
    learning_starts: int = with_default(Base, "learning_starts", 0)
    gamma: float | None = setting(None, "The discount. None: 1 - 1 / the time limit.", at_least=0, at_most=1)  # type: ignore[assignment]
    train_freq: int = setting(0, "Steps of each env in a cycle. 0: the time limit.", at_least=0)
    gradient_steps: int = setting(40, "Gradient steps in a cycle.", at_least=1, aliases=["n_batches"], main=True)
    n_cycles: int = setting(50, "Cycles in an iteration.", at_least=1)
    timesteps_per_batch: int = setting(0, "Or the env steps of a rank in an iteration.", at_least=0)

    replay_strategy: str = setting("future", "'none' keeps every goal, which is DDPG.", choices=("future", "none"))
    replay_k: float = setting(4.0, "Steps drawn with a new goal, for each one with its own.", at_least=0, main=True)
    action_l2: float = setting(1.0, "The weight of the squared actions in the actor's loss.", at_least=0)
    clip_return: bool = setting(True, "Clip y from below at -1 / (1 - gamma).")
    clip_pos_returns: bool = setting(True, "Clip y from above at 0.")
    noise_eps: float = setting(0.2, "The std of the noise on actions, in half their range.", at_least=0)
    random_eps: float = setting(0.3, "The probability of a uniform action.", at_least=0, at_most=1)
    norm_eps: float = setting(0.01, "The least std by which an observation's entry is divided.", above=0)
    norm_clip: float = setting(5.0, "Normalised observations are clipped to this.", above=0)
    n_test_rollouts: int = setting(10, "Episodes with no noise after each iteration, for each env.", at_least=0)

    def without_effect(self, action_space: Space) -> dict[str, str]:
        reasons = {**super().without_effect(action_space), "bootstrap_timeouts": "no state is terminal"}
        reasons["normalize_observations"] = "this learner always normalises them"
        if self.replay_strategy == "none":
            reasons["replay_k"] = "replay_strategy is none"
        return reasons

    @property
    def relabelled_share(self) -> float:
        return self.replay_k / (self.replay_k + 1) if self.replay_strategy == "future" else 0.0

    def budget_spent(self, iterations: int, steps: int, num_env: int) -> int:
        return iterations * self.batch_size(num_env)

    def with_inputs(self: S, env: Env) -> S:
        """Also settles the settings that follow from the time limit."""
        goal_entries(env.observation_space)
        if self.reward_fn is not None:
            raise UserError("her asks the env for the reward of each goal, so it cannot learn from a saved one.")
        limit = getattr(getattr(env, "spec", None), "max_episode_steps", None)
        if limit is None and (self.gamma is None or not self.train_freq):
            raise UserError("The env has no known time limit. Give it one, or give gamma and train_freq.")
        settings, num_env = super().with_inputs(env), getattr(env, "num_envs", 1)
        cycle = self.train_freq or int(limit or 0)
        batch = self.timesteps_per_batch or self.n_cycles * cycle * num_env
        check_one_batch_fits(self.total_timesteps, batch, "n_cycles x the time limit x num_env", "n_cycles")
        gamma = 1 - 1 / int(limit or 0) if self.gamma is None else self.gamma
        return dataclasses.replace(settings, gamma=gamma, train_freq=cycle, timesteps_per_batch=batch)


def goal_entries(ob_space: Space) -> tuple[slice, slice]:
    """Where the achieved goal and the desired one lie in a flattened observation."""
    places, start = {}, 0
    for key, part in spaces.parts(getattr(ob_space, "source", ob_space)) or []:
        size = spaces.as_vector(part).shape[0]
        places[key], start = slice(start, start + size), start + size
    if not {"achieved_goal", "desired_goal"} <= set(places):
        raise UserError(
            f"her needs Dict observations with achieved_goal and desired_goal, not {spaces.summary(ob_space)}. "
            "Use a goal task such as FetchReach-v4, or use ddpg."
        )
    return places["achieved_goal"], places["desired_goal"]


class GoalAgent(ActorCritic):
    """It always normalises observations, by statistics in which goals are mixed as in a minibatch."""

    def __init__(self, env: Env, settings: HerSettings) -> None:
        super().__init__(env, dataclasses.replace(settings, normalize_observations=False))
        self.achieved, self.desired = goal_entries(self.venv.observation_space)
        if settings.start_model is None:
            wrapper = self.normalizer.wrapper
            wrapper.norm_obs, wrapper.clipob = True, settings.norm_clip

    def update_statistics(self, obs: np.ndarray) -> None:
        obs, totals = obs.copy(), np.floor(np.arange(len(obs) + 1) * self.settings.relabelled_share)
        chosen = np.diff(totals) > 0  # evenly spread
        obs[chosen, self.desired] = obs[chosen, self.achieved]
        super().update_statistics(obs)
        statistics = self.normalizer.wrapper.ob_rms
        if statistics is not None:
            statistics.var = np.maximum(statistics.var, self.settings.norm_eps**2)


class Exploring(Policy):
    """Gaussian noise on the `actor`'s actions, and now and then a uniform action."""

    def __init__(self, actor: Policy, settings: HerSettings) -> None:
        super().__init__(actor.observation_space, actor.action_space, [], actor.network)
        self.actor, self.settings = actor, settings

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """[*shape, 2, A]: the Gaussian noise, and the uniform action or NaN."""
        space, size = self.action_space, (*shape, *self.action_space.shape)
        gaussian = self.settings.noise_eps * (space.high - space.low) / 2 * rng.standard_normal(size)
        is_uniform = rng.random((*shape, 1)) < self.settings.random_eps
        return np.stack([gaussian, np.where(is_uniform, rng.uniform(space.low, space.high, size), np.nan)], -2)

    def act(self, obs: np.ndarray, noise: Any = None) -> np.ndarray:
        gaussian, uniform = noise.swapaxes(0, 1)
        noisy = np.clip(self.actor.act(obs) + gaussian, self.action_space.low, self.action_space.high)
        return np.where(np.isnan(uniform), noisy, uniform).astype(np.float32)


class Her(OffPolicyLearner, RoundsDown):
    """An iteration is what baselines calls an epoch."""

    Settings: ClassVar[Any] = HerSettings
    agent_class: ClassVar[Any] = GoalAgent

    def __init__(self, env: Env, settings: HerSettings) -> None:
        super().__init__(env, settings)
        self.episodes_ended = np.zeros(self.agent.venv.num_envs, int)  # which numbers each env's running episode
        self.own_parts.add(episodes_ended=Attribute(self, "episodes_ended"))
        if not self.agent.venv.apply(lambda it: hasattr(it.unwrapped, "compute_reward"), 0)[0]:
            raise UserError("her needs the env's method compute_reward(achieved_goal, desired_goal, info). Add it.")

    def objectives(self, batch: Minibatch) -> list[Objective]:
        agent, settings = self.agent, self.settings
        lowest = -1 / (1 - settings.gamma) if settings.clip_return and settings.gamma < 1 else -math.inf
        highest = 0.0 if settings.clip_pos_returns else math.inf

        (next_q,) = agent.q(batch.next_state, agent.act(batch.next_state, target=True), target=True)
        y = tf.stop_gradient(tf.clip_by_value(batch.rewards + settings.gamma * next_q, lowest, highest))
        (q,) = agent.q(batch.state, agent.encode(batch.acts))
        critic_loss = tf.reduce_mean(tf.square(q - y))

        action = agent.act(batch.state)
        (q_of_action,) = agent.q(batch.state, action)
        actor_loss = -tf.reduce_mean(q_of_action) + settings.action_l2 * tf.reduce_mean(tf.square(action))

        cycle = settings.gradient_steps
        critic = self.objective(
            "critic_loss", critic_loss, "q/", settings.critic_lr, target_every=cycle, metrics={"q_mean": q}
        )
        actor = self.objective("actor_loss", actor_loss, "pi/", settings.actor_lr, target_every=cycle)
        return [critic, actor]

    def exploring(self, actor: Policy) -> Policy:
        return Exploring(actor, self.settings)

    # Hindsight.

    def store(self, batch: Batch) -> None:
        episode = self.episodes_ended + batch.starts.cumsum(0)
        self.episodes_ended = self.episodes_ended + batch.dones.sum(0)
        columns = {"obs": batch.obs, "acts": batch.acts, "next_obs": batch.next_obs, "episode": episode}
        self.replay.add({name: np.concatenate(column) for name, column in columns.items()})

    def steps_ahead(self, rows: np.ndarray) -> np.ndarray:
        """For each row of the buffer, how many later steps of its episode are stored. It bisects."""
        replay, envs = self.replay, self.agent.venv.num_envs
        episode = replay.columns["episode"]
        low, high = np.zeros_like(rows), (replay.added - 1 - rows) % replay.capacity // envs
        while np.any(low < high):
            middle = (low + high + 1) // 2
            is_same = episode[(rows + middle * envs) % replay.capacity] == episode[rows]
            low, high = np.where(is_same, middle, low), np.where(is_same, high, middle - 1)
        return low

    def draw(self, batches: int) -> Columns:
        drawn, agent = super().draw(batches), self.agent
        chosen = self.rng.random(len(drawn["rows"])) < self.settings.relabelled_share
        rows = drawn["rows"][chosen]
        later = (rows + self.rng.integers(self.steps_ahead(rows) + 1) * agent.venv.num_envs) % self.replay.capacity
        goals = self.replay.columns["next_obs"][later, agent.achieved]
        drawn["obs"][chosen, agent.desired] = drawn["next_obs"][chosen, agent.desired] = goals
        return {**drawn, **dict.fromkeys(["terminated", "truncated", "absorbing"], np.zeros(len(chosen), bool))}

    def rewards(self, drawn: Columns) -> np.ndarray:
        agent = self.agent
        achieved, desired = drawn["next_obs"][:, agent.achieved], drawn["next_obs"][:, agent.desired]
        rewards = np.asarray(agent.venv.apply(lambda it: it.unwrapped.compute_reward(achieved, desired, {}), 0)[0])
        if rewards.shape != (len(achieved),):
            raise UserError(
                f"For {len(achieved)} goals the env's compute_reward gave the shape {rewards.shape}. It must take "
                "batches [N, goal], and return N rewards."
            )
        if self.settings.clip_pos_returns and rewards.max() > 0:
            raise UserError(
                "The env gives positive rewards, but values are clipped at 0. Give --clip_pos_returns=False."
            )
        return rewards

    # baselines' metrics.

    def run_iteration(self) -> Metrics:
        batches, metrics = self.run_cycles(self.fraction_left)
        return {**metrics, "train/success_rate": _success_rate(batches), **self._test()}

    def _test(self) -> Metrics:
        """On a command's second env, else on `eval_env`, else on the training env, whose episodes then start anew."""
        settings, actor = self.settings, self.agent.actor()
        episodes = settings.n_test_rollouts * self.agent.venv.num_envs * mpi.world().size
        if not episodes:
            return {}
        if settings.scoring_env is not None:
            seed = 1_000_000 + self.iteration * episodes  # apart from the last evaluation's
            rate = rollout.evaluate(actor, settings.scoring_env, episodes, seed).success_rate
        else:
            venv = self.agent.venv if settings.eval_env is None else beneath_scaling(settings.eval_env)[0]
            collector = Collector(venv, settings.n_test_rollouts * settings.train_freq, np.random.default_rng(0))
            rate = _success_rate([collector.collect(actor, deterministic=True)])
        return {
            "test/success_rate": math.nan if rate is None else rate,
            "test/episode": (self.iteration + 1) * episodes,
        }

    def columns(self, losses: Metrics, new_episodes: int) -> Metrics:
        row = {**super().columns(losses, new_episodes), "epoch": self.iteration - 1, "train/episode": self.num_episodes}
        agent, scaling = self.agent, self.agent.normalizer.wrapper.ob_scaling()
        if scaling is not None:
            others = np.delete(np.arange(len(scaling.mean)), np.r_[agent.achieved, agent.desired])
            for name, entries in {
                "stats_o": others if len(others) else agent.achieved,
                "stats_g": agent.desired,
            }.items():
                row.update({f"{name}/mean": scaling.mean[entries].mean(), f"{name}/std": scaling.std[entries].mean()})
        return row


def _success_rate(batches: list[Batch]) -> float:
    """Over the episodes of all ranks whose last info has `is_success`; NaN if there are none."""
    own = [bool(info["is_success"]) for batch in batches for info in batch.last_infos if "is_success" in info]
    successes, episodes = mpi.world().sum([sum(own), len(own)])
    return float(successes / episodes) if episodes else math.nan


# Presets. The first is the default.


def baselines(situation: Situation) -> dict[str, Any]:
    """openai/baselines' settings, which are those of Plappert et al. 2018 (arXiv:1802.09464)."""
    cycles = {"n_cycles": 10} if situation.task == "FetchReach" else {}
    return {"total_timesteps": 1_000_000, "save_interval": 5, "normalize_env_ret": False, **cycles}


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's: for FetchReach, small networks and minibatches. For other tasks, baselines' settings."""
    if situation.task != "FetchReach":
        return baselines(situation)
    small = {"network": mlp(num_hidden=64, activation="relu", init="glorot"), "minibatch_size": 128}
    return {**baselines(situation), **small, "total_timesteps": 20_000, "n_cycles": 40}


PRESETS: dict[str, Preset] = {"tuned": tuned, "baselines": baselines}
Her.presets = PRESETS
