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
