"""Which code is measured as it turns up, without having been handed to the profiler."""

import functools
import linecache
import os
import sys
from collections.abc import Sequence
from types import CodeType
from typing import NamedTuple

import jitkit
from jitkit.memprof._code import nested_in

#: The file of a function that cloudpickle has sent whole, as it does for joblib.
PICKLED = "<dynamic-code>"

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
            or file.startswith(tuple(os.path.join(folder, "") for folder in self.folders))
            or _is_own(file)
        )

    def original_of(self, code: CodeType) -> CodeType:
        """`code`, with its file's name if it has lost that on its way to a worker."""
        if code.co_filename == PICKLED:
            in_main = _functions_in(self.main) if self.project and self.main else []
            for file, line, name in [*self.functions, *in_main]:
                if (line, name) == (code.co_firstlineno, code.co_qualname):
                    return code.replace(co_filename=str(file))
        return code


@functools.cache
def _functions_in(file: str) -> list[tuple[str, int, str]]:
    module = compile("".join(linecache.getlines(file)), file, "exec", dont_inherit=True)
    return [(file, code.co_firstlineno, code.co_qualname) for code in nested_in(module)]


def _is_own(file: str) -> bool:
    """Whether it is a notebook's cell, or a file that is neither Python's nor installed."""
    if file.startswith("<"):
        return file.startswith("<ipython-input")
    path = os.path.realpath(file)
    return (
        file.endswith((".py", ".pyw"))  # A template engine names its templates.
        and (file in linecache.cache or os.path.isfile(path))
        and not path.startswith(_OF_OTHERS)
        and os.path.dirname(file) != os.path.dirname(sys.executable)
        and {"site-packages", "dist-packages"}.isdisjoint(
            [*file.split(os.sep), *path.split(os.sep)]
        )
    )
