"""`pytest --refnanny`, as the installed wheel's entry point provides it."""

import re

import pytest

from .extension import LINE

TESTS = """
import faults

def test_before(): faults.clean([])
def test_faulty(): faults.null()
def test_between(): faults.clean([])
def test_repeat(): faults.null()
"""


@pytest.fixture
def run_pytest(faults, tmp_path):
    def run(tests, *options):
        (tmp_path / "test_it.py").write_text(tests)
        child = faults.python("-m", "pytest", "-rA", *options, cwd=tmp_path)
        found = re.findall(r"^(PASSED|FAILED|ERROR) test_it.py::test_(\w+)", child.stdout, re.M)
        return child, sorted(f"{name} {outcome.lower()}" for outcome, name in found)

    return run


def test_it_is_off_unless_asked_for(run_pytest):
    child, outcomes = run_pytest(TESTS)
    assert outcomes == ["before passed", "between passed", "faulty passed", "repeat passed"]
    assert child.returncode == 0


def test_the_variable_alone_fails_faulty_tests_and_raises_no_warning(run_pytest, monkeypatch):
    monkeypatch.setenv("JITKIT_REFNANNY", "fail")
    _, outcomes = run_pytest(TESTS, "-Werror")
    assert outcomes == ["before passed", "between passed", "faulty failed", "repeat failed"]


@pytest.mark.parametrize("option", ["--refnanny", "--override-ini=refnanny=true"])
def test_just_the_faulty_tests_fail_even_for_a_repeat(run_pytest, option):
    child, outcomes = run_pytest(TESTS, option, "--show-capture=no")
    assert outcomes == ["before passed", "between passed", "faulty failed", "repeat failed"]
    assert child.returncode == 1
    assert re.search(rf"test_repeat _+\n.*\nREFNANNY: NULL .* {LINE['null']}\n", child.stdout)


def test_a_fault_in_a_fixture_is_an_error_of_its_test(run_pytest):
    tests = """
import faults, pytest

@pytest.fixture
def faulty():
    yield
    faults.null()

def test_user(faulty): pass
def test_other(): pass
"""
    _, outcomes = run_pytest(tests, "--refnanny")
    assert outcomes == ["other passed", "user error", "user passed"]


def test_xfail_does_not_excuse_a_fault(run_pytest):
    tests = "import faults, pytest\n@pytest.mark.xfail\ndef test_it(): faults.null(); assert False"
    child, outcomes = run_pytest(tests, "--refnanny")
    assert (child.returncode, outcomes) == (1, ["it failed"])


def test_a_fault_on_import_fails_the_run_and_no_test(run_pytest):
    child, outcomes = run_pytest("import faults; faults.null()\ndef test_it(): pass", "--refnanny")
    assert (child.returncode, outcomes) == (1, ["it passed"])
    assert "faults outside of any test" in child.stdout


@pytest.fixture(params=["alone", "xdist"])
def workers(request):
    if request.param == "alone":
        return []
    pytest.importorskip("xdist")
    return ["--numprocesses=2"]


def checked_calls(child):
    (calls,) = re.findall(r"refnanny: checked ([\d,]+) calls in 1 module ", child.stdout)
    return int(calls.replace(",", ""))


def test_the_calls_of_workers_and_forked_children_are_counted(run_pytest, workers):
    tests = """
import faults, os
def test_it():
    for _ in range(1000): faults.clean([])
    if not os.fork():
        for _ in range(2000): faults.clean([])
        os._exit(0)
    os.wait()
"""
    child, _ = run_pytest(tests, "--refnanny", *workers)
    # A call of `clean` is that of its wrapper too, and importing makes a few.
    assert (child.returncode, checked_calls(child) // 100) == (0, 60)


def test_a_run_that_checked_nothing_fails(run_pytest, workers):
    child, outcomes = run_pytest("def test_it(): pass", "--refnanny", *workers)
    assert (child.returncode, outcomes) == (1, ["it passed"])
    assert "checked 0 calls in 0 modules" in child.stdout
    assert "-DCYTHON_REFNANNY=1" in child.stdout


def test_listing_the_tests_needs_no_checked_call(run_pytest):
    assert run_pytest("def test_it(): pass", "--refnanny", "--collect-only")[0].returncode == 0


def test_a_fault_in_a_conftest_fails_the_run(run_pytest, tmp_path):
    (tmp_path / "conftest.py").write_text("import faults; faults.null()")
    child, outcomes = run_pytest("def test_it(): pass", "--refnanny")
    assert (child.returncode, outcomes) == (1, ["it passed"])


@pytest.mark.parametrize("by_variable", [False, True], ids=["option", "variable"])
def test_a_fault_on_import_in_a_worker_fails_the_run(run_pytest, monkeypatch, by_variable):
    pytest.importorskip("xdist")
    monkeypatch.setenv("JITKIT_REFNANNY", "fail" * by_variable)
    options = ["--numprocesses=2", *["--refnanny"] * (not by_variable)]
    child, outcomes = run_pytest("import faults; faults.null()\ndef test_it(): pass", *options)
    assert (child.returncode, outcomes) == (1, ["it passed"])
    assert child.stdout.count("REFNANNY: NULL") == 1


def test_a_fault_in_a_forked_child_fails_the_test(run_pytest):
    tests = """
import os
def test_parent():
    if not os.fork():
        import faults
        os.closerange(0, 1000)
        faults.null()
        os._exit(0)
    os.wait()
def test_other(): pass
"""
    child, outcomes = run_pytest(tests, "--refnanny")
    assert outcomes == ["other passed", "parent failed"]
    assert "REFNANNY: NULL" in child.stdout


def test_a_fault_in_a_child_that_a_conftest_forks_fails_the_run(run_pytest, tmp_path):
    conftest = "import faults, os\nif not os.fork(): faults.null(); os._exit(0)\nos.wait()"
    (tmp_path / "conftest.py").write_text(conftest)
    child, outcomes = run_pytest("def test_it(): pass", "--refnanny")
    assert (child.returncode, outcomes) == (1, ["it passed"])
    assert "REFNANNY: NULL" in child.stdout


def test_a_fault_in_a_run_whose_report_is_dropped_fails_the_run(run_pytest, tmp_path):
    """So do `--leaks`, and the plug-ins that give a test a second chance."""
    conftest = """
from _pytest.runner import runtestprotocol
def pytest_runtest_protocol(item): runtestprotocol(item, log=False)
"""
    (tmp_path / "conftest.py").write_text(conftest)
    tests = "import faults\nONCE = [faults.null]\ndef test_it():\n    if ONCE: ONCE.pop()()"
    child, outcomes = run_pytest(tests, "--refnanny")
    assert (child.returncode, outcomes) == (1, ["it passed"])
    assert "In a repeat of test_it.py::test_it" in child.stdout
