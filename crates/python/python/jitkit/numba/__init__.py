"""A cache for Numba that is never stale. `docs/numba.md` says what it tracks.

Importing this does not import Numba.
"""

import os
import sys

from jitkit._import_hook import after_import

__all__ = ["install"]

_VARIABLE = "JITKIT_NUMBA"
_installed = False
_serve_all = False


def install(all: bool = False) -> None:
    """Serve Numba's `cache=True` from jitkit's cache; with `all`, every jitted function.

    Call it before or after Numba is imported, but before anything is compiled. It sets
    `JITKIT_NUMBA`, so that worker processes do the same. A bad cache setting raises `ValueError`.
    """
    from jitkit.cache import check_settings

    check_settings()
    _install(all)
    os.environ[_VARIABLE] = "all" if _serve_all else "on"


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


def _install(serve_all: bool) -> None:
    global _installed, _serve_all
    _serve_all |= serve_all
    if not _installed:
        _installed = True
        after_import("numba", _patch)


def _serves_all() -> bool:
    """Whether functions without `cache=True` are to be cached."""
    return _serve_all


def _patch() -> None:
    from jitkit.numba import _seams

    _seams.patch_if_possible()
