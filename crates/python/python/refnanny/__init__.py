"""jitkit's reference-count checker, under the name that Cython's generated code looks for first.

Build an extension with `-DCYTHON_REFNANNY=1`. `docs/refnanny.md` has the rest.

PYTEST_DONT_REWRITE: `JITKIT_REFNANNY` imports this before pytest starts, which would warn of that.
"""

import atexit
import contextlib
import os
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from jitkit import _native
from jitkit._text import encodable, readable
from refnanny._reports import Report, located

__all__ = [
    "LOG_ALL",
    "LOG_NONE",
    "Context",
    "RefNannyAPI",
    "Report",
    "findings",
    "loglevel",
    "reflog",
    "watch",
]

LOG_NONE, LOG_ALL = range(2)
#: Set it to `LOG_ALL`, and each event is appended to `reflog`.
loglevel: int = LOG_NONE
#: The line, `"regref"` or `"delref"`, and the object's `id`, which is 0 for a null.
reflog: list[tuple[int, str, int]] | None = []


class Context:
    """The account of one call, for Python code to keep by hand. It keeps its objects alive."""

    def __init__(
        self, name: str | bytes, line: int = 0, filename: str | bytes | None = None
    ) -> None:
        self.name, self.start, self.filename = name, line, filename
        names = (readable(os.fsdecode(text)) for text in (name, filename or "<unknown>"))
        self._context = _native.RefnannyContext(next(names), next(names), line)
        # Objects are told apart by address, so none may give its address up to another.
        self._seen: dict[int, object] = {}

    def regref(self, obj: object, lineno: int, is_null: bool = False) -> None:
        """Record a reference that was acquired."""
        _log((lineno, "regref", 0 if is_null else id(obj)))
        self._seen[id(obj)] = obj
        self._context.regref(obj, lineno, is_null)

    def delref(self, obj: object, lineno: int, is_null: bool = False) -> bool:
        """Record a reference that was released, and return whether it was held."""
        _log((lineno, "delref", 0 if is_null else id(obj)))
        return self._context.delref(obj, lineno, is_null)

    def end(self) -> str | None:
        """End the call, and return the `REFNANNY:` lines of its faults, if it had any."""
        report = self._context.end()
        self._seen.clear()
        return report and _native.refnanny_text(report).partition("\n")[2]


def findings() -> list[Report]:
    """A report for each function that has had faults, with the repeats of all its calls folded."""
    return [located(report) for report in _native.refnanny_findings()]


@contextlib.contextmanager
def watch() -> Iterator[list[Report]]:
    """Give a list that, once the block ends, has a report for each faulty call in any thread.

    Repeats are in it too, up to 100 reports in all. A forked child's fault is there once.
    """
    reports: list[Report] = []
    watcher = _native.RefnannyWatcher()
    try:
        yield reports
    finally:
        reports += map(located, watcher.take())


def _on_report(report: str) -> None:
    _print(located(report))


def _print(report: Report) -> None:
    text = report.to_json() if "json" in _OPTIONS else str(report)
    sys.stdout.write(encodable(text, sys.stdout) + "\n")


def _log(event: tuple[int, str, int]) -> None:
    if loglevel > LOG_NONE and reflog is not None:
        reflog.append(event)


@atexit.register
def _print_repeats() -> None:
    """A fault is printed when it first happens. Its total is known only now."""
    with contextlib.suppress(AttributeError, OSError, ValueError):
        for report in findings():
            if report["calls"] > 1:
                _print(report)


def _options() -> set[str]:
    value = os.environ.get("JITKIT_REFNANNY", "")
    options = set(value.lower().replace(",", " ").split())
    if not options <= {"fail", "json"}:
        # Cython's code would swallow an exception, and go on with its own checker.
        forms = "`fail`, `json` or `fail,json`"
        print(
            f"jitkit: warning: JITKIT_REFNANNY is {value!r}, but it takes {forms}", file=sys.stderr
        )
    return options


class _Module(ModuleType):
    """Passes `refnanny.loglevel = …` on to the native code, which cannot afford to look it up."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "loglevel":
            _native.refnanny_set_loglevel(int(value > LOG_NONE))
        super().__setattr__(name, value)


_OPTIONS = _options()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.refnanny_after_fork)
sys.modules[__name__].__class__ = _Module
#: The address of the table of C functions.
RefNannyAPI: int = _native.refnanny_connect(
    _on_report, _log, "fail" in _OPTIONS, "json" in _OPTIONS
)
