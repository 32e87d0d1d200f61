"""Worker processes measure what their parent does, and leave their profiles in a private folder.

A forked worker has the profiler already. A spawned one reads what to measure from the folder, of
which it learns in one of two ways. The command sets a variable, which reaches every Python that
the program starts. A `Profiler` may run on any thread, where changing the environment is not safe,
so it sends a `Ticket` along with each process of `multiprocessing`.
"""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path

from jitkit import _native
from jitkit.memprof import _saving
from jitkit.memprof._scope import Scope

_VARIABLE = "JITKIT_MEMPROF_WORKERS"
_SCOPE = "scope"


class Workers:
    """One profiler's workers. Their folder is made only when the first one starts."""

    def __init__(self, recorder: _native.MemoryRecorder) -> None:
        self._recorder = recorder
        self._scope = Scope()
        self._functions: dict[tuple[str, int, str], None] = {}
        self._folder: str | None = None
        self._is_parent = True

    def cover(self, scope: Scope) -> None:
        self._scope = scope

    def add_function(self, place: tuple[str, int, str]) -> None:
        self._functions[place] = None
        if self._folder:
            self._describe(self._folder)

    def folder(self) -> str | None:
        """`None` if no temporary folder can be made, and then workers go unmeasured."""
        if self._folder is None:
            with contextlib.suppress(OSError):
                self._folder = tempfile.mkdtemp(prefix="jitkit-memprof-")
                weakref.finalize(self, _remove, self._folder, os.getpid())
                self._recorder.merge_workers(self._folder)
                self._describe(self._folder)
        return self._folder

    def become_one(self, folder: str | None = None) -> None:
        self._folder, self._is_parent = folder or self._folder, False
        if self._folder:
            path = os.path.join(self._folder, f"{os.urandom(8).hex()}.json")
            with contextlib.suppress(OSError):  # No thread can be started.
                _saving.keep_saving(self._recorder, path)
            atexit.register(_native.memprof_save_for_the_last_time)

    def _describe(self, folder: str) -> None:
        if self._is_parent:
            draft = Path(folder, f"{_SCOPE}.tmp")
            with contextlib.suppress(OSError):
                draft.write_text(json.dumps(self._scope._replace(functions=[*self._functions])))
                draft.replace(Path(folder, _SCOPE))


def _remove(folder: str, parent: int) -> None:
    if os.getpid() == parent:
        shutil.rmtree(folder, ignore_errors=True)


def invite_all(workers: Workers | None) -> None:
    if folder := workers and workers.folder():
        os.environ[_VARIABLE] = folder


def read_scope(folder: str) -> Scope | None:
    """What the profiler that has this folder measures, unless it has ended."""
    try:
        return Scope(*json.loads(Path(folder, _SCOPE).read_bytes()))
    except (OSError, TypeError, ValueError):
        return None


class Ticket:
    """Unpickled in a new process, it starts the profilers that were running when it was pickled."""

    def __init__(self, running_workers: Callable[[], list[Workers]]) -> None:
        self._running_workers = running_workers

    def __reduce__(self) -> tuple[Callable[[list[str]], Ticket], tuple[list[str]]]:
        folders = [folder for workers in self._running_workers() if (folder := workers.folder())]
        return _redeem, (folders,)


def _redeem(folders: list[str]) -> Ticket:
    """The entry point of a new process, which therefore imports the modules above this one."""
    from jitkit.memprof import _joining

    return _joining.redeem(folders)
