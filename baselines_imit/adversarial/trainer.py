"""Adversarial imitation: a policy learns from a discriminator's reward, which learns to tell it from the expert."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.adversarial.discriminator import COLUMNS, Discriminator
from baselines_imit.adversarial.expert_data import ExpertSampler, Pairs, thin
from baselines_imit.adversarial.settings import AdversarialSettings
from baselines_imit.core import mpi
from baselines_imit.core.settings import value_at
from baselines_imit.core.spaces import as_input
from baselines_imit.training.collector import Batch, flatten, unflatten
from baselines_imit.training.learner import Learner
from baselines_imit.training.on_policy import OnPolicyLearner


def _pairs(batch: Batch) -> Pairs:
    starts = batch.starts
    starts[0] = True
    return Pairs(flatten(batch.obs), flatten(batch.acts), np.cumsum(flatten(starts)))


class AdversarialTrainer(Learner):
    """Each iteration is `g_step` updates of the generator, then `d_step` steps of the discriminator.

    The generator is an on-policy learner. It is given the discriminator's rewards; the task's own are only
    counted, for the log.
    """

    settings: AdversarialSettings

    def __init__(self, generator: OnPolicyLearner, settings: AdversarialSettings) -> None:
        """`settings` must have been through `with_inputs`."""
        agent, steps = generator.agent, generator.steps_per_iteration
        super().__init__(agent, settings, steps and steps * settings.g_step)
        self.generator = generator
        ob_space, ac_space = agent.venv.observation_space, agent.venv.action_space
        with agent.building("discriminator"):
            self.discriminator = Discriminator(ob_space, ac_space, settings)
        pairs = thin(settings.demonstrations.trajectories, ac_space, settings.data_subsample_freq)
        pairs = pairs._replace(obs=as_input(ob_space, pairs.obs))
        self.expert = ExpertSampler(pairs, settings.expert_sampling, agent.streams.own("expert"))
        self._rng = agent.streams.own("discriminator minibatches")

    def run_iteration(self) -> dict[str, float]:
        for _ in range(self.settings.g_step):
            batch = self.gather(self.generator.collector)
            pairs = _pairs(batch)
            rewards = self.discriminator.reward(pairs)
            row = self.generator.update(batch, unflatten(rewards, self.agent.venv.num_envs), self.fraction_left)
        columns = self._train_discriminator(pairs)

        row.update(zip([*COLUMNS, "disc_reward"], mpi.world().mean([*columns, rewards.mean()]).tolist()))
        return {**row, "disc_loss": row["generator_loss"] + row["expert_loss"]}

    def columns(self, losses: dict[str, float], new_episodes: int) -> dict[str, float]:
        row = super().columns(losses, new_episodes)
        return {**row, "EpTrueRewMean": row["EpRewMean"]}

    def _train_discriminator(self, policy: Pairs) -> np.ndarray:
        """Returns the means of COLUMNS over the steps."""
        settings, size = self.settings, len(policy.obs)
        if settings.d_split:
            parts = [policy.take(rows) for rows in np.array_split(self._rng.permutation(size), settings.d_step)]
            steps = [(part, self.expert.draw(len(part.obs))) for part in parts]
            self.discriminator.update_statistics(policy, *[expert for _, expert in steps])
        else:
            whole = settings.expert_sampling == "trajectories"
            expert = self.expert.draw(self.generator.n_batch if whole else size)
            steps = [(policy, expert)] * settings.d_step
            self.discriminator.update_statistics(policy, expert)
        stepsize = value_at(settings.d_stepsize, self.fraction_left)
        return np.mean([self.discriminator.step(*sides, stepsize, self._rng) for sides in steps], axis=0)

    def state(self) -> dict[str, Any]:
        state, generator = super().state(), self.generator.state()
        shared = {**generator["shared"], **state["shared"], "discriminator": self.discriminator.state()}
        own = {**generator["own"], **state["own"], "expert": self.expert.state(), "rng": self._rng.bit_generator.state}
        return {"shared": shared, "own": own}

    def restore(self, state: dict[str, Any]) -> None:
        self.generator.restore(state)
        super().restore(state)
        self.discriminator.restore(state["shared"]["discriminator"])
        self.expert.restore(state["own"]["expert"])
        self._rng.bit_generator.state = state["own"]["rng"]
