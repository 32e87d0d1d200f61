"""A cache for Numba that is never stale. `docs/numba.md` says what it tracks.

Importing this does not import Numba. Only `install` is public. The modules, lowest first:

    internals    every private name of Numba's that the others use
    refresh      putting off the import of Numba's implementations
    registries   what has been registered with Numba; `extensions` files the foreign part
    edits        changes to Numba's own source, and patches of it
    rules        how Numba's kinds of object are fingerprinted
    environment  what shapes the code of every function
    request      what Numba is asked to compile; `names` and `key` say what an entry is filed under
    trace        the steps of one compile, and its `compile_warnings`
    recording    turning events into steps; `recorder` and `probes` collect the events
    answers      what extensions' typing functions have returned
    promises     the callees that a loaded function would have compiled
    constants    objects, places and `addresses` that machine code refers to
    library      linking machine code from another process
    state        the one owner of this process's state
    replay       checking a stored trace against this process
    payload      compile results as bytes, with `handles`, `pickling` and `audit`
    spares       the stored code of some promised callees
    job          key, look up, load or compile, save; `wrappers` does so for ufuncs' loops
    hooks        where Numba's compiles come in
"""

import os
import sys
import warnings

from jitkit._import_hook import after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

__all__ = ["install"]

_VARIABLE = "JITKIT_NUMBA"
_EXCLUDE = "JITKIT_NUMBA_EXCLUDE"
#: The minor releases that the plug-in is tested with.
_TESTED = ("0.61", "0.62", "0.63", "0.64", "0.65", "0.66", "0.67", "0.68")


class _Choices:
    """What the calls of `install` have asked for."""

    is_installed = False
    serves_all = False
    #: Packages and modules, in lower case.
    excluded: frozenset[str] = frozenset()


_choices = _Choices()


def install(all: bool = False, exclude: "str | Iterable[str]" = ()) -> None:
    """Serve Numba's `cache=True` from jitkit's cache; with `all`, every jitted function.

    The packages or modules in `exclude` are left to Numba's own cache.

    Call it before or after Numba is imported, but before anything is compiled. It sets
    `JITKIT_NUMBA`, so that worker processes do the same. A bad cache setting raises `ValueError`.
    """
    from jitkit.cache import check_settings

    check_settings()
    _install(all, exclude if isinstance(exclude, str) else ",".join(exclude))
    os.environ[_VARIABLE] = "all" if _choices.serves_all else "on"
    if _choices.excluded:
        os.environ[_EXCLUDE] = ",".join(sorted(_choices.excluded))


def _install_from_environment() -> None:
    """What `jitkit.pth` runs at the start of the interpreter, if the variable is set."""
    value = os.environ[_VARIABLE].strip().lower()
    if value in ("on", "1", "true", "yes", "all"):
        _install(value == "all")
    elif value not in ("off", "0", "false", "no", "") and sys.stderr is not None:
        # An exception here would only be printed too, with a traceback through `site`.
        sys.stderr.write(
            f"jitkit: warning: {_VARIABLE} is {value!r}, but it takes `on`, `all` or `off`\n"
        )


def _install(serve_all: bool, exclude: str = "") -> None:
    names = f"{exclude},{os.environ.get(_EXCLUDE, '')}".lower().replace("-", "_")
    _choices.excluded |= frozenset(names.replace(",", " ").split())
    _choices.serves_all |= serve_all
    if not _choices.is_installed:
        _choices.is_installed = True
        after_import("numba", _patch)


def _patch() -> None:
    """Install the plug-in whole; or, on a Numba that is not as expected, warn and do nothing."""
    version = str(getattr(sys.modules["numba"], "__version__", "of unknown version"))
    try:
        if ".".join(version.split(".")[:2]) not in _TESTED:
            raise ImportError(f"it is tested with {_TESTED[0]} to {_TESTED[-1]}")
        from jitkit.numba.hooks import Hooks

        hooks = Hooks(_choices)
    except Exception as error:
        message = f"jitkit does not fit Numba {version}, and leaves its own cache in place: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    else:
        hooks.install()
