"""Hooks go in when the first profiler starts, and come out when the last one stops."""

import os
import sys
import threading
import warnings
from collections.abc import Iterable
from types import CodeType

from jitkit import _native
from jitkit.memprof._counting import Counting

if sys.version_info >= (3, 12):
    from jitkit.memprof._monitoring import Events
else:
    from jitkit.memprof._tracing import Events

# Reentrant, since the collector may finish a decorated generator at any moment.
_lock = threading.RLock()
_running: list["Session"] = []
_events = Events()
_counting = Counting()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire,
        after_in_parent=_lock.release,
        after_in_child=_lock._at_fork_reinit,  # type: ignore[attr-defined]
    )


class Session:
    """One profiler's share in the hooks."""

    def __init__(self, recorder: _native.MemoryRecorder, *, counts_allocations: bool) -> None:
        self.recorder = recorder
        self._counts_allocations = counts_allocations
        # The recorder knows code by its address, so it is kept alive here.
        self._codes: dict[int, CodeType] = {}
        self._depth = 0

    def watch(self, codes: Iterable[CodeType]) -> None:
        with _lock:
            for code in codes:
                self._codes[id(code)] = code
                if self._depth:
                    _events.watch(code)

    def start(self) -> None:
        with _lock:
            if not self._depth:
                if not _running:
                    _events.start()
                for code in self._codes.values():
                    _events.watch(code)
                if self._counts_allocations and not _needs_counting():
                    _counting.start()
                _running.append(self)
                self.recorder.start()
            self._depth += 1

    def stop(self) -> None:
        with _lock:
            if not self._depth:
                raise RuntimeError("this profiler is not running")
            self._depth -= 1
            if self._depth:
                return
            _running.remove(self)
            problems = [] if _running else _events.stop()
            self.recorder.stop()
            if self._counts_allocations and not _needs_counting():
                problems += _counting.stop()
        for problem in problems:
            warnings.warn(problem, RuntimeWarning, stacklevel=3)


def _needs_counting() -> bool:
    return any(session._counts_allocations for session in _running)
