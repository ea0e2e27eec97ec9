"""The discriminator's side of a round: where its pairs come from, and its steps."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from baselines_imit.adversarial.buffers import ReplayBuffer
from baselines_imit.adversarial.discriminator import COLUMNS, Discriminator
from baselines_imit.adversarial.expert_data import as_pairs
from baselines_imit.adversarial.settings import AdversarialSettings
from baselines_imit.demos.pairs import Pairs
from baselines_imit.engine import advice
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.settings import value_at


class Adversary:
    """`expert` is an ExpertSampler, or has its `draw`.

    `log_probs(obs, acts, clipped)` gives the current policy's, for raw observations. Only AIRL calls it.
    """

    def __init__(
        self,
        discriminator: Discriminator,
        expert: Any,
        settings: AdversarialSettings,
        log_probs: Callable[[np.ndarray, np.ndarray, bool], np.ndarray],
        rng: np.random.Generator,
    ) -> None:
        self.discriminator, self.expert, self.settings, self.rng = discriminator, expert, settings, rng
        self._log_probs, self._saturation = log_probs, advice.SaturationWatch()
        capacity = settings.gen_replay_buffer_capacity
        self.replay = None if capacity is None else ReplayBuffer(capacity, rng=rng)
        self.latest: Pairs | None = None

    def judged(self, pairs: Pairs) -> Pairs:
        """With log-probabilities, if the discriminator needs them: those of the actions as it sees them."""
        if not self.discriminator.needs_log_probs:
            return pairs
        clipped = self.discriminator.settings.classifier_clip_actions and spaces.is_box(self.discriminator.ac_space)
        return pairs._replace(log_probs=self._log_probs(pairs.obs, pairs.acts, bool(clipped)))

    def reward(self, pairs: Pairs) -> np.ndarray:
        return self.discriminator.reward(self.judged(pairs))

    def remember(self, pairs: Pairs) -> None:
        """Takes the policy's newest batch."""
        self.latest = pairs
        if self.replay is not None:
            self.replay.store(pairs)

    def draw_policy(self, size: int) -> Pairs:
        if self.latest is None:
            raise RuntimeError("The discriminator has no steps of the policy to train on. Call train_gen() first.")
        if self.replay is not None:
            return as_pairs(self.replay.sample(size))
        return self.latest.take(self.rng.integers(len(self.latest.obs), size=size))

    def train(self, fraction_left: float, nominal_batch: int, **others: float) -> dict[str, float]:
        """`d_step` steps. Returns the means of COLUMNS over them and over ranks, and those of `others` over ranks."""
        settings, size = self.settings, nominal_batch if self.latest is None else len(self.latest.obs)
        if settings.d_batch_size:
            parts = [self.draw_policy(settings.d_batch_size) for _ in range(settings.d_step)]
            policy = parts
        else:
            policy = [self.draw_policy(size) if self.latest is None or self.replay is not None else self.latest]
            parts = policy
            if settings.d_split:
                parts = [policy[0].take(rows) for rows in np.array_split(self.rng.permutation(size), settings.d_step)]
        whole = settings.expert_sampling == "trajectories" and not (settings.d_split or settings.d_batch_size)
        experts = [self.expert.draw(nominal_batch if whole else len(part.obs)) for part in parts]
        self.discriminator.update_statistics(*policy, *experts)

        steps = [(self.judged(part), self.judged(expert)) for part, expert in zip(parts, experts)]
        stepsize = self.stepsize(fraction_left)
        columns = [self.discriminator.step(*it, stepsize, self.rng) for it in steps * (settings.d_step // len(steps))]
        row = self.named(np.mean(columns, 0), **others)
        self._saturation.note(row["generator_acc"], row["expert_acc"])
        return row

    def stepsize(self, fraction_left: float) -> float:
        return value_at(self.settings.d_stepsize, fraction_left)

    @staticmethod
    def named(columns: np.ndarray, **others: float) -> dict[str, float]:
        """This rank's values of COLUMNS as a row of means over ranks."""
        row = dict(zip([*COLUMNS, *others], mpi.world().mean([*columns.tolist(), *others.values()]).tolist()))
        return {**row, "disc_loss": row["generator_loss"] + row["expert_loss"]}

    def state(self) -> dict[str, Any]:
        own: dict[str, Any] = {"expert": self.expert.state(), "rng": self.rng.bit_generator.state}
        own["replay"] = self.replay and self.replay.state()
        return {"shared": {"discriminator": self.discriminator.state()}, "own": own}

    def restore(self, state: dict[str, Any]) -> None:
        self.discriminator.restore(state["shared"]["discriminator"])
        self.expert.restore(state["own"]["expert"])
        self.rng.bit_generator.state = state["own"]["rng"]
        if self.replay is not None:
            self.replay.restore(state["own"]["replay"])
