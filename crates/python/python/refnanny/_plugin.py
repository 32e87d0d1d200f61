"""`pytest --refnanny`: fails the test during which a fault happened, and says what was checked."""

from collections.abc import Generator
from typing import Any

import pytest

import refnanny
from jitkit import _native
from refnanny._reports import located

_NOTHING_CHECKED = (
    "No checked code ran. Build the Cython extension with CFLAGS=-DCYTHON_REFNANNY=1,\n"
    "or use --leaks, which needs no special build."
)


class Checker:
    def __init__(self) -> None:
        #: Whether a run fails that has checked nothing.
        self.must_check = False
        self._watcher = _native.RefnannyWatcher()
        # Another plug-in may have imported checked code.
        self._outside = list(map(str, refnanny.findings()))
        #: Faults in reports that pytest has not logged: a plug-in that repeats tests drops some.
        self._unlogged: list[str] = []
        self._calls = 0
        self._modules: set[str] = set()
        self._is_idle = False

    def _take(self) -> list[str]:
        return list(dict.fromkeys(str(located(report)) for report in self._watcher.take()))

    def pytest_runtest_logstart(self) -> None:
        """What happened since the last test, as while importing, is no test's fault."""
        self._outside += self._take()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._unlogged.clear()

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._outside += [f"In a repeat of {nodeid}:\n{text}" for text in self._unlogged]
        self._unlogged.clear()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, object, None]:
        outcome = yield
        report: pytest.TestReport = outcome.get_result()  # type: ignore[attr-defined]
        if text := "\n".join(self._take()):
            self._unlogged.append(text)
            if report.failed:
                report.sections.append(("refnanny", text))
            else:
                report.outcome, report.longrepr = "failed", text
                # Or else pytest would take it for the failure that `xfail` expects.
                vars(report).pop("wasxfail", None)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """A worker of pytest-xdist has ended. One that crashed has sent nothing."""
        self._add(*getattr(node, "workeroutput", {}).pop("refnanny", (0, [], [])))

    def _add(self, calls: int, modules: list[str], outside: list[str]) -> None:
        self._calls += calls
        self._modules.update(modules)
        self._outside += outside

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        calls, modules = _native.refnanny_checked()
        self._add(calls, list(modules), self._take())
        if (to_controller := getattr(session.config, "workeroutput", None)) is not None:
            to_controller["refnanny"] = (self._calls, list(self._modules), self._outside)
            return
        options = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test")
        runs_tests = not any(session.config.getoption(name, False) for name in options)
        self._is_idle = self.must_check and runs_tests and self._calls == 0
        if (self._outside or self._is_idle) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._outside:
            terminalreporter.section("refnanny: faults outside of any test", red=True)
            # Every worker imports the same modules.
            terminalreporter.line("\n".join(dict.fromkeys(self._outside)))
        calls, modules = _counted(self._calls, "call"), _counted(len(self._modules), "module")
        terminalreporter.section(f"refnanny: checked {calls} in {modules}", sep="-")
        if self._is_idle:
            terminalreporter.line(_NOTHING_CHECKED, red=True)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
