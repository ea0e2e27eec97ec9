"""baselines' buffer of whole episodes. `--alg=her` uses engine/replay.py."""

from __future__ import annotations

from typing import Any, Callable, Mapping, Sequence

import numpy as np

from baselines_imit.runtime.errors import UserError

__all__ = ["ReplayBuffer", "with_next_steps"]


def with_next_steps(episodes: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Adds `o_2` and `ag_2`: the observation and the achieved goal after each step."""
    return {**episodes, "o_2": episodes["o"][:, 1:], "ag_2": episodes["ag"][:, 1:]}


class ReplayBuffer:
    """`buffer_shapes` has each key's [steps, size]. Once it is full, a new episode replaces a random one."""

    def __init__(
        self,
        buffer_shapes: Mapping[str, Sequence[int]],
        size_in_transitions: int,
        T: int,
        sample_transitions: Callable[..., Any],
    ) -> None:
        self.buffer_shapes, self.T, self.sample_transitions = buffer_shapes, T, sample_transitions
        self.size = int(size_in_transitions) // T
        self.buffers = {key: np.zeros((self.size, *shape)) for key, shape in buffer_shapes.items()}
        self.current_size = self.n_transitions_stored = 0

    @property
    def full(self) -> bool:
        return self.current_size == self.size

    def store_episode(self, episode_batch: Mapping[str, np.ndarray]) -> None:
        """Each array is [episodes, steps, size]."""
        for key, shape in self.buffer_shapes.items():
            if np.shape(episode_batch[key])[1] != shape[0]:
                raise UserError(
                    f"An episode has {np.shape(episode_batch[key])[1]} rows of '{key}', not {shape[0]}."
                    " All must have one length. For episodes that end early, use --alg=her."
                )
        count = len(episode_batch["u"])
        places = self._get_storage_idx(count)
        for key, buffer in self.buffers.items():
            buffer[places] = episode_batch[key]
        self.n_transitions_stored += count * self.T

    def _get_storage_idx(self, inc: int = 1) -> np.ndarray:
        if inc > self.size:
            raise UserError(f"{inc} episodes do not fit in a buffer of {self.size}. Raise buffer_size.")
        free = np.arange(self.current_size, min(self.current_size + inc, self.size))
        replaced = np.random.randint(self.current_size, size=inc - len(free)) if len(free) < inc else free[:0]
        self.current_size += len(free)
        return np.concatenate([free, replaced])

    def sample(self, batch_size: int) -> dict[str, np.ndarray]:
        if not self.current_size:
            raise UserError("The replay buffer is empty. Store an episode before training.")
        stored = {key: buffer[: self.current_size] for key, buffer in self.buffers.items()}
        return self.sample_transitions(with_next_steps(stored), batch_size)

    def get_current_episode_size(self) -> int:
        return self.current_size

    def get_current_size(self) -> int:
        return self.current_size * self.T

    def get_transitions_stored(self) -> int:
        return self.n_transitions_stored

    def clear_buffer(self) -> None:
        self.current_size = 0
