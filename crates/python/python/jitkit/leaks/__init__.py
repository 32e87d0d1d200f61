"""Finds leaked references by repetition, in any extension as it is. See `docs/leaks.md`.

_watch      the heap's old objects, between checks
_search     warms the code up, repeats it, and reads the heap in between
_caches     caches with a limit, which grow for a while and are no leak
_findings   what a leak is, and how it reads
_plugin     `pytest --leaks`
"""

from collections.abc import Callable

from jitkit.leaks._findings import Leak, LeakError
from jitkit.leaks._search import MAX_REPEATS, REPEATS, search
from jitkit.leaks._watch import Watch

__all__ = ["Leak", "LeakError", "check", "find"]


def find(function: Callable[[], object], *, repeats: int = REPEATS) -> list[Leak]:
    """Call `function` again and again, and return what grew or fell at each of `repeats` calls."""
    if not callable(function):
        raise TypeError(f"expected a function of no arguments, not {type(function).__name__}")
    if not 2 <= repeats <= MAX_REPEATS:
        raise ValueError(f"repeats is {repeats}, but it takes 2 to {MAX_REPEATS}")
    with Watch.shared() as watch:
        watch.settle()
        function()
        return search(watch, function, repeats)


def check(function: Callable[[], object], *, repeats: int = REPEATS) -> None:
    """Raise `LeakError` if `find` finds anything."""
    if leaks := find(function, repeats=repeats):
        raise LeakError(leaks)
