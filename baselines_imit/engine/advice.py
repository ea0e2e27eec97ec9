"""Warnings of the mistakes that leave imitation running but not learning. Each is one line, and stops nothing."""

from __future__ import annotations

import numpy as np

from baselines_imit import logger
from baselines_imit.demos.trajectory import Demonstrations
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.gym import Space

SATURATED_ACCURACY = 0.995
SATURATED_ROUNDS = 30


def warn(text: str) -> None:
    if mpi.world().rank == 0:
        logger.warn(f"Warning: {text}")


def check_batch(name: str, batch: int, pairs: int) -> None:
    if batch > pairs:
        warn(
            f"a batch of {batch:,} is larger than the {pairs:,} expert pairs, so every step sees them all and may "
            f"learn them by heart. Lower {name}, thin less, or record more episodes."
        )


class SaturationWatch:
    def __init__(self) -> None:
        self._rounds, self._warned = 0, False

    def note(self, policy_accuracy: float, expert_accuracy: float) -> None:
        self._rounds = self._rounds + 1 if min(policy_accuracy, expert_accuracy) >= SATURATED_ACCURACY else 0
        if self._rounds >= SATURATED_ROUNDS and not self._warned:
            self._warned = True
            warn(
                f"the discriminator has been right on nearly every pair for {SATURATED_ROUNDS} rounds, so its reward "
                "may carry no signal. Raise gradient_penalty, lower d_stepsize or d_step, or add --pretrained."
            )


def check_reward_sign(form: str | None, demonstrations: Demonstrations, policy_length: float) -> None:
    """A reward of one sign pays for long or for short episodes, whatever the expert does."""
    expert_length = float(np.mean([len(it) for it in demonstrations.trajectories]))
    lengths = f"the expert's episodes last {expert_length:.0f} steps and the policy's {policy_length:.0f}"
    if form == "positive" and expert_length < 0.8 * policy_length:
        warn(f"{lengths}, but the reward -log(1 - D) pays for lasting longer. Give --reward_form=negative.")
    if form == "negative" and 0.8 * expert_length > policy_length:
        warn(f"{lengths}, but the reward log D pays for ending sooner. Give --reward_form=positive.")


def check_observations(demonstrations: Demonstrations, ob_space: Space, seen: np.ndarray) -> None:
    """Compares the demonstrations with `seen` [N, ...], the env's observations from the start of some episodes."""
    if not spaces.is_box(getattr(ob_space, "source", ob_space)) or spaces.is_image(ob_space):
        return
    low = np.min([it.obs.min(0) for it in demonstrations.trajectories], 0).ravel().astype(np.float64)
    high = np.max([it.obs.max(0) for it in demonstrations.trajectories], 0).ravel().astype(np.float64)
    env_low, env_high = seen.min(0).ravel().astype(np.float64), seen.max(0).ravel().astype(np.float64)
    widths = np.maximum(high - low, env_high - env_low)
    beyond = np.maximum(ob_space.low.ravel() - low, high - ob_space.high.ravel()) > 0.01 * widths + 1e-6
    apart = np.maximum(low - env_high, env_low - high) > 0.5 * widths + 1e-6
    physics = (
        "They may come from another MuJoCo version: check Ant's and Humanoid's contact_forces, or record new ones."
    )
    problems = [
        ((env_low == 0) & (env_high == 0) & (low < high), "are always 0 in the env but vary in", physics),
        (
            (low == high) & (env_low < env_high) & (len(demonstrations) > 1),
            "vary in the env but are constant in",
            physics,
        ),
        (beyond | apart, "have another range in the env than in", "Give raw observations of this version of the task."),
    ]
    for entries, problem, remedy in problems:
        if entries.any():
            listed = ", ".join(map(str, np.flatnonzero(entries)[:5])) + (", ..." if entries.sum() > 5 else "")
            warn(f"{entries.sum()} observation entries ({listed}) {problem} the demonstrations. {remedy}")
            return
