"""What `pytest --leaks` reports, and what it does not."""

import ast
import re
import subprocess

import pytest

from .suite import CC, HERE, Suite

LEAKING, SOUND = ((HERE / name).read_text() for name in ("leaking.py", "sound.py"))
CASES = [it for it in ast.parse(LEAKING).body if getattr(it, "name", "").startswith("test_")]


@pytest.fixture(scope="module")
def leaking(planted, tmp_path_factory):
    return Suite(tmp_path_factory.mktemp("leaking"), planted).run(LEAKING)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_leak_has_its_type_number_and_line(leaking, case):
    lines = list(enumerate(LEAKING.splitlines(), 1))[case.lineno : case.end_lineno]
    here = next((number for number, text in lines if text.endswith("# here")), None)
    pattern = ast.get_docstring(case, clean=False).replace("HERE", f".*test_it.py:{here}")
    assert re.fullmatch(pattern, leaking.failures[case.name] or ""), leaking.failures[case.name]


def test_the_process_survives_references_released_too_often(leaking):
    assert leaking.status == 1, leaking.output


@pytest.mark.parametrize("options", [[], ["--numprocesses=1"]], ids=["alone", "xdist"])
def test_what_caches_and_pytest_keep_raises_no_alarm(suite, options):
    if options:
        pytest.importorskip("xdist")
    run = suite.run(SOUND, "--doctest-modules", *options)
    assert (run.status, run.failed) == (0, {}), run.output
    assert f"leaks: {len(run.failures)} tests checked -" in run.output, run.output
    assert run.output.count("DeprecationWarning: old") == 1


def test_cython_code_is_checked_as_it_is(suite):
    pytest.importorskip("Cython")
    source = (
        "from cpython.ref cimport Py_INCREF\ndef keep(x): Py_INCREF(x)\ndef wrap(x): return [x]"
    )
    (suite.folder / "ext.pyx").write_text(source)
    assert suite.python("-m", "cython", "ext.pyx").returncode == 0
    subprocess.run([*CC, "ext.c", "-o", "ext.so"], cwd=suite.folder, check=True)
    tests = "import ext\ndef test_keep(): ext.keep(set())\ndef test_wrap(): ext.wrap(set())"
    assert list(suite.run(tests).failed) == ["test_keep"]
