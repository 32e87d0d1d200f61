"""Recording the warnings that a compile issues, and issuing them again on a hit."""

import contextlib
import functools
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any, NamedTuple


class CompileWarning(NamedTuple):
    """A warning, as plain data."""

    category: type[Warning]
    text: str
    filename: str
    line: int
    #: The module name that warning filters match; by default, the file.
    module: str | None


@contextlib.contextmanager
def intercepting_warnings(
    on_warning: Callable[[CompileWarning, FrameType], bool],
) -> Iterator[None]:
    """Call `on_warning` with each warning and its source frame. Issue it only if that returns true.

    This runs before the warning filters, since the run that hits may have other filters.
    """
    warn, warn_explicit = warnings.warn, warnings.warn_explicit

    @functools.wraps(warn)
    def intercepted_warn(
        message: Any, category: Any = None, stacklevel: int = 1, *a: Any, **k: Any
    ) -> None:
        frame = sys._getframe(1)
        for _ in range(stacklevel - 1):
            frame = frame.f_back or frame
        place = frame.f_code.co_filename, frame.f_lineno, frame.f_globals.get("__name__")
        if on_warning(_as_data(message, category, *place), sys._getframe(1)):
            warn(message, category, max(stacklevel, 1) + 1, *a, **k)

    @functools.wraps(warn_explicit)
    def intercepted_warn_explicit(
        message: Any, category: Any, filename: str, lineno: int, *a: Any, **k: Any
    ) -> None:
        place = filename, lineno, a[0] if a else k.get("module")
        if on_warning(_as_data(message, category, *place), sys._getframe(1)):
            warn_explicit(message, category, filename, lineno, *a, **k)

    vars(warnings).update(warn=intercepted_warn, warn_explicit=intercepted_warn_explicit)
    try:
        yield
    finally:
        vars(warnings).update(warn=warn, warn_explicit=warn_explicit)


def _as_data(
    message: Any, category: Any, filename: str, line: int, module: str | None
) -> CompileWarning:
    warning = message if isinstance(message, Warning) else (category or UserWarning)(message)
    return CompileWarning(type(warning), str(warning), filename, line, module)


def issue_again(recorded: Iterable[CompileWarning]) -> None:
    for category, text, filename, line, module in recorded:
        # Numba's own constructors would decorate the text once more.
        warning = category.__new__(category)
        warning.args = (text,)
        module = module or filename.removesuffix(".py")
        warnings.warn_explicit(warning, category, filename, line, module)
