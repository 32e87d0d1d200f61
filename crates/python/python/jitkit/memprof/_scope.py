"""Which code is measured as it turns up, without having been handed to the profiler."""

import functools
import linecache
import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

import jitkit

_OF_OTHERS = tuple(
    os.path.join(os.path.realpath(os.path.dirname(file)), "")
    for file in (functools.__file__, jitkit.__file__)
)


class Scope(NamedTuple):
    """Plain data, since worker processes get it as JSON."""

    #: Whether all of the project's own code is measured.
    project: bool = False
    #: The file that was asked for. It is the project's wherever it lies, and is listed whole.
    main: str | None = None
    #: Further folders that are the project's, although they may be among the installed packages.
    folders: Sequence[str] = ()
    #: The file, first line and name of single functions.
    functions: Sequence[Sequence[str | int]] = ()
    #: The first item of `sys.path`, for a program that the command runs.
    program_folder: str | None = None

    def covers(self, file: str) -> bool:
        return self.project and (
            file == self.main
            or file.startswith(tuple(os.path.join(it, "") for it in self.folders))
            or _is_own(file)
        )


def _is_own(file: str) -> bool:
    """Whether it is a notebook's cell, or a file that is neither Python's nor installed."""
    if file.startswith("<"):
        return file.startswith("<ipython-input")
    path = os.path.realpath(file)
    return (
        (file in linecache.cache or os.path.isfile(path))
        and not path.startswith(_OF_OTHERS)
        and os.path.dirname(file) != os.path.dirname(sys.executable)
        and {"site-packages", "dist-packages"}.isdisjoint(
            [*file.split(os.sep), *path.split(os.sep)]
        )
    )
