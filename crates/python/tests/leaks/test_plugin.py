"""How `pytest --leaks` runs a suite."""

import pytest

LEAK = "import planted, pytest\ndef test_leak(): planted.keep(set())\n"


def test_it_is_off_unless_asked_for(suite):
    (suite.folder / "test_it.py").write_text(LEAK)
    run = suite.pytest()
    assert (run.status, "leaks:" in run.output) == (0, False)


def test_the_option_of_pytest_leaks_is_left_to_it(suite):
    plugin = "def pytest_addoption(parser): parser.addoption('--leaks', dest='leaks')\n"
    (suite.folder / "pytest_leaks.py").write_text(plugin)
    (suite.folder / "test_it.py").write_text(LEAK)
    assert suite.pytest("-ppytest_leaks", "--leaks=:").status == 0
    assert list(suite.pytest("-ppytest_leaks", "--jitkit-leaks").failed) == ["test_leak"]


def test_a_worker_of_xdist_fails_the_test(suite):
    pytest.importorskip("xdist")
    run = suite.run(LEAK, "--numprocesses=1")
    assert (run.status, list(run.failed)) == (1, ["test_leak"])


def test_only_tests_that_pass_and_have_no_marker_are_repeated(suite):
    tests = """
import collections, planted, pytest
RUNS = collections.Counter()

@pytest.fixture(autouse=True)
def count(request): RUNS[request.node.name] += 1

@pytest.mark.allow_leaks(reason="it is meant to")
def test_excused(): planted.keep(set())
def test_fails(): assert 1 == 2
def test_skips(): pytest.skip()
def test_once(): assert RUNS["test_once"] == 1
def test_counts(): assert [RUNS[f"test_{it}"] for it in ("excused", "fails", "skips")] == [1, 1, 1]
"""
    run = suite.run(tests, "--strict-markers")
    assert list(run.failed) == ["test_fails"]
    assert "leaks: 1 test checked, 1 excused, 1 not checked" in run.output
    assert "test_it.py::test_once: not checked: it passes only the first time" in run.output


def test_a_failure_that_repeats_may_have_caused_comes_with_advice(suite):
    tests = "ROWS = []\ndef test_add(): ROWS.append(0); ROWS[2:] = []\n"
    advice = "the repeats of\nan earlier test"
    assert advice in suite.run(tests + "def test_count(): assert len(ROWS) == 1").output
    assert advice not in suite.run(tests + LEAK).output


def test_lasting_fixtures_are_set_up_once_and_freed_in_time(suite):
    tests = """
import pytest
EVENTS = []

class Resource:
    def __del__(self): EVENTS.append("freed")

@pytest.fixture(scope="class")
def resource():
    EVENTS.append("set up")
    yield Resource()
    EVENTS.append("torn down")

@pytest.fixture(scope="module")
def broken():
    yield
    raise OSError("cannot close")

class TestUsers:
    def test_one(self, resource): pass
    def test_two(self, resource): pass

def test_after(): assert EVENTS == ["set up", "torn down", "freed"]
def test_last(broken): pass
"""
    run = suite.run(tests)
    assert list(run.failed) == ["test_last"], run.output
    assert "cannot close" in run.failed["test_last"]


def test_more_repeats_outlast_a_cache_that_fills_slowly(suite):
    tests = "CACHE = []\ndef test_it():\n    if len(CACHE) < 20: CACHE.append(object())"
    assert suite.run(tests).status == 1
    assert suite.run(tests, "--leaks-repeats=20").status == 0
    assert "takes 2 to 1000" in suite.run(tests, "--leaks-repeats=1").output


def test_the_check_outlives_an_allocator_hook_that_was_there_first(suite):
    tests = "import tracemalloc\ndef test_stop(): tracemalloc.stop()\n" + LEAK
    (suite.folder / "test_it.py").write_text(tests)
    output = suite.python("-X", "tracemalloc", "-m", "pytest", "--leaks").stdout
    assert "1 failed, 1 passed" in output, output


def test_a_repr_stays_text(suite):
    tests = """
import planted
class Loud:
    def __repr__(self): return "\\x1b[2J"
LOUD = Loud()
def test_it(): planted.keep(LOUD)
"""
    output = suite.run(tests).output
    assert (r"\x1b[2J" in output, "\x1b" in output) == (True, False)
