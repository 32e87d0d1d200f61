"""`pytest --refnanny` fails the test during which a reference-counting fault happened."""

from collections.abc import Generator

import pytest

_HELP = "fail a test during which code built with -DCYTHON_REFNANNY=1 miscounts references"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--refnanny", action="store_true", help=_HELP)
    parser.addini("refnanny", _HELP, type="bool", default=False)


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("refnanny") or config.getini("refnanny"):
        config.pluginmanager.register(_Checker(), "refnanny-checker")


class _Checker:
    def __init__(self) -> None:
        from jitkit import _native

        self._watcher = _native.RefnannyWatcher()
        self._outside: list[str] = []

    def _take(self) -> list[str]:
        from refnanny._reports import located

        return list(dict.fromkeys(str(located(it)) for it in self._watcher.take()))

    def pytest_runtest_logstart(self) -> None:
        """What happened since the last test, as while importing, is no test's fault."""
        self._outside += self._take()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, object, None]:
        outcome = yield
        report: pytest.TestReport = outcome.get_result()  # type: ignore[attr-defined]
        if text := "\n".join(self._take()):
            if report.failed:
                report.sections.append(("refnanny", text))
            else:
                report.outcome, report.longrepr = "failed", text
                # Or else pytest would take it for the failure that `xfail` expects.
                vars(report).pop("wasxfail", None)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._outside += self._take()
        if self._outside and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._outside:
            terminalreporter.section("refnanny: faults outside of any test")
            terminalreporter.line("\n".join(self._outside))
