"""Evaluates the policy on a second env during training. That env gets the training statistics, frozen."""

from __future__ import annotations

import collections
from typing import TYPE_CHECKING, Any

import numpy as np

from baselines_imit.callbacks import evaluate_policy
from baselines_imit.common.wrappers import flatten_dicts
from baselines_imit.demos import rollout
from baselines_imit.engine.collector import Collector, Episode
from baselines_imit.envs.raw import beneath_scaling
from baselines_imit.envs.sharing import are_shared
from baselines_imit.runtime.env_api import with_old_api
from baselines_imit.runtime.errors import UserError

if TYPE_CHECKING:
    from baselines_imit.engine.learner import Learner


class Validation:
    """With `eval_interval`, runs `num_eval` deterministic episodes now and then.

    Otherwise it takes a sampled batch from `eval_env` at every iteration, as ppo2 did, and averages 100 episodes.
    """

    def __init__(self, learner: Learner) -> None:
        self._learner, settings = learner, learner.settings
        self._env = settings.eval_env
        if self._env is None and settings.eval_interval:
            if settings.make_eval_env is None:
                raise UserError("eval_interval needs an env to score on. Give eval_env.")
            self._env = settings.make_eval_env()
        self._collector, self._scaling = None, None
        self._episodes: collections.deque[Episode] = collections.deque(maxlen=100)
        if self._env is not None:
            raw, self._scaling = beneath_scaling(self._env)
            if self._scaling is learner.agent.normalizer.given:
                self._scaling = None  # the training statistics must not be frozen
            if not settings.eval_interval and are_shared(raw, learner.agent.venv):
                raise UserError("eval_env is the training env, whose episodes it would cut. Make a second env.")
            if not settings.eval_interval:
                self._collector = Collector(raw, 1, learner.agent.streams.own("evaluation"))

    def columns(self, steps: int) -> dict[str, float]:
        """After an iteration in which each training env took `steps` steps."""
        learner, settings = self._learner, self._learner.settings
        if self._scaling is not None:
            self._scaling.set_statistics(learner.agent.normalizer.state())
            self._scaling.mark_as_fitted()
            self._scaling.training = False
        if self._collector is not None:
            self._collector.steps = steps
            self._episodes.extend(self._collector.collect(learner.agent.actor()).episodes)
            means = np.mean(self._episodes or [(np.nan, np.nan)], axis=0).tolist()
        elif not settings.eval_interval or learner.iteration % settings.eval_interval:
            return {}
        else:
            means = self.score()
        return dict(zip(["eval_eprewmean", "eval_eplenmean"], means))

    def score(self) -> list[float]:
        """The mean return and length of `num_eval` deterministic episodes. With no second env, on the training one."""
        learner, episodes = self._learner, self._learner.settings.num_eval
        env = next(it for it in (learner.settings.scoring_env, self._env, learner.agent.venv) if it is not None)
        if episodes == 0:
            return [np.nan, np.nan]
        if hasattr(env, "step_async"):
            return np.mean(evaluate_policy(learner, env, episodes, return_episode_rewards=True), 1).tolist()
        score = rollout.evaluate(learner.agent.actor(), flatten_dicts(with_old_api(env)), episodes)  # seeded
        return [score.return_mean, score.length_mean]

    def state(self) -> Any:
        return self._collector and {"collector": self._collector.state(), "episodes": list(self._episodes)}

    def restore(self, state: Any) -> None:
        if self._collector is not None and state is not None:
            self._collector.restore(state["collector"])
            self._episodes = collections.deque((Episode(*it) for it in state["episodes"]), maxlen=100)
