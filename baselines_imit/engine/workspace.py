"""Where networks are built."""

from __future__ import annotations

import contextlib
from typing import Iterator

from baselines_imit.common.tf_util import make_session
from baselines_imit.engine.randomness import Streams
from baselines_imit.runtime.imports import one_thread
from baselines_imit.runtime.tf import image_threads, session_config, tf


class Workspace:
    """The caller's default session if there is one, and otherwise a private one; and the streams of a seed.

    `small` networks stay on one thread of the CPU, since anything else would be slower.
    """

    def __init__(self, seed: int | None, small: bool) -> None:
        self.streams, self._is_small = Streams(seed), small
        self.session = tf.get_default_session()
        if self.session is None:
            config = session_config(1, gpu=False) if small else session_config(image_threads())
            self.session = make_session(config, graph=tf.Graph())
            self.session.graph.seed = self.streams.seed % 2**31

    @contextlib.contextmanager
    def building(self, name: str) -> Iterator[str]:
        """Adds to the graph, in a new variable scope and with seeded initialisers. Yields the scope's name."""
        with self.session.graph.as_default(), self.session.as_default(), one_thread():
            device = tf.device("/cpu:0") if self._is_small else contextlib.nullcontext()
            with device, self.streams.as_global(name), tf.variable_scope(None, default_name=name) as scope:
                yield scope.name
