"""The lock of a compile, whose failure Triton does not announce.

The exception keeps the compile's frame, and so its cache manager, for as long as the program keeps
the exception. Others must not wait that long, so a thread watches for the frame to leave its stack.
"""

import sys
import threading
from types import FrameType

from jitkit.cache import Lookup

_SECONDS_BETWEEN_LOOKS = 0.1


class Claim:
    """Holds a lookup that missed, until it is taken back or the function of `frame` has ended."""

    def __init__(self, lookup: Lookup, frame: FrameType) -> None:
        self._held = [lookup]
        self._is_over = threading.Event()
        self._watcher = threading.Thread(
            target=self._watch,
            args=(threading.get_ident(), frame),
            name="jitkit-triton",
            daemon=True,
        )
        try:
            self._watcher.start()
        except RuntimeError:  # No thread can start, as during shutdown. Locks only save work.
            self.release()

    def take(self) -> Lookup | None:
        """The lookup, unless it has been closed."""
        lookup = self._pop()
        self._is_over.set()
        if self._watcher.is_alive():
            self._watcher.join()
        return lookup

    def _watch(self, thread: int, frame: FrameType) -> None:
        while not self._is_over.wait(_SECONDS_BETWEEN_LOOKS) and self._held:
            running = sys._current_frames().get(thread)
            while running is not None and running is not frame:
                running = running.f_back
            if running is None:
                self.release()
                return

    def release(self) -> None:
        """Close the lookup, unless it has been taken. It never waits, so `__del__` may call it."""
        if (lookup := self._pop()) is not None:
            lookup.close()

    def _pop(self) -> Lookup | None:
        try:
            return self._held.pop()
        except IndexError:
            return None
