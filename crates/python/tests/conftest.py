"""Keeps the user's settings and cache out of the tests, and reports each skip as "not run"."""

import os

import pytest


@pytest.fixture(autouse=True)
def private_settings(monkeypatch, tmp_path_factory):
    for name in list(os.environ):
        if name.startswith("JITKIT_") and not name.startswith("JITKIT_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("JITKIT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


def pytest_terminal_summary(terminalreporter):
    """Here all workers' skips have come together, with those of whole modules."""
    if path := os.environ.get("JITKIT_TEST_NOT_RUN"):
        with open(path, "a", encoding="utf-8") as not_run:
            for report in terminalreporter.stats.get("skipped", []):
                _, _, reason = report.longrepr
                line = f"{report.nodeid}: {reason.removeprefix('Skipped: ')}"
                print(*line.split(), file=not_run)
