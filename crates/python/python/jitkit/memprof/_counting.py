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


def _arrow_pool() -> str:
    return str(sys.modules["pyarrow"].default_memory_pool().backend_name)


class Counting:
    """Each method may be repeated, and `stop` cleans up after a `start` that was cut short."""

    def __init__(self) -> None:
        self._is_on = False
        self._problems: list[str] = []
        self._arrow_pool: str | None = None
        self._on_import = {
            "numpy": functools.partial(self._add, "NumPy's arrays", _count_numpy),
            "pyarrow": functools.partial(self._add, "Arrow's buffers", self._count_arrow),
        }

    def start(self) -> None:
        if self._is_on:
            return
        self._is_on = True
        for name, action in self._on_import.items():
            if sys.modules.get(name, ...) is not None:  # `None` forbids the import.
                after_import(name, action)
        _native.memprof_start_counting()

    def stop(self) -> list[str]:
        if not self._is_on:
            return []
        for action in self._on_import.values():
            cancel(action)
        if self._arrow_pool is not None and self._arrow_pool != _arrow_pool():
            self._problems.append("Arrow's default pool was changed, and the new one not counted")
        disturbance = _native.memprof_stop_counting()
        problems, self._problems, self._arrow_pool, self._is_on = self._problems, [], None, False
        return problems if disturbance is None else [*problems, _DISTURBANCES[disturbance]]

    def _count_arrow(self) -> None:
        from jitkit.memprof._arrow import counters

        self._arrow_pool = _arrow_pool()
        _native.memprof_count_arrow(*counters(sys.modules["pyarrow"], self._arrow_pool))

    def _add(self, what: str, count: Callable[[], None]) -> None:
        try:
            if self._is_on:
                count()
        except Exception as error:  # It may be inside the user's `import`, which must not fail.
            self._problems.append(f"{what} were not counted: {error}")
