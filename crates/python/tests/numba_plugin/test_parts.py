"""Numba's own implementations are entries too, and excluded packages are left to Numba."""

import json
import subprocess
import sys

import pytest

SORTS = "@njit(cache=True)\ndef f(a): return np.sort(a)[0] + {}"


def test_after_an_edit_only_the_programs_own_code_is_compiled(project):
    project.write("m", SORTS.format(1))
    assert len(project.call("m.f(np.ones(2))").compiled) > 3
    project.write("m", SORTS.format(2))
    run = project.call("m.f(np.ones(2))")
    assert (run.value, run.compiled) == (3, ["f"])


def test_an_implementation_keeps_the_flags_of_its_caller(project):
    source = """
        def total(a): return np.sum(a)
        fast, strict = njit(cache=True, fastmath=True)(total), njit(cache=True)(total)
        A = np.random.default_rng(0).normal(size=1000) * 1e16
    """
    project.write("m", source)
    expected = project.call("m.strict(m.A)", JITKIT_NUMBA=None).value
    assert project.call("m.fast(m.A)").value != expected
    assert project.call("m.strict(m.A)").value == expected


def test_an_implementation_that_reaches_the_programs_code_follows_its_edits(project):
    source = """
        key = njit(lambda x: x * {})
        f = njit(cache=True)(lambda: sorted([1, 2], key=key)[0])
    """
    for sign, first in [(1, 1), (-1, 2)]:
        project.write("m", source.format(sign))
        assert project.call("m.f()").value == first


def test_nothing_is_stored_for_a_function_that_has_no_cache(project):
    project.write("m", SORTS.format(1).replace("cache=True", ""))
    project.call("m.f(np.ones(2))")
    assert project.entries() == []


@pytest.mark.parametrize(
    ("prelude", "variables"),
    [
        ("", {"JITKIT_NUMBA_EXCLUDE": "other, My-Package"}),
        ("import jitkit; jitkit.numba.install(exclude=['my_package'])\n", {}),
    ],
    ids=["variable", "install"],
)
def test_an_excluded_package_keeps_numbas_own_cache(project, prelude, variables):
    source = """
        class Refused(Exception): pass
        A = np.ones(10**6)
        @njit(cache=True)
        def f(x):
            if x: raise Refused("no")
        reads_in_place = njit(cache=True)(lambda: A[0])
        plain = njit(lambda: 1)
    """
    project.write("my_package/m", source)
    code = """
from my_package import m
import traceback
def run():
    try: m.plain(), m.reads_in_place(), m.f(1)
    except m.Refused as error: return traceback.extract_tb(error.__traceback__)[-1].lineno
report(run)
"""
    cold = project.run(prelude + code, JITKIT_NUMBA="all", **variables)
    assert (project.entries(), "dynamic globals" in cold.warnings[0]) == ([], True)
    # What Numba has stored works without the plug-in too.
    warm = project.run(code, JITKIT_NUMBA=None)
    assert (cold.value, warm.value, "f" in warm.compiled) == (9, 9, False)


def test_the_time_saved_counts_each_compile_once_and_no_waiting(project):
    source = """
        import time
        def slow(): pass
        @overload(slow)
        def _():
            end = time.thread_time() + 1
            while time.thread_time() < end: pass
            time.sleep(2)
            return lambda: 1
        g = njit(lambda: slow())
        h = njit(lambda: g() + 1)
        f = njit(lambda: h() + 2)
    """
    project.write("m", source)
    program = "import m, time; m.f(); m.h(); m.g(); print(time.thread_time())"
    command = [sys.executable, "-m", "jitkit", "run", "--json", "--", sys.executable, "-c", program]
    cold, warm = (
        subprocess.run(
            command,
            cwd=project.source,
            env=project.environment(JITKIT_LOG=None),
            capture_output=True,
        )
        for _ in range(2)
    )
    assert 1 <= json.loads(warm.stderr)["saved_seconds"] <= float(cold.stdout)
