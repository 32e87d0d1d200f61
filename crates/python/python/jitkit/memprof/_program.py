"""What changes in a process that is profiled as a whole: the command's, or a worker."""

from __future__ import annotations

import builtins
import functools
import os
import sys
import warnings
from collections.abc import Callable
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING, NoReturn

from jitkit import _native

if TYPE_CHECKING:
    from jitkit.memprof._profiler import Profiler

#: The profiler that `@profile` adds to, instead of printing after each call.
profiler: Profiler | None = None


def take_part(whole: Profiler) -> None:
    global profiler
    from jitkit.memprof._profile_decorator import profile

    profiler = whole
    vars(builtins)["profile"] = profile


def forget_modules_that_are_in(folder: str) -> None:
    """So that the program gets its own `random.py`, although we have imported Python's."""
    names = {name.partition(".")[0] for name in sys.modules} & sys.stdlib_module_names
    for name in names - {"encodings"}:
        own = PathFinder.find_spec(name, [folder])
        loaded = getattr(sys.modules.get(name), "__spec__", None)
        if own and own.origin and loaded and loaded.has_location and own.origin != loaded.origin:
            for module in [it for it in sys.modules if it.partition(".")[0] == name]:
                del sys.modules[module]


def keep_saving(
    recorder: _native.MemoryRecorder,
    path: os.PathLike[str] | str | None,
    report: tuple[int, bool] | None = None,
) -> None:
    """Keep `path` up to date, however the process ends."""
    recorder.keep_saving(path, report)
    _prepare_for_saving()


@functools.cache
def _prepare_for_saving() -> None:
    os._exit = _saving_first(os._exit)
    # The thread that saves is ready for a fork, and the program did not start it.
    warnings.filterwarnings("ignore", r"This process .* is multi-threaded", DeprecationWarning)


def _saving_first(leave: Callable[[int], NoReturn]) -> Callable[..., NoReturn]:
    @functools.wraps(leave)
    def _exit(status: int) -> NoReturn:
        _native.memprof_save_for_the_last_time()
        leave(status)

    return _exit
