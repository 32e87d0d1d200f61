"""A suite in which nothing leaks, though much is kept."""

import abc
import asyncio
import collections
import concurrent.futures
import dataclasses
import datetime
import filecmp
import functools
import gc
import itertools
import logging
import re
import struct
import subprocess
import sys
import tracemalloc
import typing
import unittest
import warnings
import weakref
import zipfile
import zipimport
from unittest import mock

import planted
import pytest

SHARED, RECENT, COUNTER, LATEST = ["lives on"], collections.deque(maxlen=99), itertools.count(), {}
STOCK, ZONE = [SHARED] * 99, datetime.timezone(datetime.timedelta(hours=1))
SLOW_TO_FILL = []


@functools.cache
def table():
    return list(range(1000))


@functools.lru_cache(maxsize=500)
def bounded(key):
    return [key]


@pytest.fixture(scope="session")
def journal():
    return []


@pytest.fixture
def entry(journal):
    journal.append({"opened": SHARED})
    yield journal[-1]
    journal.append("closed" * len(journal))


def test_correct_extension():
    planted.pair(SHARED)
    planted.remember_last(bytearray(9))


def test_caches_that_fill_once():
    import json

    table()
    re.compile("a+b")
    json.dumps({"a": [1.5]})


def test_cache_that_fills_in_four_runs():
    if len(SLOW_TO_FILL) < 4:
        SLOW_TO_FILL.append(object())


def test_caches_with_a_limit():
    bounded(object())
    RECENT.append([SHARED])
    re.compile(f"a{next(COUNTER)}")


def test_caches_of_the_standard_library(tmp_path):
    struct.calcsize(f"{next(COUNTER)}i")
    with zipfile.ZipFile(path := tmp_path / "archive.zip", "w") as archive:
        archive.writestr("module.py", "")
    assert filecmp.cmp(path, path, shallow=False)
    zipimport.zipimporter(str(path))


def test_cache_that_the_first_run_made():
    if "cache" not in LATEST:
        LATEST["cache"] = functools.lru_cache(maxsize=500)(id)
    LATEST["cache"](object())


def test_latest_value():
    LATEST["value"] = [next(COUNTER) + 0.5, LATEST]


def test_container_that_empties():
    STOCK.pop()


def test_output_logs_and_warnings(caplog, capsys, record_property):
    print("noise")
    logging.getLogger("app").error("%s", SHARED, exc_info=ValueError())
    warnings.warn(f"old {next(COUNTER)}", DeprecationWarning, stacklevel=1)
    record_property("key", SHARED)
    assert len(caplog.records) == 1


def test_folders(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path_factory.mktemp("path"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOME_NAME", str(tmp_path))
    with pytest.raises(ImportError):
        import absent  # noqa: F401


def test_fixtures_that_collect(entry, journal):
    journal += [mock.MagicMock(), datetime.datetime.now(ZONE), lambda: entry]


def test_classes_and_cycles():
    @dataclasses.dataclass
    class Node(abc.ABC):  # noqa: B024
        other: object = None

    node = Node()
    node.other = node
    assert not isinstance(node, collections.abc.Sequence)
    assert typing.List[Node]  # noqa: UP006


def test_objects_still_die_at_once():
    reference = weakref.ref(set())
    assert reference() is None
    gc.collect()


@pytest.fixture(scope="module")
def late():
    return []


def test_objects_still_die_after_a_lasting_fixture_is_asked_for(request):
    reference = weakref.ref(value := set())
    request.getfixturevalue("late")
    del value
    assert reference() is None


def test_threads_tasks_and_processes():
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        assert list(pool.map(abs, [-1])) == [1]
    asyncio.run(asyncio.sleep(0))
    subprocess.run([sys.executable, "-S", "-c", ""], check=True)


def test_tracemalloc():
    tracemalloc.start()
    tracemalloc.stop()


@pytest.mark.parametrize("value", [SHARED, 1, None])
def test_parameters(value):
    with mock.patch("os.getcwd", return_value=value), pytest.raises(ZeroDivisionError):
        1 / 0  # noqa: B018


@pytest.mark.parametrize("parameter", [[]])
def test_parameter_that_collects(parameter):
    parameter.append(object())


class TestClass:
    def test_has_a_new_instance(self):
        assert not hasattr(self, "seen")
        self.seen = True


class Case(unittest.TestCase):
    def setUp(self):
        self.items = [SHARED]
        self.addCleanup(self.items.clear)

    def test_case(self):
        for number in range(2):
            with self.subTest(number=number):
                assert self.items


def documented():
    """
    >>> planted.pair(1)
    (1, 1)
    """
