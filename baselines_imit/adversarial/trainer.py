"""Adversarial imitation: a policy learns from a discriminator's reward, which learns to tell it from the expert."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable

from baselines_imit import registry
from baselines_imit.adversarial.adversary import Adversary
from baselines_imit.adversarial.discriminator import Discriminator
from baselines_imit.adversarial.expert_data import ExpertSampler
from baselines_imit.adversarial.reward_file import save_reward
from baselines_imit.adversarial.rewards import absorbing_value
from baselines_imit.adversarial.settings import AdversarialSettings
from baselines_imit.engine import advice
from baselines_imit.engine.collector import Batch, unflatten
from baselines_imit.engine.learner import Learner
from baselines_imit.engine.on_policy import OnPolicyLearner
from baselines_imit.runtime import mpi
from baselines_imit.runtime.env_api import env_id_of
from baselines_imit.runtime.gym import Env
from baselines_imit.storage.files import PathLike


class AdversarialLearner(Learner):
    """Each iteration is `g_step` updates of the generator, then `d_step` steps of the discriminator.

    The generator is an on-policy learner. It is given the discriminator's rewards; the task's own are only
    counted, for the log.
    """

    settings: AdversarialSettings
    discriminator_class: type[Discriminator] = Discriminator

    def __init__(self, generator: OnPolicyLearner, settings: AdversarialSettings) -> None:
        """`settings` must have been through `with_inputs`."""
        agent, steps = generator.agent, generator.steps_per_iteration
        super().__init__(agent, settings, steps and steps * settings.g_step)
        self.generator = generator
        ob_space, ac_space = agent.venv.observation_space, agent.venv.action_space
        with agent.building("discriminator"):
            self.discriminator = self.discriminator_class(ob_space, ac_space, settings)
        timeouts_end = not generator.settings.bootstrap_timeouts
        pairs = settings.expert_pairs(ob_space, ac_space, with_next=settings.looks_ahead, timeouts_end=timeouts_end)
        self.expert = ExpertSampler(pairs, settings.expert_sampling, agent.streams.own("expert"))
        rng = agent.streams.own("discriminator minibatches")
        self.adversary = Adversary(self.discriminator, self.expert, settings, agent.log_probs, rng)
        self._checked_sign = False

    @classmethod
    def on(cls, env: Env, settings: AdversarialSettings) -> AdversarialLearner:
        """With the generator that the settings name, which they have the settings of."""
        settings = settings.with_inputs(env)
        own = dataclasses.replace(settings, eval_env=None, eval_interval=0)
        return cls(registry.get_alg_module(settings.generator).make_learner(env, own), settings)

    def begin(self) -> None:
        settings, batch = self.settings, self.generator.n_batch
        batch = settings.d_batch_size or batch // (settings.d_step if settings.d_split else 1)
        name = "d_batch_size" if settings.d_batch_size else "the batch or give d_batch_size"
        advice.check_batch(name, batch * mpi.world().size, len(self.expert.pairs.obs))
        super().begin()

    def run_iteration(self) -> dict[str, float]:
        self.generator.planned_updates = self.planned_iterations and self.planned_iterations * self.settings.g_step
        for _ in range(self.settings.g_step):
            batch = self.gather(self.generator.collector)
            pairs = self.generator.pairs(batch)
            rewards = self.adversary.reward(pairs)
            learned = unflatten(rewards, self.agent.venv.num_envs)
            if self.settings.absorbing_states:
                learned = learned + batch.terminated * self._absorbing_value(batch)
            used = batch.task_rewards() if self.settings.debug_use_ground_truth else learned
            row = self.generator.improve(batch, used, self.fraction_left)
            self.adversary.remember(pairs)
        return {**row, **self.adversary.train(self.fraction_left, self.generator.n_batch, disc_reward=rewards.mean())}

    def _absorbing_value(self, batch: Batch) -> float:
        episodes, limit = (
            self.settings.demonstrations.trajectories,
            getattr(self.agent.venv.spec, "max_episode_steps", 0),
        )
        steps, ended = sum(map(len, episodes)), sum(it.terminal or len(it) < (limit or 0) for it in episodes)
        shares = (ended / steps, float(mpi.world().mean(batch.terminated.mean())), 1 / steps)
        return absorbing_value(*shares, self.settings.reward_form or "logit", min(self.generator.settings.gamma, 0.999))

    def count(self) -> int:
        new_episodes = super().count()
        if self.recent_episodes and not self._checked_sign and not self.settings.absorbing_states:
            self._checked_sign = True
            advice.check_reward_sign(self.settings.reward_form, self.settings.demonstrations, self.episode_means()[1])
        return new_episodes

    def columns(self, losses: dict[str, float], new_episodes: int) -> dict[str, float]:
        row = super().columns(losses, new_episodes)
        return {**row, "EpTrueRewMean": row["EpRewMean"]}

    def other_files(self) -> dict[str, Callable[[PathLike], Any]]:
        return {"reward": self.save_reward}

    def save_reward(self, path: PathLike) -> None:
        save_reward(path, self.discriminator, env_id_of(self.agent.venv))

    def state(self) -> dict[str, Any]:
        parts = (self.generator.state(), super().state(), self.adversary.state())
        return {side: {name: it for part in parts for name, it in part[side].items()} for side in ("shared", "own")}

    def restore(self, state: dict[str, Any]) -> None:
        self.generator.restore(state)
        super().restore(state)
        self.adversary.restore(state)


AdversarialTrainer = AdversarialLearner  # its other name in this module; the package's is the class in objects.py
