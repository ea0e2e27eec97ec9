"""Calls a learner's callback, on all ranks alike."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, Callable, Iterator

import numpy as np

from baselines_imit.callbacks import BaseCallback, as_callback
from baselines_imit.engine.collector import Batch, Collector
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.policy import Policy
from baselines_imit.runtime.spaces import is_box

if TYPE_CHECKING:
    from baselines_imit.engine.learner import Learner


class Locals(dict):
    """A callback's `locals`. The names in `on_demand` are computed when they are looked up."""

    def __init__(self, on_demand: dict[str, Callable[[], Any]]) -> None:
        self.on_demand = on_demand

    def __missing__(self, name: str) -> Any:
        return self.on_demand[name]()

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self.on_demand

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


class Hooks:
    """A bare function is called between iterations, as in baselines, and its result is ignored."""

    def __init__(self, learner: Learner) -> None:
        self._learner, self.stopped = learner, False
        given = learner.settings.callback
        self._function = given if callable(given) and not isinstance(given, BaseCallback) else None
        self._callback = None if given is None or self._function else as_callback(given)
        self._locals = Locals(
            {
                "clipped_actions": self._clipped_actions,
                "values": lambda: self._judge()[0],
                "neglogpacs": lambda: self._judge()[1],
                "log_probs": lambda: -self._judge()[1],
                "update": lambda: learner.iteration + 1,
                "n_updates": lambda: learner.planned_iterations,
                # The names of stable-baselines' TRPO, for the first env.
                "observation": lambda: self._locals["obs"][0],
                "action": lambda: self._locals["actions"][0],
                "reward": lambda: self._locals["rewards"][0],
                "true_reward": lambda: self._locals["rewards"][0],
                "done": lambda: self._locals["dones"][0],
                "info": lambda: self._locals["infos"][0],
            }
        )

    def start(self) -> None:
        self.between_iterations()
        if self._callback is not None:
            self._callback.init_callback(self._learner.face)
            self._callback.on_training_start(self._locals, globals())

    def between_iterations(self) -> None:
        if self._function is None and self._callback is None:
            return
        learner = self._learner
        self._locals.update(
            {"self": learner.face},
            pi=learner,
            env=learner.agent.venv,
            total_timesteps=getattr(learner.face, "asked_timesteps", learner.settings.total_timesteps),
            iters_so_far=learner.iteration,
            timesteps_so_far=learner.num_timesteps,
            episodes_so_far=learner.num_episodes,
            rewbuffer=[episode.true_return for episode in learner.recent_episodes],
            lenbuffer=[episode.length for episode in learner.recent_episodes],
        )
        if self._function is not None:
            self._function(dict(self._locals), globals())

    def rollout(self, collector: Collector, policy: Policy | None = None) -> Batch:
        """Sets `stopped` if the callback said stop on any rank.

        Alone, a rank stops at once. Several finish the rollout first, so that they agree without a message each step.
        """
        learner, callback, world = self._learner, self._callback, mpi.world()
        policy = policy or learner.agent.actor()
        if callback is None:
            return collector.collect(policy)
        if collector.whole_episodes and world.size > 1:
            raise UserError("On several ranks, callbacks need batches of equal size. Give whole_episodes=False.")

        wrapper = learner.agent.normalizer.given

        def on_step(*values: Any) -> bool:
            learner.uncounted_steps += collector.venv.num_envs * world.size
            self._locals.update(zip(("obs", "states", "actions", "new_obs", "rewards", "dones", "infos"), values))
            # The collector steps the env beneath the VecNormalize, whose get_original_obs a callback may call.
            vars(wrapper).update(raw_obs=self._locals["new_obs"], raw_reward=self._locals["rewards"])
            self.stopped |= not callback.on_step()
            return not self.stopped or world.size > 1

        callback.on_rollout_start()
        batch = collector.collect(policy, on_step=on_step)
        self.stopped = bool(world.sum(int(self.stopped)))
        if not self.stopped:
            callback.on_rollout_end()
        return batch

    @contextlib.contextmanager
    def epoch(self) -> Iterator[Callable[..., None] | None]:
        """For a learner with no env, a pass is a rollout. Yields what to call with each minibatch's obs and actions."""
        callback = self._callback

        def on_step(obs: np.ndarray, actions: np.ndarray) -> None:
            assert callback is not None
            self._locals.update(obs=obs, actions=actions, states=None, dones=np.zeros(0, bool), infos=[])
            self.stopped = bool(mpi.world().sum(int(not callback.on_step())))

        if callback is not None:
            callback.on_rollout_start()
        yield None if callback is None else on_step
        if callback is not None:
            callback.on_rollout_end()

    def end(self) -> None:
        if self._callback is not None:
            self._callback.on_training_end()

    def _clipped_actions(self) -> np.ndarray:
        space, actions = self._learner.agent.venv.action_space, self._locals["actions"]
        return np.clip(actions, space.low, space.high) if is_box(space) else actions

    def _judge(self) -> list[np.ndarray]:
        obs, agent = self._locals["obs"], self._learner.agent
        return agent.judge(agent.inputs(obs), self._locals["actions"], self._locals["states"])
