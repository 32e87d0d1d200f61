"""Following greenlets, each of which has a stack of its own on one thread."""

import sys
from typing import Any

from jitkit import _native
from jitkit._import_hook import after_import, cancel


class Greenlets:
    """Each method may be repeated, and `stop` cleans up after a `start` that was cut short."""

    def __init__(self) -> None:
        #: Shared with the present run's listeners, and emptied when it ends.
        self._run: list[bool] = []
        self._on_import = self._follow_every_thread

    def start(self) -> None:
        if not self._run:
            self._run = [True]
            if sys.modules.get("greenlet", ...) is not None:  # `None` forbids the import.
                after_import("greenlet", self._on_import)

    def stop(self) -> None:
        if self._run:
            cancel(self._on_import)
            _native.memprof_greet_threads(None)
            self._run.clear()
            _remove_old_listeners()

    def _follow_every_thread(self) -> None:
        if hasattr(sys.modules["greenlet"], "settrace"):
            _native.memprof_greet_threads(self._follow_this_thread)

    def _follow_this_thread(self) -> None:
        _remove_old_listeners()
        greenlet = sys.modules["greenlet"]
        previous = greenlet.gettrace()
        greenlet.settrace(_native.GreenletListener(self._run, _remove_old_listeners, previous))


def _remove_old_listeners() -> None:
    """Only a thread itself can, so the others do at their next switch."""
    greenlet: Any = sys.modules.get("greenlet")
    while hasattr(greenlet, "gettrace"):
        listener = greenlet.gettrace()
        if not isinstance(listener, _native.GreenletListener) or listener.run:
            return
        greenlet.settrace(listener.previous)
