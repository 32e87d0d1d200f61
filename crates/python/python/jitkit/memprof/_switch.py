"""Hooks go in when the first profiler starts, and come out when the last one stops.

Ctrl-C can strike at any point of that, and the collector can finish a decorated generator there,
which stops its profiler. So a call only says what is wanted, and `_settle` makes it so, by steps
that can each be repeated.
"""

import functools
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from types import CodeType
from weakref import WeakValueDictionary, ref

from jitkit import _native
from jitkit.memprof._counting import Counting
from jitkit.memprof._greenlets import Greenlets
from jitkit.memprof._workers import Ticket, Workers

if sys.version_info >= (3, 12):
    from jitkit.memprof._monitoring import Events
else:
    from jitkit.memprof._tracing import Events

_lock = threading.RLock()
# Those that are running, or have yet to be stopped.
_sessions: dict["Session", None] = {}


def running_workers() -> list[Workers]:
    return [session.workers for session in list(_sessions) if session.depth and session.workers]


_events = Events()
_counting = Counting(Ticket(running_workers))
_greenlets = Greenlets()
_discovering: list["Session"] = []
_lifetimes: dict[int, ref[CodeType]] = {}
_is_settling = False


class Session:
    """One profiler's share in the hooks."""

    def __init__(self, recorder: _native.MemoryRecorder, *, counts_allocations: bool) -> None:
        self.recorder = recorder
        self.counts_allocations = counts_allocations
        self.codes = WeakValueDictionary[int, CodeType]()
        self.depth = 0
        self.workers = Workers(recorder) if counts_allocations else None
        #: Hears of code before it first runs, and says whether to hear of more from its file.
        self.discover: Callable[[CodeType], bool] | None = None

    def watch(self, codes: Iterable[CodeType]) -> None:
        with _lock:
            new = {_address(code): code for code in codes}
            self.codes.update(new)
            if self.depth:
                _events.watch(new.values())

    def start(self) -> None:
        with _lock:
            before = self.depth
            try:
                _sessions[self] = None
                self.depth += 1
                if not before:
                    _settle()
            except BaseException:
                self.depth = before
                _settle()
                raise

    def stop(self) -> None:
        with _lock:
            if not self.depth:
                raise RuntimeError("this profiler is not running")
            try:
                self.depth -= 1
                problems = [] if self.depth else _settle()
            except BaseException:
                _settle()
                raise
        for problem in problems:
            warnings.warn(problem, RuntimeWarning, stacklevel=3)


def _address(code: CodeType) -> int:
    """What the native half knows `code` by, until it is freed. Keeping it alive would be a leak."""
    address = id(code)
    if address not in _lifetimes:
        _lifetimes[address] = ref(code, functools.partial(_forget, address))
    return address


def _forget(address: int, _: object) -> None:
    del _lifetimes[address]
    _native.memprof_forget_code(address)


def _settle() -> list[str]:
    """Returns what has disturbed the run, if this ends it."""
    global _is_settling
    if _is_settling:
        return []  # The call that was interrupted will notice.
    problems: list[str] = []
    try:
        _is_settling = True
        applied = None
        while (wanted := [session for session in list(_sessions) if session.depth]) != applied:
            problems += _apply(wanted)
            applied = wanted
    finally:
        _is_settling = False
    return problems


def _apply(wanted: list[Session]) -> list[str]:
    counts = any(session.counts_allocations for session in wanted)
    if wanted:
        _events.start()
        _greenlets.start()
        _events.watch(code for session in wanted for code in list(session.codes.values()))
    _discover_for([session for session in wanted if session.discover])
    if counts:
        _counting.start()
    problems = [] if wanted else _events.stop()
    for session in list(_sessions):
        if session in wanted:
            session.recorder.start()
        else:
            session.recorder.stop()
            if not session.depth:
                del _sessions[session]
    if not counts:
        problems += _counting.stop()
    if not wanted:
        _greenlets.stop()
    return problems


def _discover_for(sessions: list[Session]) -> None:
    def ask(code: CodeType) -> bool:
        interested = [
            session for session in sessions if session.discover and session.discover(code)
        ]
        if interested:
            _address(code)
        return bool(interested)

    if sessions != _discovering:
        _native.memprof_discover(ask if sessions else None)
        _events.hear_of_all_calls(bool(sessions))
        _discovering[:] = sessions


def _before_fork() -> None:
    _lock.acquire()
    for workers in running_workers():
        workers.folder()


def _after_fork_in_child() -> None:
    _lock._at_fork_reinit()  # type: ignore[attr-defined]
    if running := running_workers():
        _native.memprof_restart()
        for workers in running:
            workers.become_one()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_lock.release, after_in_child=_after_fork_in_child
    )
