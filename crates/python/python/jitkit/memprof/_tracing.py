"""Events from a trace function, on Python 3.11."""

import sys
import threading
from collections.abc import Iterable
from types import CodeType, FrameType
from typing import Any

from jitkit import _native

_REPLACED = (
    "sys.settrace was called while profiling, and Python 3.11 has room for one trace function, so "
    "later lines were not measured; start the debugger or coverage before the profiler"
)


class Events:
    """Each method may be repeated, and `stop` cleans up after a `start` that was cut short."""

    def __init__(self) -> None:
        self._is_on = False
        self._previous_hook: Any = None

    def start(self) -> None:
        if self._is_on:
            return
        sys.audit("sys.settrace")
        self._is_on = True
        _native.memprof_start_tracing()
        # Whoever replaced our hook in an earlier run may have put it back since.
        if threading.gettrace() != self._enter_thread:
            self._previous_hook = threading.gettrace()
            threading.settrace(self._enter_thread)

    def watch(self, codes: Iterable[CodeType]) -> None:
        """A trace function hears of all code."""

    def hear_of_all_calls(self, wanted: bool) -> None:
        """A trace function always hears of all calls."""

    def stop(self) -> list[str]:
        self._is_on = False
        if threading.gettrace() == self._enter_thread:
            threading.settrace(self._previous_hook)
        return [_REPLACED] if _native.memprof_stop_tracing() else []

    def _enter_thread(self, frame: FrameType, event: str, argument: Any) -> Any:
        """Give a new thread the trace function that it would have had, and put ours in front."""
        hook = self._previous_hook
        sys.settrace(hook)
        local = None if hook is None else hook(frame, event, argument)
        if self._is_on:
            _native.memprof_trace_thread()
        return local
