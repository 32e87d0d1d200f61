"""pytest's options `--refnanny` and `--leaks`. A check is imported only when it is asked for."""

import contextlib
import importlib.util
import os
from typing import Any

import pytest

_REFNANNY = "fail a test during which code built with -DCYTHON_REFNANNY=1 miscounts references"
_LEAKS = "repeat each test, and fail it if objects or reference counts grow at every repeat"
_WATCH = pytest.StashKey[Any]()
_CHECKER = pytest.StashKey[Any]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("jitkit", "reference checks")
    group.addoption("--refnanny", action="store_true", help=_REFNANNY)
    parser.addini("refnanny", _REFNANNY, type="bool", default=False)
    # pytest does not start if two plug-ins have the same option.
    is_taken = importlib.util.find_spec("pytest_leaks") is not None
    names = ["--jitkit-leaks"] if is_taken else ["--leaks", "--jitkit-leaks"]
    group.addoption(*names, dest="jitkit_leaks", action="store_true", help=_LEAKS)
    group.addoption(
        "--leaks-repeats",
        type=int,
        metavar="COUNT",
        help="how many repeats in a row must grow for --leaks to fail a test (default: 5)",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """The checks must see the objects that a `conftest.py` makes, and the children it forks."""
    options = early_config.known_args_namespace
    if getattr(options, "jitkit_leaks", False):
        _watch(early_config)
    if getattr(options, "refnanny", False) or early_config.getini("refnanny") or _faults_fail():
        _checker(early_config)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "allow_leaks(reason=None): --leaks runs this test just once")
    is_asked_for = config.getoption("refnanny") or config.getini("refnanny")
    # The exit status of a worker of pytest-xdist reaches nobody.
    if is_asked_for or _faults_fail():
        _checker(config).must_check = is_asked_for
        config.pluginmanager.register(_checker(config), "refnanny-checker")
    if config.getoption("jitkit_leaks") and not config.getoption("setuponly", False):
        from jitkit.leaks._plugin import LeakChecker
        from jitkit.leaks._search import MAX_REPEATS, REPEATS

        repeats = config.getoption("leaks_repeats")
        if repeats is not None and not 2 <= repeats <= MAX_REPEATS:
            raise pytest.UsageError(
                f"--leaks-repeats is {repeats}, but it takes 2 to {MAX_REPEATS}"
            )
        checker = LeakChecker(_watch(config), repeats or REPEATS)
        config.pluginmanager.register(checker, "jitkit-leak-checker")


def _faults_fail() -> bool:
    return "fail" in os.environ.get("JITKIT_REFNANNY", "").lower()


def _checker(config: pytest.Config) -> Any:
    if _CHECKER not in config.stash:
        from refnanny._plugin import Checker

        config.stash[_CHECKER] = Checker()
    return config.stash[_CHECKER]


def _watch(config: pytest.Config) -> Any:
    if _WATCH not in config.stash:
        from jitkit.leaks._watch import Watch

        cleanup = contextlib.ExitStack()
        config.add_cleanup(cleanup.close)
        try:
            config.stash[_WATCH] = cleanup.enter_context(Watch.shared())
        except RuntimeError as error:
            raise pytest.UsageError(f"--leaks: {error}") from None
    return config.stash[_WATCH]
