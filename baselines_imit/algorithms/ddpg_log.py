"""The columns that baselines' DDPG logs after each epoch."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from baselines_imit.engine.collector import Batch, flatten
from baselines_imit.engine.learner import Metrics
from baselines_imit.runtime import mpi

__all__ = ["DdpgLog"]


class DdpgLog:
    """As in baselines, the rollout/ columns cover the whole run, and actions are scaled to [-1, 1]."""

    def __init__(self, learner: Any) -> None:
        self._learner = learner
        # For each quantity: its count, its sum, and the sum of its squares.
        self._moments = {name: np.zeros(3) for name in ("return", "episode_steps", "actions", "Q")}
        self._reference: dict[str, np.ndarray] | None = None  # one minibatch, kept for the whole run
        self._rng = learner.agent.streams.own("log")

    def note(self, batch: Batch) -> None:
        agent, obs = self._learner.agent, flatten(batch.obs)
        seen = {
            "return": [episode.true_return for episode in batch.episodes],
            "episode_steps": [episode.length for episode in batch.episodes],
            "actions": self._scaled(batch.acts),
            "Q": agent.judge(agent.inputs(obs), agent.actor().act(obs))[0],
        }
        for name, values in seen.items():
            array = np.asarray(values, np.float64)
            self._moments[name] += [array.size, array.sum(), np.square(array).sum()]

    def over_ranks(self) -> Metrics:
        """The columns that all ranks must compute together."""
        world, row = mpi.world(), {}
        for name, (count, total, squares) in zip(self._moments, world.sum(list(self._moments.values())).tolist()):
            mean = total / count if count else math.nan
            row[name] = mean, math.sqrt(max(squares / count - mean**2, 0)) if count else math.nan
        own = self._of_the_networks()
        return {
            "rollout/return": row["return"][0],
            "rollout/return_std": row["return"][1],
            "rollout/episode_steps": row["episode_steps"][0],
            "rollout/actions_mean": row["actions"][0],
            "rollout/actions_std": row["actions"][1],
            "rollout/Q_mean": row["Q"][0],
            **dict(zip(own, world.mean(list(own.values())).tolist())),
        }

    def _of_the_networks(self) -> Metrics:
        learner, agent = self._learner, self._learner.agent
        if self._reference is None:
            drawn = learner.replay.sample(1, learner.settings.minibatch_size, self._rng)
            self._reference = {"obs": drawn["obs"], "acts": drawn["acts"]}
        obs, actor = self._reference["obs"], agent.actor()
        arrays = {
            "reference_Q": agent.judge(agent.inputs(obs), self._reference["acts"])[0],
            "reference_actor_Q": agent.judge(agent.inputs(obs), actor.act(obs))[0],
            "reference_action": self._scaled(actor.act(obs)),
        }
        row = {}
        if learner.param_noise is not None:
            arrays["reference_perturbed_action"] = self._scaled(learner.param_noise.applied_to(actor).act(obs))
            row["param_noise_stddev"] = learner.param_noise.stddev
        for name, array in arrays.items():
            row.update({f"{name}_mean": float(array.mean()), f"{name}_std": float(array.std())})
        ob_rms = agent.statistics()[0]
        if ob_rms is not None:
            row.update(obs_rms_mean=float(ob_rms.mean.mean()), obs_rms_std=float(np.sqrt(ob_rms.var).mean()))
        if agent.ret_rms is not None:
            row.update(zip(["ret_rms_mean", "ret_rms_std"], map(float, agent.ret_rms.read())))
        return row

    def totals(self) -> Metrics:
        """The columns that follow from the learner's counters."""
        learner = self._learner
        returns = [episode.true_return for episode in learner.recent_episodes] or [math.nan]
        steps = learner.num_timesteps // (mpi.world().size * learner.agent.venv.num_envs)
        return {
            "rollout/return_history": float(np.mean(returns)),
            "rollout/return_history_std": float(np.std(returns)),
            "rollout/episodes": learner.num_episodes,
            "total/episodes": learner.num_episodes,
            "total/epochs": learner.iteration,
            "total/steps": steps,
            "total/duration": learner.seconds,
            "total/steps_per_second": steps / learner.seconds,
        }

    def _scaled(self, actions: np.ndarray) -> np.ndarray:
        space = self._learner.agent.venv.action_space
        return 2 * (actions - space.low) / (space.high - space.low) - 1

    def state(self) -> dict[str, Any]:
        moments = {name: values.copy() for name, values in self._moments.items()}
        return {"moments": moments, "reference": self._reference}

    def restore(self, state: dict[str, Any]) -> None:
        self._moments = {name: state["moments"][name].copy() for name in self._moments}
        self._reference = state["reference"]
