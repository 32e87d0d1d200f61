"""Counting every allocator, and following NumPy and `multiprocessing` once they are imported."""

import functools
import os
import sys
from collections.abc import Callable

from jitkit import _native
from jitkit._import_hook import after_import, cancel
from jitkit.memprof._workers import Ticket

_TICKET = "jitkit.memprof"
_DISTURBANCES = {
    "above": "tracemalloc, or another hook on Python's allocators, was started after the profiler, "
    "so what it allocates for itself was counted too; start it first",
    "removed": "tracemalloc, or another hook on Python's allocators, was stopped while profiling, "
    "and took the profiler's hook with it, so later small objects were not counted; stop it last",
}


def _count_numpy() -> None:
    names = ("numpy._core._multiarray_umath", "numpy.core._multiarray_umath")
    core = next((sys.modules[name] for name in names if name in sys.modules), None)
    if core is None or not hasattr(core, "get_handler_name"):
        raise LookupError("it needs NumPy 1.22 or later")
    _native.memprof_count_numpy(core._ARRAY_API)


def _settings_of_new_processes() -> dict[str, object]:
    process = sys.modules.get("multiprocessing.process")
    return getattr(process and process.current_process(), "_config", {})


class Counting:
    """Each method may be repeated, and `stop` cleans up after a `start` that was cut short."""

    def __init__(self, ticket: Ticket) -> None:
        self._ticket = ticket
        self._is_on = False
        self._problems: list[str] = []
        self._on_import = {
            "numpy": functools.partial(self._add, "NumPy's arrays", _count_numpy),
            "multiprocessing": functools.partial(self._add, "spawned workers", self._send_tickets),
        }

    def start(self) -> None:
        if self._is_on:
            return
        self._is_on = True
        for name, action in self._on_import.items():
            if sys.modules.get(name, ...) is not None:  # `None` forbids the import.
                after_import(name, action)
        hooks = os.environ.get("JITKIT_MEMPROF_HOOKS", "").strip().lower()
        _native.memprof_start_counting(native=hooks != "off")

    def stop(self) -> list[str]:
        if not self._is_on:
            return []
        for action in self._on_import.values():
            cancel(action)
        _settings_of_new_processes().pop(_TICKET, None)
        disturbance = _native.memprof_stop_counting()
        problems, self._problems, self._is_on = self._problems, [], False
        return problems if disturbance is None else [*problems, _DISTURBANCES[disturbance]]

    def _send_tickets(self) -> None:
        _settings_of_new_processes()[_TICKET] = self._ticket

    def _add(self, what: str, count: Callable[[], None]) -> None:
        try:
            if self._is_on:
                count()
        except Exception as error:  # It may be inside the user's `import`, which must not fail.
            self._problems.append(f"{what} were not counted: {error}")
