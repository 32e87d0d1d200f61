"""Where an object comes from.

The standard library and the host's own packages are *pinned*: their versions are in every key, so a
name stands for what they define. Everything else is *foreign*, and counts by its content.
"""

import hashlib
import os
import sys
from collections.abc import Collection, Mapping
from importlib.machinery import EXTENSION_SUFFIXES
from types import FunctionType, ModuleType
from typing import Any

_STANDARD_LIBRARY = os.path.dirname(getattr(os, "__file__", ""))


class Origins:
    """Tells pinned from foreign."""

    def __init__(self, packages: Collection[str]) -> None:
        self._packages = packages
        self._modules: dict[str, bool] = {}
        #: The pinned ones by their ids, which keeping them makes unique.
        self._namespaces: dict[int, object] = {}
        self._files: dict[str, bytes] = {}

    def is_pinned_module(self, name: object) -> bool:
        """Whether the module of this name is pinned."""
        if type(name) is not str:
            return False
        if name not in self._modules:
            if name not in sys.modules:
                return False
            package, *rest = name.split(".")
            is_ours = package in self._packages and "tests" not in rest
            self._modules[name] = is_ours or _is_standard(package)
        return self._modules[name]

    def is_pinned_namespace(self, namespace: Mapping[str, object]) -> bool:
        """Whether these are the globals of a pinned module."""
        if id(namespace) in self._namespaces:
            return True
        if self.is_pinned_module(namespace.get("__name__")) and is_module_namespace(namespace):
            self._namespaces[id(namespace)] = namespace
        return id(namespace) in self._namespaces

    def has_pinned_code(self, function: object) -> bool:
        """Whether a function's code is pinned. Its `__module__` may be copied from another."""
        return type(function) is FunctionType and self.is_pinned_namespace(function.__globals__)

    def pinned_name(self, obj: object) -> str | None:
        """The name that stands for a function or a class, if one does."""
        is_pinned = self.is_pinned_module(getattr(obj, "__module__", None))
        if type(obj) is FunctionType and not self.has_pinned_code(obj):
            return None
        return importable_name(obj) if is_pinned else None

    def native_home(self, obj: object, name: str) -> str | None:
        """The compiled module that defines `obj`, as far as its name tells."""
        stated = getattr(obj, "__module__", None)
        if self.is_pinned_module(stated):
            return stated
        # A ufunc may state no module, and a Cython class a package that merely re-exports it.
        for candidate in (stated, "numpy", *sorted(sys.modules.copy())):
            module = sys.modules.get(candidate) if type(candidate) is str else None
            if type(module) is not ModuleType:
                continue
            defines_it = candidate == stated or vars(module).get(name.partition(".")[0]) is obj
            is_native = str(vars(module).get("__file__")).endswith(tuple(EXTENSION_SUFFIXES))
            if defines_it and (is_native or self.is_pinned_module(candidate)):
                return candidate
        return None

    def file_digest(self, module: str) -> bytes:
        """The digest of the file of a compiled module."""
        if module not in self._files:
            with open(str(sys.modules[module].__file__), "rb") as file:
                self._files[module] = hashlib.file_digest(file, "sha256").digest()
        return self._files[module]


def _is_standard(package: str) -> bool:
    if package not in sys.stdlib_module_names:
        return False
    # A user's own `random.py` can hide the standard one.
    path = getattr(sys.modules.get(package), "__file__", None)
    if path is None or path.endswith(tuple(EXTENSION_SUFFIXES)):
        return True
    found, standard = (
        os.path.normcase(os.path.abspath(name))
        for name in (path, os.path.join(_STANDARD_LIBRARY, package))
    )
    return bool(found.startswith((standard + ".", standard + os.sep)))


def is_module_namespace(namespace: Mapping[str, object]) -> bool:
    """Whether these globals belong to a module, rather than to a call of `exec`."""
    # `_collections_abc` calls itself by another name than it is imported by.
    names = (namespace.get("__name__"), getattr(namespace.get("__spec__"), "name", None))
    modules = (sys.modules.get(name) for name in names if type(name) is str)
    return any(getattr(module, "__dict__", None) is namespace for module in modules)


def importable_name(obj: Any) -> str | None:
    """The module and the qualified name that lead to this very object, if they do."""
    module, name = getattr(obj, "__module__", None), getattr(obj, "__qualname__", None)
    if not (type(module) is str and type(name) is str):
        return None
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return f"{module}.{name}" if found is obj else None


def module_name(namespace: Mapping[str, object]) -> str:
    """A module's name, the same in a spawned worker as in its parent."""
    name = namespace.get("__name__")
    return "__main__" if name == "__mp_main__" else name if type(name) is str else "<dynamic>"


def label(function: FunctionType) -> str:
    """A function's name in messages."""
    return f"{module_name(function.__globals__)}.{function.__qualname__}"
