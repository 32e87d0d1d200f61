"""Where an object comes from.

Python, Numba, llvmlite and NumPy are *pinned*: their versions are in every key, so a name stands
for what they define. Everything else is *foreign*, and counts by its content.
"""

import functools
import hashlib
import os
import sys
from collections.abc import Mapping
from importlib.machinery import EXTENSION_SUFFIXES
from types import FunctionType, ModuleType
from typing import Any

_PINNED_PACKAGES = {"numba", "llvmlite", "numpy"}
_STANDARD_LIBRARY = os.path.dirname(getattr(os, "__file__", ""))


def is_pinned_module(name: object) -> bool:
    """Whether the module of this name is pinned."""
    return isinstance(name, str) and name in sys.modules and _is_pinned_module(name)


@functools.cache
def _is_pinned_module(name: str) -> bool:
    package, *rest = name.split(".")
    if package in _PINNED_PACKAGES:
        return "tests" not in rest
    if package not in sys.stdlib_module_names:
        return False
    # A user's own `random.py` can hide the standard one.
    path = getattr(sys.modules.get(package), "__file__", None)
    if path is None or path.endswith(tuple(EXTENSION_SUFFIXES)):
        return True
    return os.path.relpath(path, _STANDARD_LIBRARY).split(os.sep)[0].split(".")[0] == package


def has_pinned_code(function: object) -> bool:
    """Whether a function's code is pinned. Its `__module__` may have been copied from another."""
    if not isinstance(function, FunctionType):
        return False
    name = function.__globals__.get("__name__")
    return is_pinned_module(name) and vars(sys.modules[name]) is function.__globals__  # type: ignore[index]


def importable_name(obj: Any) -> tuple[str, str] | None:
    """The module and the qualified name that lead to this very object, if they do."""
    module, name = getattr(obj, "__module__", None), getattr(obj, "__qualname__", None)
    if not (isinstance(module, str) and isinstance(name, str)):
        return None
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return (module, name) if found is obj else None


def pinned_name(obj: object) -> tuple[str, str] | None:
    """The name that stands for a function or a class, if one does."""
    name = importable_name(obj)
    return name if name is not None and is_pinned_module(name[0]) else None


def native_home(obj: Any, name: str) -> tuple[str, bytes | None] | None:
    """The module of a native object, with a digest of its file unless it is pinned."""
    stated = getattr(obj, "__module__", None)
    if is_pinned_module(stated):
        return str(stated), None
    # A ufunc may state no module, and a Cython class a package that merely re-exports it.
    candidates = [stated, "numpy", *sorted(sys.modules.copy())]
    for candidate in candidates:
        module = sys.modules.get(candidate) if isinstance(candidate, str) else None
        if type(module) is not ModuleType:
            continue
        if candidate != stated and vars(module).get(name.partition(".")[0]) is not obj:
            continue
        if is_pinned_module(candidate):
            return module.__name__, None
        path = vars(module).get("__file__")
        if isinstance(path, str) and path.endswith(tuple(EXTENSION_SUFFIXES)):
            return module.__name__, _file_digest(path)
    return None


@functools.cache
def _file_digest(path: str) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def module_name(namespace: Mapping[str, object]) -> str:
    """A module's name, the same in a spawned worker as in its parent."""
    name = namespace.get("__name__")
    return "__main__" if name == "__mp_main__" else name if isinstance(name, str) else "<dynamic>"


def label(function: FunctionType) -> str:
    """A function's name in messages."""
    return f"{module_name(function.__globals__)}.{function.__qualname__}"
