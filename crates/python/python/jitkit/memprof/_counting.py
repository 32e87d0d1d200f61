"""Counting Python's allocators, and NumPy and Arrow from the moment that they are imported."""

import functools
import sys
from collections.abc import Callable

from jitkit import _native
from jitkit._import_hook import after_import, cancel

_DISTURBANCES = {
    "above": "tracemalloc, or another hook on Python's allocators, was started after the profiler, "
    "so what it allocates for itself was counted too; start it first",
    "removed": "tracemalloc, or another hook on Python's allocators, was stopped while profiling, "
    "and took the profiler's hook with it, so later allocations were not counted; stop it last",
}


def _count_numpy() -> None:
    names = ("numpy._core._multiarray_umath", "numpy.core._multiarray_umath")
    core = next((sys.modules[name] for name in names if name in sys.modules), None)
    if core is None or not hasattr(core, "get_handler_name"):
        raise LookupError("it needs NumPy 1.22 or later")
    _native.memprof_count_numpy(core._ARRAY_API)


def _count_arrow() -> None:
    from jitkit.memprof._arrow import counters

    _native.memprof_count_arrow(*counters(sys.modules["pyarrow"]))


class Counting:
    def __init__(self) -> None:
        self._is_on = False
        self._problems: list[str] = []
        self._on_import = {
            "numpy": functools.partial(self._add, "NumPy's arrays", _count_numpy),
            "pyarrow": functools.partial(self._add, "Arrow's buffers", _count_arrow),
        }

    def start(self) -> None:
        self._is_on = True
        for name, action in self._on_import.items():
            if sys.modules.get(name, ...) is not None:  # `None` forbids the import.
                after_import(name, action)
        _native.memprof_start_counting()

    def stop(self) -> list[str]:
        self._is_on = False
        for action in self._on_import.values():
            cancel(action)
        problems, self._problems = self._problems, []
        disturbance = _native.memprof_stop_counting()
        return problems if disturbance is None else [*problems, _DISTURBANCES[disturbance]]

    def _add(self, what: str, count: Callable[[], None]) -> None:
        try:
            if self._is_on:
                count()
        except Exception as error:  # It may be inside the user's `import`, which must not fail.
            self._problems.append(f"{what} were not counted: {error}")
