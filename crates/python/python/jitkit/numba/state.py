"""The one owner of the plug-in's state in this process."""

import contextlib
import os
import warnings
from collections.abc import Hashable, Iterator
from typing import Any

from numba.core.dispatcher import Dispatcher

from jitkit.cache import Cache
from jitkit.fingerprint.origin import Origins
from jitkit.numba import internals, promises
from jitkit.numba.answers import Answers
from jitkit.numba.constants import Constants
from jitkit.numba.environment import Environments
from jitkit.numba.extensions import Extensions
from jitkit.numba.library import Linker
from jitkit.numba.recorder import Recorder
from jitkit.numba.refresh import Refresh
from jitkit.numba.rules import NumbaRules
from jitkit.numba.trace import Trace


class State:
    """Making a `State` changes nothing in Numba; `Hooks.install` does."""

    def __init__(self) -> None:
        self.origins = Origins(("jitkit", "llvmlite", "numba", "numpy"))
        self.refresh = Refresh(self._unwatched)
        self.extensions = Extensions(self.origins, self.refresh)
        self.rules = NumbaRules(self.origins, self.extensions, self.refresh, self._digest_of)
        self.environments = Environments(self.rules, self.refresh)
        self.recorder = Recorder(self.rules, self.fail)
        self.answers = Answers(self.recorder, self.extensions)
        self.constants = Constants(self.recorder, self.origins)
        self.linker = Linker(self.refresh)
        #: The options that each of Numba's shared helpers has from its first user, real or loaded.
        self.helper_options: dict[str, Hashable] = {}
        #: Two functions with equal keys but different objects each need their own copy of the code.
        #: This holds the number of the latest copy, by the key.
        self.copies: dict[bytes, int] = {}
        self._stores: dict[tuple[str, str | None], Cache | None] = {}
        self._has_failed = False

    def store(self, default_directory: str) -> Cache | None:
        """Where entries go, unless the cache is off."""
        place = default_directory, os.environ.get("JITKIT_CACHE_DIR")
        if place not in self._stores:
            self._stores[place] = None
            try:
                default = default_directory or None
                store = Cache(compiler="numba", default_directory=default, fetch_ahead=True)
                self._stores[place] = store if store.is_active else None
            except ValueError as error:
                _warn(f"jitkit compiles without a cache: {error}")
        return self._stores[place]

    def fail(self, error: Exception) -> None:
        """Report a fault of the plug-in's own, once. It costs a compile, and never the program."""
        if not self._has_failed:
            self._has_failed = True
            _warn(f"jitkit failed, and compiles without a cache where it does: {error!r}")

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """Turn an exception in the plug-in's own work into one warning."""
        try:
            yield
        except Exception as error:
            self.fail(error)

    def trace_of(self, owner: Any, arguments: tuple[Any, ...]) -> Trace | None:
        """The trace of the result that `owner` has for `arguments`, real or promised."""
        return promises.ledger(owner).traces.get(arguments)

    def can_compile(self, owner: Any, arguments: tuple[Any, ...]) -> bool:
        """Whether a caller could give `owner` a result for `arguments`."""
        is_open = isinstance(owner, Dispatcher) and internals.can_compile(owner)
        return is_open and arguments not in vars(owner)["overloads"]

    def _digest_of(self, result: Any) -> bytes | None:
        return trace.digest if (trace := self.recorder.trace_of(result.library)) else None

    def _unwatched(self) -> contextlib.AbstractContextManager[object]:
        return self.recorder.barrier()


def _warn(message: str) -> None:
    # Under `-W error` it would be raised in the middle of a compile that can go on.
    try:
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    except RuntimeWarning as warning:
        warnings.showwarning(warning, RuntimeWarning, __file__, 0)
