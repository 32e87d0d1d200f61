"""`pytest --leaks`: repeats each test that passes, and fails it if it leaks.

The first run is the one that pytest reports. The repeats leave no report, warning or output.
"""

import contextlib
import warnings
from collections.abc import Generator, Iterator
from typing import Any, cast

import pluggy
import pytest
from _pytest import hookspec
from _pytest.nodes import Node
from _pytest.reports import BaseReport
from _pytest.runner import call_and_report

from jitkit.leaks._findings import LeakError, printable
from jitkit.leaks._search import NotCheckedError, Owners, search
from jitkit.leaks._watch import Watch

MARKER = "allow_leaks"
_DISTURBED = (
    "A test failed for another reason than a leak. If it passes without --leaks, the repeats of\n"
    f"an earlier test may have changed what they share: mark that one with {MARKER}."
)


class LeakChecker:
    def __init__(self, watch: Watch, repeats: int) -> None:
        self._watch, self._repeats = watch, repeats
        #: Whether a test's first run has begun, and has made no object of its own yet.
        self._may_settle = False
        self._subtests = _Subtests()
        self._checked = self._excused = 0
        self._not_checked: list[str] = []
        self._has_other_failures = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        is_excused = item.get_closest_marker(MARKER) is not None
        if is_excused:
            self._watch.suspend()
        else:
            self._watch.settle()
        test = _Test(item)
        self._may_settle, self._subtests.failed = not is_excused, False
        with test.running():
            reports = test.set_up_and_call()
            self._may_settle = False
            is_checked = not is_excused and _passed(reports) and not self._subtests.failed
            reports.append(test.tear_down(item.parent if is_checked else nextitem))
        if is_excused:
            _note(reports[0], "excused")
        if is_checked and reports[-1].passed:
            self._check(test, reports[1])
        if not test.shares_fixtures_with(nextitem):
            if is_checked:
                reports[-1] = test.tear_down_the_rest(nextitem, reports[-1])
            self._watch.free_dead(look=True)
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, object, None]:
        """What a lasting fixture has made needs a cushion before the test can release it.

        The test's own objects must get none, or they would not die when it expects them to.
        """
        self._may_settle &= fixturedef.scope != "function"
        yield
        if self._may_settle:
            self._watch.settle()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self) -> None:
        self._may_settle = False

    def _check(self, test: "_Test", report: pytest.TestReport) -> None:
        owners = Owners(test.owners, barriers=(Node, BaseReport))
        try:
            with self._subtests.silenced(test.item.config):
                leaks = search(self._watch, lambda: self._repeat(test), self._repeats, owners)
        except NotCheckedError as reason:
            _note(report, f"not checked: {reason}")
            return
        _note(report, "checked")
        if leaks:
            report.outcome, report.longrepr = "failed", str(LeakError(leaks))
            # Or else pytest would take it for the failure that `xfail` expects.
            vars(report).pop("wasxfail", None)

    def _repeat(self, test: "_Test") -> None:
        with test.leaving_no_trace(), test.running():
            reports = [*test.set_up_and_call(), test.tear_down(test.item.parent)]
        if self._subtests.failed or not _passed(reports):
            raise NotCheckedError("it passes only the first time")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Under pytest-xdist, this is where the controller hears of its workers' checks."""
        self._subtests.pytest_runtest_logreport(report)
        note = getattr(report, "leak_check", "")
        self._has_other_failures |= report.failed and not note and self._checked > 0
        self._checked += note == "checked"
        self._excused += note == "excused"
        if note.startswith("not checked"):
            self._not_checked.append(printable(f"{report.nodeid}: {note}"))

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        parts = [f"leaks: {self._checked:,} test{'' if self._checked == 1 else 's'} checked"]
        parts += [f"{self._excused:,} excused"] if self._excused else []
        parts += [f"{len(self._not_checked):,} not checked"] if self._not_checked else []
        terminalreporter.section(", ".join(parts), sep="-")
        for line in self._not_checked:
            terminalreporter.line(line)
        if self._has_other_failures:
            terminalreporter.line(_DISTURBED)


