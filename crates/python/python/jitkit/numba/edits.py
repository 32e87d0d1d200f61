"""Changes to Numba and llvmlite that leave their versions alone.

An edit to their source shows in a digest of the files. A patch shows in their modules and classes:
as foreign code, or as a switch that no longer has the value that the source gives it.
"""

import functools
import gc
import os
import re
import sys
from collections.abc import Iterator
from hashlib import sha256
from types import FunctionType, MethodType, ModuleType
from typing import Any

import llvmlite
import numba

from jitkit import _native
from jitkit.fingerprint.origin import Origins, is_module_namespace, module_name
from jitkit.numba import internals
from jitkit.numba.registries import Registration

_PACKAGES = (numba, llvmlite)
# These take no part in a compile for the CPU.
_UNUSED = {"__pycache__", "cuda", "pycc", "scripts", "testing", "tests"}
# Numba's implementations take functions and constants from these.
_USED_BY_IMPLEMENTATIONS = ("cmath", "math", "numpy", "operator")
_LITERAL = re.compile(rb"(?:True|False|None|-?\d+)(?=\r?\n| +#)")
_SCALARS = (bool, int)
_WRAPPERS = {
    classmethod: "__func__",
    staticmethod: "__func__",
    MethodType: "__func__",
    property: "fget",
    functools.partial: "func",
    functools.partialmethod: "func",
}


class Edits:
    """What has been changed in the compiler."""

    def __init__(self, origins: Origins) -> None:
        self._origins = origins
        #: The namespaces of modules and classes, each with its name and its module's file.
        self._namespaces: list[dict[str, Any]] = []
        self._places: list[tuple[str, str]] = []
        #: Each one's stamp and its values, as they were when it was last searched.
        self._stamps: list[int] = []
        self._values: dict[int, dict[str, Any]] = {}
        self._modules: set[str] = set()
        self._module_count = 0
        self._patches: dict[tuple[str, str], object] = {}
        #: The pinned classes whose instances hold no code.
        self._harmless_kinds: set[type] = set()
        #: The file that was read last, and its content.
        self._source = "", b""

    @functools.cached_property
    def source_digest(self) -> bytes:
        """Stands for the source files. A frozen application has none, and cannot edit them."""
        hasher = sha256()
        for package in _PACKAGES:
            for folder, folders, files in os.walk(package.__path__[0]):
                folders[:] = sorted(set(folders) - _UNUSED)
                for name in sorted(files):
                    if name.endswith(".py"):
                        hasher.update(_read(os.path.join(folder, name)))
        return hasher.digest()

    def new_patches(self) -> Iterator[Registration]:
        """The patches that have been made or undone since the last call."""
        self._find_namespaces()
        stamps, before = _native.identity_stamps(self._namespaces), self._stamps
        self._stamps = stamps
        if stamps != before:
            for index, stamp in enumerate(stamps):
                if index >= len(before) or stamp != before[index]:
                    yield from self._search(index)

    def _find_namespaces(self) -> None:
        if self._module_count == len(sys.modules):
            return
        self._module_count = len(sys.modules)
        for name in sorted(sys.modules.keys() - self._modules):
            self._modules.add(name)
            module, (package, *rest) = sys.modules.get(name), name.split(".")
            is_compiler = package in ("numba", "llvmlite") and _UNUSED.isdisjoint(rest)
            is_wanted = is_compiler or name in _USED_BY_IMPLEMENTATIONS
            # The settings have inputs of their own.
            if type(module) is not ModuleType or not is_wanted or name == "numba.core.config":
                continue
            path = (is_compiler and vars(module).get("__file__")) or ""
            self._namespaces.append(vars(module))
            self._places.append((name, path))
            for cls in tuple(vars(module).values()) if is_compiler else ():
                if isinstance(cls, type) and cls.__module__ == name:
                    self._namespaces += gc.get_referents(vars(cls))
                    self._places.append((f"{name}.{cls.__name__}", path))

    def _search(self, index: int) -> Iterator[Registration]:
        (place, path), before = self._places[index], self._values.get(index, {})
        values = self._values[index] = self._namespaces[index].copy()
        harmless, is_pinned = self._harmless_kinds, self._origins.is_pinned_namespace
        for name, value in values.items():
            kind = type(value)
            if before and before.get(name, self) is value:
                continue
            if kind in harmless or (kind is FunctionType and is_pinned(value.__globals__)):
                is_patch = False
            elif kind in _SCALARS:
                is_patch = self._is_flipped(path, name, value)
            else:
                is_ours = name.startswith((internals.function_ids.name, internals.TOKEN_PREFIX))
                is_patch = not is_ours and self._is_foreign(value)
            if is_patch or (before and (place, name) in self._patches):
                self._patches[place, name] = value
                yield Registration("patch", value, (f"{place}.{name}",))

    def _is_foreign(self, value: Any) -> bool:
        kind = type(value)
        if kind in _WRAPPERS:
            return self._is_foreign(getattr(value, _WRAPPERS[kind]))
        if kind is FunctionType:
            namespace = value.__globals__
            is_generated = not is_module_namespace(namespace)
            # Numba itself imports functions from these, such as colorama's `init`.
            is_optional = module_name(namespace).partition(".")[0] in internals.OPTIONAL_PACKAGES
            return not (is_generated or is_optional or self._origins.is_pinned_namespace(namespace))
        cls = value if issubclass(kind, type) else kind
        if self._origins.is_pinned_module(cls.__module__):
            if cls is kind:
                self._harmless_kinds.add(kind)
            return False
        # Numba imports classes of other packages too, but those are no subclasses of its own.
        extends_numba = any(str(base.__module__).startswith("numba.") for base in cls.__mro__)
        return extends_numba or (cls is kind and "__call__" in vars(cls))

    def _is_flipped(self, path: str, name: str, value: object) -> bool:
        if not path.endswith(".py") or name.startswith("__"):
            return False
        if self._source[0] != path:
            self._source = path, _read(path)
        return _is_flipped(self._source[1], name.encode(), repr(value).encode())


def _is_flipped(source: bytes, name: bytes, value: bytes) -> bool:
    """Whether a file assigns other literals to a name that it does not change itself."""
    defaults, start = set(), 0
    while (start := source.find(name + b" = ", start) + 1) > 0:
        is_statement = source.endswith((b"\n", b"\n    "), 0, start - 1)
        if is_statement and (literal := _LITERAL.match(source, start + len(name) + 2)):
            defaults.add(literal[0])
    if not defaults or value in defaults:
        return False
    return not re.search(rb" global [\w, ]*\b%b\b|\.%b \+= " % (name, name), source)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""
