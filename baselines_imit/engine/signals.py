"""Lets SIGINT and SIGTERM wait for the end of the iteration, so that all ranks can save together."""

from __future__ import annotations

import signal
import threading
import time
from typing import Any

SIGNALS = (signal.SIGINT, signal.SIGTERM)
REPEAT_SECONDS = 2  # a launcher may pass on a signal that the terminal has sent to the rank already


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int, iteration: int) -> None:
        super().__init__(f"Stopped by {signal.Signals(number).name} and saved after iteration {iteration}.")
        self.number = number


class StopSignals:
    """While it is entered, a signal is only noted. A later one interrupts at once."""

    def __init__(self, enabled: bool) -> None:
        self._enabled, self._received, self._received_at = enabled, 0, 0.0
        self._before: dict[Any, Any] = {}

    def __enter__(self) -> StopSignals:
        if self._enabled and threading.current_thread() is threading.main_thread():
            self._before = {number: signal.signal(number, self._note) for number in SIGNALS}
        return self

    def __exit__(self, *_: Any) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def _note(self, number: int, frame: Any) -> None:
        if not self._received:
            self._received, self._received_at = number, time.monotonic()
        elif time.monotonic() - self._received_at > REPEAT_SECONDS:
            raise KeyboardInterrupt

    def received(self) -> list[bool]:
        """For each of SIGNALS, whether it is the one that this rank has noted."""
        return [self._received == number for number in SIGNALS]
