"""Putting off `target_context.refresh()` until something has to be compiled.

It imports all of Numba's implementations, and SciPy for them, which is most of what a warm start
would cost. Loaded code needs almost none of that.

A lookup that is made meanwhile is *provisional*. It serves only to load: a miss catches up and
looks again, so nothing is ever saved under its key.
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

from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from jitkit.numba import internals


class Refresh:
    """The refresh of the CPU target: not begun, put off, or done."""

    def __init__(self, unwatched: Callable[[], contextlib.AbstractContextManager[object]]) -> None:
        """`unwatched` gives the context in which a refresh is no part of any compile."""
        self.is_put_off = False
        self._unwatched = unwatched
        self._has_begun = False
        self._can_find_scipy: bool | None = None
        # Removes the temporary patches that are in place until the refresh.
        self._temporary_patches = contextlib.ExitStack()

    def begin(self) -> bool:
        """Do the part that keys and loaded code need, and say whether this was the first call."""
        if self._has_begun:
            return False
        self._has_begun = True
        self._start_the_runtime()
        # It tells `typeof` about callbacks.
        importlib.import_module("numba.experimental.function_type")
        self.is_put_off = True
        for owner, name in _methods_that_need_it():
            self._add(owner, name, functools.partial(self._catch_up_and_call, getattr(owner, name)))
        for name, module in sys.modules.copy().items():
            if name.partition(".")[0] == "numba":
                self._import_on_demand(module)
        return True

    def catch_up(self) -> bool:
        """Refresh, if that was put off, and say whether it was."""
        with global_compiler_lock:
            if not self.is_put_off:
                return False
            self.is_put_off = False
            self._temporary_patches.close()
            with self._unwatched():
                # Now, since code that is built next may call into it without linking it.
                _ = rtsys.library
                cpu_target.target_context.refresh()
            return True

    def catch_up_before(self, owner: object, name: str, needs_it: Callable[[Any], bool]) -> None:
        """Catch up before an item that `needs_it` is appended to the list `owner.name`."""
        catch_up = self.catch_up

        class Watched(UserList[Any]):
            def append(self, item: Any) -> None:
                if needs_it(item):
                    catch_up()
                self.data.append(item)

        watched = Watched()
        watched.data = getattr(owner, name)
        setattr(owner, name, watched)
        self._temporary_patches.callback(setattr, owner, name, watched.data)

    def has_blas(self) -> bool:
        """Whether NumPy's functions compile to calls of SciPy's BLAS. Until a refresh, a guess."""
        found = getattr(sys.modules.get("numba.np.arraymath"), "_HAVE_BLAS", None)
        if found is None and self._can_find_scipy is None:
            scipy = (
                sys.modules["scipy"]
                if "scipy" in sys.modules
                else importlib.util.find_spec("scipy")
            )
            self._can_find_scipy = scipy is not None
        return bool(self._can_find_scipy if found is None else found)

    def _start_the_runtime(self) -> None:
        """Bind the runtime's symbols now, but build its library lazily: loaded code has a copy."""
        build, context = internals.build_runtime(), cpu_target.target_context

        def library(runtime: Any) -> Any:
            # Refresh first: building the library would trigger a refresh, which builds it again.
            self.catch_up()
            if internals.runtime_library(runtime) is None:
                internals.runtime_library.set(runtime, build(context))
            return internals.runtime_library(runtime)

        type(rtsys).library = property(library)
        internals.build_runtime.set(internals.build_runtime.owner, lambda context: None)
        try:
            rtsys.initialize(context)
        finally:
            internals.build_runtime.set(internals.build_runtime.owner, build)

    def _import_on_demand(self, package: ModuleType) -> None:
        """Some programs use a submodule that only the refresh has imported."""

        def find(name: str) -> ModuleType:
            if name.startswith("_") or not importlib.util.find_spec(f"{package.__name__}.{name}"):
                raise AttributeError(f"module {package.__name__!r} has no attribute {name!r}")
            module = importlib.import_module(f"{package.__name__}.{name}")
            self._import_on_demand(module)
            return module

        members = getattr(package, "__dict__", {})
        if self.is_put_off and "__path__" in members and "__getattr__" not in members:
            self._add(package, "__getattr__", find)

    def _add(self, owner: object, name: str, value: object) -> None:
        setattr(owner, name, value)
        self._temporary_patches.callback(delattr, owner, name)

    def _catch_up_and_call(self, method: Any, /, *args: Any, **kwargs: Any) -> Any:
        self.catch_up()
        return method(*args, **kwargs)


def _methods_that_need_it() -> list[tuple[Any, str]]:
    """The methods that need the refresh, and that a program may call outside any compile."""
    typing = ("resolve_function_type", "resolve_getattr", "resolve_value_type")
    return [
        (cpu_target.target_context.codegen(), "create_library"),
        *((cpu_target.typing_context, name) for name in typing),
    ]
