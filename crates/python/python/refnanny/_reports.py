"""Reports as Python data, in the lines of the `.pyx` file where those can be had."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from importlib.machinery import EXTENSION_SUFFIXES
from types import ModuleType
from typing import Any

from jitkit import _native


class Report(dict[str, Any]):
    """One function's `function`, `file`, `line`, `calls` and `faults`. `str` gives its text."""

    def to_json(self) -> str:
        """The report as one line of JSON."""
        return json.dumps(self)

    def __str__(self) -> str:
        return _native.refnanny_text(self.to_json())


def located(report: str) -> Report:
    """Move a report, as JSON, from the generated C file to its source, if that file is at hand."""
    # The working directory, for one, may be gone.
    with contextlib.suppress(OSError):
        for path in _candidates(json.loads(report)["file"]):
            if relocated := _native.refnanny_relocate(report, path):
                return Report(json.loads(relocated))
    return Report(json.loads(report))


def _candidates(c_file: str) -> Iterator[str]:
    """The compiler was given `c_file` from some folder, which may not be the present one."""
    name = os.path.basename(c_file)
    stem = name.partition(".")[0]
    for module in list(sys.modules.values()):
        # Asking a lazy module for anything would run it.
        path = vars(module).get("__file__") if type(module) is ModuleType else None
        if isinstance(path, str) and path.endswith(tuple(EXTENSION_SUFFIXES)):
            folder, library = os.path.split(path)
            if library.partition(".")[0] == stem:
                yield os.path.join(folder, name)
    for folder in ["", *sys.path]:
        yield os.path.abspath(os.path.join(folder, c_file))
