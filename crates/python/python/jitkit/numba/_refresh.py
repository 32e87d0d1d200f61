"""Putting off `target_context.refresh()` until something has to be compiled.

It imports all of Numba's implementations, and SciPy for them, which is most of what a warm start
would cost. Loaded code needs almost none of that.

A key that is made meanwhile is *provisional*. It is meant to equal the later one, and serves only
to load: a miss catches up and makes the key again, so nothing is ever saved under it.
"""

import contextlib
import functools
import importlib
import importlib.util
import sys
from collections import UserList
from collections.abc import Callable
from types import ModuleType
from typing import Any

from numba.core import entrypoints
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import nrtdynmod, rtsys

_is_put_off = False
# Takes out what stands in until the refresh.
_stand_ins = contextlib.ExitStack()


def put_off() -> bool:
    """Do the part of a refresh that keys and loaded code need. Say whether the rest is to come."""
    _begin()
    if not _is_put_off:
        cpu_target.target_context.refresh()
    return _is_put_off


@functools.cache
def _begin() -> None:
    global _is_put_off
    _start_the_runtime()
    # It tells `typeof` about callbacks.
    importlib.import_module("numba.experimental.function_type")
    _is_put_off = True
    for owner, name in _gates():
        _add(owner, name, functools.partial(_catch_up_and_call, getattr(owner, name)))
    for package in ("core", "cpython", "misc", "np"):
        _import_on_demand(importlib.import_module(f"numba.{package}"))
    entrypoints.init_all()


def _start_the_runtime() -> None:
    """Give it its symbols now, and its library, which loaded code has a copy of, on first use."""
    build, context = nrtdynmod.compile_nrt_functions, cpu_target.target_context

    def library(runtime: Any) -> Any:
        # First, or else building it would pass a gate, and so build it again.
        catch_up()
        if runtime._library is None:
            runtime._library = build(context)
        return runtime._library

    type(rtsys).library = property(library)
    nrtdynmod.compile_nrt_functions = lambda context: None
    try:
        rtsys.initialize(context)
    finally:
        nrtdynmod.compile_nrt_functions = build


def catch_up() -> bool:
    """Refresh, if that was put off, and say whether it was."""
    global _is_put_off
    with global_compiler_lock:
        if not _is_put_off:
            return False
        _is_put_off = False
        _stand_ins.close()
        # Now, since code that is built next may call into it without linking it.
        _ = rtsys.library
        cpu_target.target_context.refresh()
        return True


def catch_up_before(owner: object, name: str, needs_it: Callable[[Any], bool]) -> None:
    """Catch up before an item that `needs_it` is appended to the list `owner.name`."""

    class Watched(UserList[Any]):
        def append(self, item: Any) -> None:
            if needs_it(item):
                catch_up()
            self.data.append(item)

    if _is_put_off:
        watched = Watched()
        watched.data = getattr(owner, name)
        setattr(owner, name, watched)
        _stand_ins.callback(setattr, owner, name, watched.data)


def _import_on_demand(package: ModuleType) -> None:
    """Some programs use a submodule that only the refresh has imported."""

    def find(name: str) -> ModuleType:
        if name.startswith("_") or not importlib.util.find_spec(f"{package.__name__}.{name}"):
            raise AttributeError(f"module {package.__name__!r} has no attribute {name!r}")
        module = importlib.import_module(f"{package.__name__}.{name}")
        _import_on_demand(module)
        return module

    if _is_put_off and "__path__" in vars(package) and "__getattr__" not in vars(package):
        _add(package, "__getattr__", find)


def _add(owner: object, name: str, value: object) -> None:
    setattr(owner, name, value)
    _stand_ins.callback(delattr, owner, name)


def _gates() -> list[tuple[Any, str]]:
    """The ways in for code that types or builds by itself, counting on an earlier refresh."""
    typing = ("resolve_function_type", "resolve_getattr", "resolve_value_type")
    return [
        (cpu_target.target_context.codegen(), "create_library"),
        *((cpu_target.typing_context, name) for name in typing),
    ]


def _catch_up_and_call(method: Any, /, *args: Any, **kwargs: Any) -> Any:
    catch_up()
    return method(*args, **kwargs)


def has_blas() -> bool:
    """Whether NumPy's functions compile to calls of SciPy's BLAS. Until a refresh, a guess."""
    found = getattr(sys.modules.get("numba.np.arraymath"), "_HAVE_BLAS", None)
    return _can_find_scipy() if found is None else bool(found)


@functools.cache
def _can_find_scipy() -> bool:
    if "scipy" in sys.modules:
        return sys.modules["scipy"] is not None
    return importlib.util.find_spec("scipy") is not None
