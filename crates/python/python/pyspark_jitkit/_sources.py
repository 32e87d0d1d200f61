"""The name under which the driver can read a function's source.

The driver's `show()` raises on a file that it cannot read, and its sum raises when two tasks name
different files. A worker cannot ask it, so each answer here rests on what all executors share.
"""

import os
import re
import sys
from typing import Any

import pyspark

# IPython keeps the text of its cells in the driver's `linecache`.
_NOTEBOOK_CELL = re.compile(r"<(ipython-input|command)-.*>|.*[/\\]ipykernel_\d+[/\\]\d+\.py")
_IN_AN_ARCHIVE = re.compile(r"\.(zip|egg|whl|jar|pex|pyz)[/\\]")
# The one archive that the driver looks into, by mapping it to its own PySpark.
_SPARKS_ARCHIVE = "pyspark.zip/pyspark/"


def name_on_driver(file: str, namespace: dict[str, Any], *, read_there: bool = False) -> str | None:
    """Name `file`, whose code has `namespace` as its globals; `None` if the driver may lack it.

    `read_there` says that the driver has already read this code's source.
    """
    if _SPARKS_ARCHIVE in file:
        return file[file.index(_SPARKS_ARCHIVE) :]
    if is_imported(namespace):
        return _relative_to_the_path(file, namespace["__name__"])
    # The function came whole from the driver, with the `__file__` of its module there. Code from
    # `exec` or a prompt has none, or another.
    from_a_file = file == namespace.get("__file__") and not file.startswith("<")
    if read_there or _NOTEBOOK_CELL.fullmatch(file):
        return file
    return file if from_a_file and not _IN_AN_ARCHIVE.search(file) else None


def name_among_executors(file: str) -> str:
    """Name a file that the driver may lack, without the folder that each executor has to itself."""
    root = os.path.abspath(pyspark.SparkFiles.getRootDirectory())
    return file.removeprefix(os.path.join(root, ""))


def is_imported(namespace: dict[str, Any]) -> bool:
    """Whether these are the globals of a module here, and not a copy that the driver sent."""
    module = namespace.get("__name__")
    return isinstance(module, str) and getattr(sys.modules.get(module), "__dict__", 0) is namespace


def _relative_to_the_path(file: str, module: str) -> str | None:
    """Each executor has its own copy of a module. The driver seeks a relative name on its path."""
    stem = module.replace(".", "/")
    for name in (f"{stem}.py", f"{stem}/__init__.py"):
        places = (os.path.abspath(os.path.join(folder, name)) for folder in sys.path)
        if os.path.abspath(file) in places and os.path.isfile(file):
            return name
    return None
