"""The objects that take the place of Numba's `FunctionCache`."""

import warnings
from types import FunctionType
from typing import Any

from numba.core import config
from numba.core.errors import NumbaWarning

from jitkit.cache import Cache, Unit
from jitkit.fingerprint.origin import module_name
from jitkit.numba.state import State


class FunctionCache:
    """One function's cache. It touches no file until the function is compiled."""

    def __init__(self, state: State, function: FunctionType, *, asked_for: bool = True) -> None:
        self.is_enabled = True
        self._state = state
        self._function = function
        self._default_directory: str = config.CACHE_DIR
        #: The reasons that have been warned of; `None` where nobody asked for a cache.
        self._warned: set[str] | None = set() if asked_for else None

    @property
    def store(self) -> Cache | None:
        """Where its entries go, unless the cache is off."""
        return self._state.store(self._default_directory)

    def unit(self, kind: str = "") -> Unit:
        """The unit of the function, or of one kind of wrapper of it."""
        return Unit(module_name(self._function.__globals__), self._function.__qualname__, kind)

    def warn(self, reason: str) -> None:
        """Say once, as Numba would, that the function cannot be cached."""
        if self._warned is not None and reason not in self._warned:
            self._warned.add(reason)
            code = self._function.__code__
            message = f'Cannot cache compiled function "{self._function.__name__}" as {reason}'
            warnings.warn_explicit(message, NumbaWarning, code.co_filename, code.co_firstlineno)

    def debug_log(self, origin: str, kind: str = "") -> None:
        """Print the lines that `NUMBA_DEBUG_CACHE` asks for. The folder's listing is the index."""
        if config.DEBUG_CACHE and origin != "uncachable" and (store := self.store):
            verb = "loaded from" if origin == "loaded" else "saved to"
            path = store.path(self.unit(kind))
            print(f"[cache] index {verb} {path!r}\n[cache] data {verb} {path!r}")

    # The rest is Numba's interface.

    @property
    def cache_path(self) -> str | None:
        store = self.store
        return store.path(self.unit()) if store else None

    def enable(self) -> None:
        self.is_enabled = True

    def disable(self) -> None:
        self.is_enabled = False

    def flush(self) -> None:
        if store := self.store:
            store.flush(self.unit())

    def load_overload(self, sig: Any, target_context: Any) -> None:
        """A compile that goes around the plug-in has no key, and so misses."""

    def save_overload(self, sig: Any, data: Any) -> None:
        """Such a compile cannot be saved either."""


class Handover:
    """Stands in for a cache during one call of Numba's own `compile`.

    Numba then does its usual bookkeeping, whether it is handed a result or makes one.
    """

    def __init__(self, cache: Any, loaded: Any = None) -> None:
        self.cache = cache
        self.result = loaded
        self.was_compiled = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self.cache, name)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self.result = self.result or self.cache.load_overload(sig, target_context)
        return self.result

    def save_overload(self, sig: Any, data: Any) -> None:
        self.result, self.was_compiled = data, True
        self.cache.save_overload(sig, data)