class _Test:
    """The phases of one test, as `_pytest.runner.runtestprotocol` runs them."""

    def __init__(self, item: pytest.Item) -> None:
        self.item = item
        # A doctest's globals are emptied as it ends.
        self._doctest = getattr(item, "dtest", None)
        self._globals = self._doctest and dict(self._doctest.globs)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        item: Any = self.item
        has_request = hasattr(item, "_request")
        if has_request and not item._request:
            item._initrequest()
        if self._doctest:
            self._doctest.globs.update(self._globals)
        try:
            yield
        finally:
            if has_request:
                item._request, item.funcargs = False, None
            # A method gets a new instance of its class, as each test does.
            instance = vars(item).get("_instance")
            if instance is not None and getattr(item._obj, "__self__", None) is instance:
                del item._instance
                item._obj = None

    @contextlib.contextmanager
    def leaving_no_trace(self) -> Iterator[None]:
        sections, properties = self.item._report_sections, self.item.user_properties
        self.item._report_sections, self.item.user_properties = [], []
        try:
            with warnings.catch_warnings(record=True):
                yield
        finally:
            self.item._report_sections, self.item.user_properties = sections, properties

    def set_up_and_call(self) -> list[pytest.TestReport]:
        reports = [call_and_report(self.item, "setup", log=False)]
        if reports[0].passed:
            reports.append(call_and_report(self.item, "call", log=False))
        return reports

    def tear_down(self, following: Node | None) -> pytest.TestReport:
        """Tear down all that `following` does not need."""
        return call_and_report(self.item, "teardown", log=False, nextitem=following)

    def tear_down_the_rest(
        self, following: Node | None, report: pytest.TestReport
    ) -> pytest.TestReport:
        """Tear down the class's and module's fixtures, which the repeats needed. `report` is that
        of the test's own teardown, and the result is that of both."""
        item, known = self.item, len(self.item._report_sections)
        capture = item.config.pluginmanager.getplugin("capturemanager")
        with capture.item_capture("teardown", item) if capture else contextlib.nullcontext():
            call = pytest.CallInfo.from_call(
                lambda: item.session._setupstate.teardown_exact(cast(Any, following)),
                "teardown",
                reraise=(pytest.exit.Exception, KeyboardInterrupt),
            )
        if call.excinfo and report.passed:
            return pytest.TestReport.from_item_and_call(item, call)
        for when, stream, text in item._report_sections[known:]:
            report.sections.append((f"Captured {stream} {when}", text))
        return report

    def shares_fixtures_with(self, following: pytest.Item | None) -> bool:
        return following is not None and self.item.parent in following.listchain()

    def owners(self) -> list[object]:
        """These lead to the fixtures, the captured logs and output, and every plug-in's state."""
        return [*self.item.listchain(), self.item.config]


class _Subtests:
    """A subtest reports itself as it ends, in a repeat too."""

    def __init__(self) -> None:
        self.failed = False
        self._relay = pluggy.PluginManager("pytest")
        self._relay.add_hookspecs(hookspec)
        self._relay.register(self)

    @pytest.hookimpl
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.failed |= report.failed

    @contextlib.contextmanager
    def silenced(self, config: pytest.Config) -> Iterator[None]:
        hooks = cast(Any, config.pluginmanager.hook)
        real = hooks.pytest_runtest_logreport
        hooks.pytest_runtest_logreport = self._relay.hook.pytest_runtest_logreport
        try:
            yield
        finally:
            hooks.pytest_runtest_logreport = real


def _passed(reports: list[pytest.TestReport]) -> bool:
    return all(report.passed for report in reports)


def _note(report: pytest.TestReport, note: str) -> None:
    """A report's attributes travel with it from a worker of pytest-xdist."""
    vars(report)["leak_check"] = note
