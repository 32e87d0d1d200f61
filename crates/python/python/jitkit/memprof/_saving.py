"""Saving a profile however the process ends: the command's process, or a worker."""

import _signal  # type: ignore[import-not-found]
import functools
import os
import sys
import warnings
from collections.abc import Callable

from jitkit import _native
from jitkit.memprof._profile import has_blocks


def keep_saving(
    recorder: _native.MemoryRecorder,
    path: str | None,
    precision: int | None = None,
) -> None:
    """Keep `path` up to date to the very end. With `precision`, also print a report then."""
    is_ascii = precision is not None and not _has_blocks()
    recorder.keep_saving(path, None if precision is None else (precision, is_ascii))
    _prepare_for_saving()


@functools.cache
def _has_blocks() -> bool:
    return has_blocks(sys.__stdout__)


@functools.cache
def _prepare_for_saving() -> None:
    for name in ("_exit", "execv", "execve"):
        setattr(os, name, _saving_first(getattr(os, name)))
    # What `signal.signal` calls, however it was imported.
    vars(_signal)["signal"] = _catching_again(_signal.signal)
    # The thread that saves is ready for a fork, and the program did not start it.
    warnings.filterwarnings("ignore", r"This process .* is multi-threaded", DeprecationWarning)


def _saving_first(leave: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(leave)
    def save_and_leave(*args: object, **kwargs: object) -> object:
        _native.memprof_save_for_the_last_time()
        return leave(*args, **kwargs)

    return save_and_leave


def _catching_again(set_handler: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(set_handler)
    def set_and_catch(*args: object) -> object:
        previous = set_handler(*args)
        _native.memprof_catch_termination()
        return previous

    return set_and_catch
