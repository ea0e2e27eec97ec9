"""Warnings of what leaves a run going but not learning what the user thinks. Each is one line, and stops nothing."""

from __future__ import annotations

from typing import Any, Collection, Mapping

import numpy as np

from baselines_imit import logger
from baselines_imit.demos.trajectory import Demonstrations
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.gym import Space

SATURATED_ACCURACY = 0.995
SATURATED_ROUNDS = 30
RARE = 0.05  # an entry that changes in a smaller fraction of steps, such as a knee's contact force, may not be seen to


def warn(text: str) -> None:
    if mpi.world().rank == 0:
        logger.warn(f"Warning: {text}")


def check_effects(chosen: Collection[str], without_effect: Mapping[str, str]) -> None:
    """`without_effect` gives the reason for each setting that nothing reads."""
    for reason in dict.fromkeys(without_effect[name] for name in chosen if name in without_effect):
        names = [name for name in chosen if without_effect.get(name) == reason]
        warn(f"{' and '.join(names)} {'has' if len(names) == 1 else 'have'} no effect: {reason}.")


def warn_of_empty_budget(budget: int, steps_per_iteration: int | None) -> None:
    warn(
        f"nothing is trained, since the budget of {budget:,} steps is less than one batch "
        f"({steps_per_iteration or 0:,} steps over all ranks). Raise total_timesteps, or shrink the batch."
    )


def check_warmup(warmup_updates: int, planned_updates: int | None) -> None:
    if planned_updates is not None and 0 < planned_updates <= warmup_updates:
        warn(
            f"all {planned_updates} updates are within pretrain_warmup={warmup_updates}, so the policy will stay as it "
            "was pre-trained. Train longer, or lower pretrain_warmup."
        )


def check_batch(name: str, batch: int, pairs: int) -> None:
    if batch > pairs:
        warn(
            f"a batch of {batch:,} is larger than the {pairs:,} expert samples, so every step sees them all and may "
            f"learn them by heart. Lower {name}, subsample less, or record more episodes."
        )


class SaturationWatch:
    def __init__(self) -> None:
        self._rounds, self._warned = 0, False

    def note(self, policy_accuracy: float, expert_accuracy: float) -> None:
        self._rounds = self._rounds + 1 if min(policy_accuracy, expert_accuracy) >= SATURATED_ACCURACY else 0
        if self._rounds >= SATURATED_ROUNDS and not self._warned:
            self._warned = True
            warn(
                f"the discriminator has been right on nearly every sample for {SATURATED_ROUNDS} rounds, so its reward "
                "may carry no signal. Raise gradient_penalty, lower d_stepsize or d_step, or add --pretrained."
            )


class SurvivalWatch:
    """A reward of one sign favours long episodes, or short ones, whatever the expert does (Kostrikov et al. 2019).

    `sign` is 1 if the learned reward is never negative, -1 if it is never positive, and otherwise 0.
    """

    def __init__(self, sign: int, demonstrations: Demonstrations) -> None:
        self._sign = sign
        self._expert_length = float(np.mean([len(it) for it in demonstrations.trajectories]))
        self._first: list[float] | None = None  # the mean return and length of the policy's first episodes
        self._warned = False

    def note(self, mean_return: float, mean_length: float) -> None:
        """Warns once if the policy's episodes are on the side of the expert's to which the reward pushes them."""
        self._first = self._first or [mean_return, mean_length]
        lengths = f"the expert's episodes last {self._expert_length:.0f} steps and the policy's {mean_length:.0f}"
        remedy = "Give --absorbing_states, or"
        if not self._warned and self._sign > 0 and self._expert_length < 0.8 * mean_length:
            self._warned = True
            warn(f"{lengths}, but a positive reward is a bonus for lasting longer. {remedy} --reward_form=negative.")
        if not self._warned and self._sign < 0 and 0.8 * self._expert_length > mean_length:
            self._warned = True
            warn(f"{lengths}, but a negative reward is a bonus for ending sooner. {remedy} --reward_form=positive.")

    def conclude(self, mean_return: float, mean_length: float) -> None:
        """Warns if nine tenths of the gain in return come from a change of length that the reward's sign favours."""
        if self._first is None or self._warned:
            return
        first_return, first_length = self._first
        gain = mean_return - first_return
        gain_from_length = (mean_length - first_length) * first_return / first_length
        is_favoured = self._sign * np.log(mean_length / first_length) > np.log(1.25)
        if is_favoured and gain > 0 and gain_from_length > 0.9 * gain:
            cause = "a survival bonus: any positive" if self._sign > 0 else "a survival penalty: any negative"
            warn(
                f"the return rose only because episodes went from {first_length:.0f} to {mean_length:.0f} steps. That "
                f"may be {cause} reward teaches it, with no imitation. Compare with --absorbing_states, or with the "
                "control --reward_form=constant."
            )

    def state(self) -> Any:
        return self._first

    def restore(self, state: Any) -> None:
        self._first = state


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
    steps = sum(len(it.obs) for it in demonstrations.trajectories)
    nonzero = np.sum([np.count_nonzero(it.obs, 0) for it in demonstrations.trajectories], 0)
    often_in_demonstrations = nonzero.ravel() > RARE * steps
    often_in_env = (seen.reshape(len(seen), -1) != low).mean(0) > RARE
    physics = (
        "They may come from another MuJoCo version: check Ant's and Humanoid's contact_forces, or record new ones."
    )
    problems = [
        (
            (env_low == 0) & (env_high == 0) & (low < high) & often_in_demonstrations,
            "are always 0 in the env but vary in",
            physics,
        ),
        (
            (low == high) & (env_low < env_high) & often_in_env & (len(demonstrations) > 1),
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


def check_starts(demonstrations: Demonstrations, first: np.ndarray, second: np.ndarray) -> None:
    """`first` and `second` are the observations at which the first two episodes of an evaluation start."""

    def is_same(one: np.ndarray, other: np.ndarray) -> bool:
        return one.size == other.size and np.allclose(one.ravel(), other.ravel(), rtol=1e-6, atol=0)

    demonstrated = (it.obs[0] for it in demonstrations.trajectories)
    if all(map(is_same, (first, second), demonstrated)) and not is_same(first, second):
        warn(
            "the evaluation's first episodes start where the demonstrations do, which can flatter the score. "
            "Give `evaluate` or `record` another --seed, such as 1000."
        )
