"""The ways to switch the plug-in on, and the parts of Numba's interface that it keeps."""

import pytest

from .project import PRELUDE, REPORT

SOURCE = "@njit(cache=True)\ndef f(x): return x + 1\n@njit\ndef plain(x): return x"
INSTALL = "import jitkit; jitkit.numba.install()\n"


@pytest.mark.parametrize(
    "prelude",
    [INSTALL + PRELUDE, PRELUDE + INSTALL + INSTALL, PRELUDE + "import m\n" + INSTALL],
    ids=["before numba", "after numba, twice", "after the decorator"],
)
def test_install_works_from_code(project, prelude):
    project.write("m", SOURCE)
    runs = [project.call("m.f(1)", prelude=prelude + REPORT, JITKIT_NUMBA=None) for _ in range(2)]
    assert ([it.compiled for it in runs], len(project.entries())) == ([["f"], []], 1)


def test_install_reaches_spawned_workers(project):
    project.write("m", SOURCE + "\ndef work(): return f(1)")
    pool = "__import__('multiprocessing').get_context('spawn').Pool(1)"
    project.call(f"{pool}.apply(m.work)", prelude=INSTALL + PRELUDE + REPORT, JITKIT_NUMBA=None)
    assert len(project.entries()) == 1


def test_pytest_has_nothing_to_warn_of(project):
    (project.source / "test_it.py").write_text("def test_it(): pass")
    project.run("import pytest; raise SystemExit(pytest.main(['-Werror']))", prelude="")


def test_a_caller_of_what_was_compiled_before_the_install_is_not_cached(project):
    project.write("m", "g = njit(lambda: 1); g()\n" + INSTALL + "f = njit(cache=True)(lambda: g())")
    run = project.call("m.f()", JITKIT_NUMBA=None)
    assert (run.value, project.entries()) == (1, [])
    assert "compiled before jitkit was installed" in run.warnings[0]


def test_only_all_serves_a_function_that_asked_for_no_cache(project):
    project.write("m", SOURCE)
    runs = [project.call("m.plain(1)", JITKIT_NUMBA=it) for it in ("ON ", "all", "all", "on")]
    assert [it.compiled for it in runs] == [["plain"], ["plain"], [], ["plain"]]


def test_the_folder_is_jitkits_then_numbas_then_the_users(project):
    project.write("m", SOURCE)
    numbas = project.root / "numba"
    for variables, root in [
        ({"NUMBA_CACHE_DIR": numbas}, project.cache),
        ({"NUMBA_CACHE_DIR": numbas, "JITKIT_CACHE_DIR": None}, numbas),
        ({"JITKIT_CACHE_DIR": None}, project.root / "home"),
    ]:
        run = project.call("(m.f(1), m.f.stats.cache_path)[1]", **variables)
        (unit,) = root.glob("*/*-*")
        assert run.value == str(unit)
    assert list(project.source.iterdir()) == [project.source / "m.py"]


def test_statistics_and_the_debug_log_keep_working(project):
    project.write("m", SOURCE)
    counts = "(m.f(1), len(m.f.stats.cache_hits), len(m.f.stats.cache_misses))[1:]"
    cold, warm = (project.call(counts, NUMBA_DEBUG_CACHE=1) for _ in range(2))
    assert (cold.value, warm.value) == ([0, 1], [1, 0])
    assert "[cache] data saved to" in cold.stdout
    assert "[cache] data loaded from" in warm.stdout


def test_the_debug_log_has_one_line_for_a_ufunc_as_stocks_has(project):
    ufunc = "numba.vectorize(['i8(i8)'], target='parallel', cache=True)(lambda x: x)"
    project.write("m", f"f = {ufunc}")
    cold, warm = (project.call("m.f(1)", NUMBA_DEBUG_CACHE=1).stdout for _ in range(2))
    assert (cold.count("data saved"), warm.count("data loaded")) == (1, 1)


def test_a_numba_with_other_seams_gets_one_warning_and_is_left_alone(project):
    project.write("m", SOURCE)
    code = """
        from numba.core.bytecode import FunctionIdentity
        from numba.core.ccallback import CFunc
        from numba.core.dispatcher import Dispatcher
        CFunc.compile = lambda self, new_parameter: None
        seams = lambda: (dict(vars(Dispatcher)), FunctionIdentity._unique_ids)
        before = seams()
        import jitkit
        report(lambda: [jitkit.numba.install(), jitkit.numba.install(), seams() == before][2])
    """
    run = project.run(code, JITKIT_NUMBA=None)
    (warning,) = run.warnings
    assert run.value
    assert "CFunc.compile has other parameters" in warning


def test_a_numba_that_is_not_tested_gets_one_warning_and_is_left_alone(project):
    project.write("m", SOURCE)
    code = """
        import jitkit
        numba.__version__ = "0.99.0"
        report(lambda: [jitkit.numba.install(), __import__("m").f(1)])
    """
    run = project.run(code, JITKIT_NUMBA=None)
    (warning,) = run.warnings
    assert ("does not fit Numba 0.99.0" in warning, project.entries()) == (True, [])


@pytest.mark.parametrize(
    "part",
    [
        "key.inputs",
        "recording.Recording.read",
        "recording.Recording.finish",
        "library.Linker.capture",
    ],
)
def test_a_failure_of_the_plug_in_costs_a_compile_and_one_warning(project, part):
    project.write("m", SOURCE)
    code = f"""
        import jitkit.numba.hooks, m
        jitkit.numba.{part} = lambda *_: 1 / 0
        report(lambda: [m.f(1), m.f(1.5)])
    """
    run = project.run(code)
    (warning,) = run.warnings
    assert (run.value, project.entries()) == ([2, 2.5], [])
    assert "ZeroDivisionError" in warning


def test_bad_settings_are_named_and_fail_no_compile(project):
    project.write("m", SOURCE)
    assert "JITKIT_NUMBA is 'maybe'" in project.run("pass", prelude="", JITKIT_NUMBA="maybe").log[0]
    run = project.call("m.f(1)", JITKIT_CACHE_MAX_SIZE="big")
    assert run.value == 2
    assert "JITKIT_CACHE_MAX_SIZE" in run.warnings[0]
    child = project.start(INSTALL, prelude="", JITKIT_CACHE_MAX_SIZE="big")
    assert "ValueError: JITKIT_CACHE_MAX_SIZE" in child.communicate()[1]
