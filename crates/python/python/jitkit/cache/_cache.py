"""`Cache`: the layers that the settings describe, for one compiler."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Collection
from typing import NamedTuple

from jitkit import _native
from jitkit._text import readable, utf8
from jitkit.cache._inputs import Inputs, encode_inputs
from jitkit.cache._lookup import Lookup, as_bytes

_Path = str | os.PathLike[str]


class Unit(NamedTuple):
    """What is compiled, where a name alone is not enough."""

    module: str
    name: str
    #: For a second kind of artifact of the same function, such as its wrapper.
    kind: str = ""


class Cache:
    """Compiled code on disk, shared by threads and processes.

    `directory` takes the place of `JITKIT_CACHE_DIR`, and `default_directory` that of the user's
    cache folder. The other settings come from the environment, and a bad one raises `ValueError`.
    `compiler` keeps this compiler's entries apart from others'. With `fetch_ahead`, the first
    lookup on a remote also starts to fetch what earlier runs of the program went on to use.
    """

    def __init__(
        self,
        directory: _Path | None = None,
        compiler: str = "python",
        *,
        default_directory: _Path | None = None,
        fetch_ahead: bool = False,
    ) -> None:
        if not isinstance(compiler, str):
            raise TypeError(f"compiler must be a str, not {type(compiler).__name__}")
        self._compiler = compiler
        chosen, default = (
            folder if folder is None else os.fsdecode(folder)
            for folder in (directory, default_directory)
        )
        self._store = _native.Store(chosen, default, fetch_ahead)
        _finish_when_a_worker_ends()

    @property
    def compiler(self) -> str:
        """The compiler's name."""
        return self._compiler

    @property
    def is_active(self) -> bool:
        """Whether it has any layer. If not, a host can spare itself the making of its inputs."""
        return self._store.is_active

    def lookup(
        self,
        unit: str | Unit,
        inputs: Inputs,
        *,
        show: Collection[str] = (),
        resolve: Callable[[str], object] | None = None,
        describe: Callable[[str], str] = str,
        reproducible: bool = True,
    ) -> Lookup:
        """Look for an entry, first waiting for anyone who is compiling it. Use it in a `with`.

        `unit` names what is compiled. `inputs` holds everything that shapes the result, as
        `None`, `bool`, `int`, `float`, `str`, `bytes`, a `Fingerprint`, and lists, tuples, sets and
        dicts of them. Any other value raises `TypeError`, since nothing could tell when it changes.

        `show` names the inputs whose text may be stored and logged, besides the signature, target,
        version and flags. `resolve` gives the present value of a dependency that was saved, and
        `describe` its name in a miss. Unless the compiler is `reproducible`, `JITKIT_CACHE=verify`
        loads as usual.
        """
        search = self._store.lookup(self._names(unit), encode_inputs(inputs, show), reproducible)
        return Lookup(search, resolve, describe)

    def get_or_compile(
        self,
        unit: str | Unit,
        inputs: Inputs,
        compile: Callable[[], bytes],
        *,
        show: Collection[str] = (),
    ) -> bytes:
        """Return what `compile()` once gave for this unit and these inputs, or else call it.

        Of all who ask at once, one compiles; the others wait, without holding the GIL. Trouble in
        the cache raises nothing. What `compile` raises passes through.
        """
        with self.lookup(unit, inputs, show=show) as found:
            if found.payload is not None:
                return found.payload
            code = as_bytes(compile(), "compile() must return")
            found.save(code)
            return code

    def refuse(self, unit: str | Unit, inputs: Inputs, reason: str) -> None:
        """Report a compile as uncachable with no lookup, as when some input has no fingerprint."""
        self._store.refuse(self._names(unit), encode_inputs(inputs, ()), readable(reason))

    def flush(self, unit: str | Unit) -> None:
        """Remove a unit's entries from the local folder."""
        self._store.flush(self._names(unit))

    def path(self, unit: str | Unit) -> str | None:
        """The folder of a unit's entries, if the cache has one. It may not exist yet."""
        return self._store.path(self._names(unit))

    def _names(self, unit: str | Unit) -> tuple[str, str, str, str]:
        if isinstance(unit, str):
            unit = Unit("", unit)
        if not isinstance(unit, Unit):
            raise TypeError(f"unit must be a str or a Unit, not {type(unit).__name__}")
        return utf8(self._compiler), utf8(unit.kind), utf8(unit.module), utf8(unit.name)


@functools.cache
def _finish_when_a_worker_ends() -> None:
    """`threading`'s exit handlers are the only ones that `multiprocessing` runs in every Python."""
    # It fails during shutdown, when the C library's handler is still to come.
    with contextlib.suppress(RuntimeError):
        threading._register_atexit(_native.finish)  # type: ignore[attr-defined]
