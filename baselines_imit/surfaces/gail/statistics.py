"""Scalars for TensorBoard, under the tags that baselines' GAIL gave them."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from baselines_imit.runtime.tf import tf

__all__ = ["stats"]


class stats:
    """As in baselines, the histograms are scalars too."""

    def __init__(self, scalar_keys: Sequence[str] = (), histogram_keys: Sequence[str] = ()) -> None:
        self.scalar_keys, self.histogram_keys = list(scalar_keys), list(histogram_keys)

    def add_all_summary(self, writer: Any, values: Sequence[float], iter: int) -> None:
        """Writes nothing if a value is NaN."""
        if not np.isnan(values).any():
            tags = [f"summary/{key}.scalar.summary" for key in self.scalar_keys]
            tags += [f"summary/{key}.histogram.summary" for key in self.histogram_keys]
            entries = [tf.Summary.Value(tag=tag, simple_value=value) for tag, value in zip(tags, values)]
            writer.add_summary(tf.Summary(value=entries), iter)
