"""`@profile`, as memory_profiler's users know it."""

from __future__ import annotations

import builtins
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, TextIO, overload

from jitkit.memprof import _code
from jitkit.memprof._profiler import Backend, Profiler
from jitkit.memprof._wrapping import F, wrap

#: The profiler that `@profile` adds to, instead of printing after each call.
_whole_process: Profiler | None = None


def use_for_whole_process(profiler: Profiler) -> None:
    """Make `@profile` a builtin that adds to `profiler`: in the command, or in its worker."""
    global _whole_process
    _whole_process = profiler
    vars(builtins)["profile"] = profile


@overload
def profile(
    func: F,
    stream: TextIO | None = None,
    precision: int | None = None,
    backend: Backend | None = None,
    *,
    include_children: bool = False,
) -> F: ...
@overload
def profile(
    func: None = None,
    stream: TextIO | None = None,
    precision: int | None = None,
    backend: Backend | None = None,
    *,
    include_children: bool = False,
) -> Callable[[F], F]: ...
def profile(
    func: Callable[..., Any] | None = None,
    stream: TextIO | None = None,
    precision: int | None = None,
    backend: Backend | None = None,
    *,
    include_children: bool = False,
) -> Any:
    """Print a function's lines after each call of it, to `stream` or to standard output.

    Under `python -m jitkit.memprof`, it joins the script's report instead, unless it names a
    stream or a backend of its own.
    """
    options: dict[str, Any] = {
        "backend": backend or "allocations",
        "include_children": include_children,
        "precision": 1 if precision is None else precision,
    }
    Profiler(**options)  # Wrong options are refused here, and not at the first call.

    def decorate(function: F) -> Any:
        decorated, whole = _code.being_decorated(), _whole_process
        if whole is None or stream is not None or backend is not None:
            targets: Sequence[object] = _code.codes_meant(function, decorated) or [function]
            report = _ReportEachCall(lambda: Profiler(*targets, **options), stream)
            return wrap(function, report, decorated)
        if precision is not None:
            whole._precision = max(precision, whole._precision)
        # That profiler is always on, so nothing needs to be wrapped.
        whole._add(function, None, None, decorated)
        return function

    return decorate if func is None else decorate(func)


class _ReportEachCall:
    """Calls that overlap, by recursion or on several threads, share one report."""

    def __init__(self, make_profiler: Callable[[], Profiler], stream: TextIO | None) -> None:
        self._make_profiler = make_profiler
        self._stream = stream
        self._lock = threading.RLock()
        self._calls = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._calls:
                self._profiler = self._make_profiler()
                self._profiler.start()
            self._calls += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._profiler.stop()
                stream = sys.stdout if self._stream is None else self._stream
                self._profiler.show(stream)
                stream.write("\n")
