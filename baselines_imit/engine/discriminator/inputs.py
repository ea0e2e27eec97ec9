"""From steps to what a discriminator's network sees."""

from __future__ import annotations

from typing import Callable, Sequence

import numpy as np

from baselines_imit.common.layers import fc
from baselines_imit.common.models import Network, register
from baselines_imit.common.mpi_running_mean_std import RunningMeanStd
from baselines_imit.common.tf_util import intprod
from baselines_imit.demos.pairs import Pairs
from baselines_imit.engine.discriminator.settings import DiscriminatorSettings
from baselines_imit.runtime import spaces
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["Inputs", "is_convolutional", "quadratic"]


@register("quadratic")
def quadratic() -> Callable[[Tensor], Tensor]:
    """No layers, but the inputs and their squares: a reward from these is one bowl, with no narrow peak to miss."""
    return lambda x: tf.concat([x, tf.square(x)], 1)


def is_convolutional(network: Network) -> bool:
    return any(word in (network.name or "") for word in ("cnn", "conv"))


class Inputs:
    """A row holds the flattened `frames`, which are fields of Pairs, then the action and the done if they are used.

    Builds its running statistics in the current scope. Pixels for a convolutional network have none.
    """

    def __init__(
        self,
        ob_space: Space,
        ac_space: Space,
        settings: DiscriminatorSettings,
        network: Network,
        frames: Sequence[str],
        action: bool = False,
        done: bool = False,
    ) -> None:
        self.ac_space, self.settings, self.network = ac_space, settings, network
        self.frames, self.action, self.done, self._ob_shape = frames, action, done, ob_space.shape
        states, actions = len(frames) * intprod(ob_space.shape), action * spaces.Flat(ac_space).shape[0]
        self.size = states + actions + done
        self._pixels = states if is_convolutional(network) else 0
        end = states + actions * settings.classifier_standardize_actions
        self._scaled = slice(self._pixels, end if settings.classifier_standardize_states else self._pixels)
        width = self._scaled.stop - self._scaled.start
        self.rms = RunningMeanStd(shape=(width,)) if width else None

    def encode(self, pairs: Pairs) -> np.ndarray:
        """[N, size], raw."""
        count = len(pairs.obs)
        columns = [getattr(pairs, frame).reshape(count, -1) for frame in self.frames]
        if self.action:
            clips = self.settings.classifier_clip_actions and spaces.is_box(self.ac_space)
            acts = np.clip(pairs.acts, self.ac_space.low, self.ac_space.high) if clips else pairs.acts
            columns.append(spaces.flatten(self.ac_space, acts))
        columns += [pairs.dones[:, None]] if self.done else []
        return np.hstack([np.zeros((count, 0), np.float32), *[it.astype(np.float32, copy=False) for it in columns]])

    def update_statistics(self, *sides: Pairs) -> None:
        if self.rms is not None:
            self.rms.update(np.concatenate([self.encode(side)[:, self._scaled] for side in sides]))

    def standardize(self, rows: Tensor) -> Tensor:
        scaled = rows[:, self._scaled]
        scaled = scaled if self.rms is None else self.rms.standardize(scaled, self.settings.classifier_clip)
        pixels = [rows[:, : self._pixels] / 255] if self._pixels else []
        return tf.concat([*pixels, scaled, rows[:, self._scaled.stop :]], 1)

    def outputs(self, x: Tensor, count: int) -> Tensor:
        """[N, count], from standardised rows. Frames are stacked on channels for a convolutional network."""
        if self._pixels:
            frames = tf.split(255 * x[:, : self._pixels], len(self.frames), 1)
            latent = self.network.latent(tf.concat([tf.reshape(it, [-1, *self._ob_shape]) for it in frames], -1))
            if self.size > self._pixels:
                latent = tf.tanh(fc(tf.concat([latent, x[:, self._pixels :]], 1), "joined", 64))
        else:
            latent = self.network.latent(x)
        return fc(latent, "out", count, init_scale=self.settings.classifier_output_gain, init=self.network.init)
