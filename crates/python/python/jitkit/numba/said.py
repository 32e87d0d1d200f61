"""The warnings that a compile gives: hearing them, and giving them again."""

import contextlib
import functools
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any, NamedTuple


class Said(NamedTuple):
    """A warning."""

    category: type[Warning]
    text: str
    filename: str
    line: int
    #: What filters take for its module; by default, the file.
    module: str | None


@contextlib.contextmanager
def hearing(hear: Callable[[Said, FrameType], bool]) -> Iterator[None]:
    """Tell `hear` of each warning and its source, and give it only if that returns `True`.

    It comes before the filters, since the next run may have others.
    """
    warn, warn_explicit = warnings.warn, warnings.warn_explicit

    @functools.wraps(warn)
    def heard(message: Any, category: Any = None, stacklevel: int = 1, *a: Any, **k: Any) -> None:
        frame = sys._getframe(1)
        for _ in range(stacklevel - 1):
            frame = frame.f_back or frame
        place = frame.f_code.co_filename, frame.f_lineno, frame.f_globals.get("__name__")
        if hear(_said(message, category, *place), sys._getframe(1)):
            warn(message, category, max(stacklevel, 1) + 1, *a, **k)

    @functools.wraps(warn_explicit)
    def heard_explicit(
        message: Any, category: Any, filename: str, lineno: int, *a: Any, **k: Any
    ) -> None:
        place = filename, lineno, a[0] if a else k.get("module")
        if hear(_said(message, category, *place), sys._getframe(1)):
            warn_explicit(message, category, filename, lineno, *a, **k)

    vars(warnings).update(warn=heard, warn_explicit=heard_explicit)
    try:
        yield
    finally:
        vars(warnings).update(warn=warn, warn_explicit=warn_explicit)


def _said(message: Any, category: Any, filename: str, line: int, module: str | None) -> Said:
    warning = message if isinstance(message, Warning) else (category or UserWarning)(message)
    return Said(type(warning), str(warning), filename, line, module)


def give_again(said: Iterable[Said]) -> None:
    for category, text, filename, line, module in said:
        # Numba's own constructors would decorate the text once more.
        warning = category.__new__(category)
        warning.args = (text,)
        module = module or filename.removesuffix(".py")
        warnings.warn_explicit(warning, category, filename, line, module)
