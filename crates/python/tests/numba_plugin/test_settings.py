"""Which options and settings make a miss, and what the log says of it."""

SOURCE = "from rate import tax\n@njit(cache=True)\ndef f(x): return x + tax(x)\n# rate.py\n"
TAX = "RATE = {}\n@njit\ndef tax(x): return x {} RATE"


def test_the_log_names_what_changed(project):
    lines = []
    for rate, operator, argument in [(4, "//", 8), (4, "%", 8), (5, "%", 8), (5, "%", 8.0)]:
        project.write("m", SOURCE + TAX.format(rate, operator))
        lines += project.call(f"m.f({argument})").log
    assert lines == [
        "m.f(int64): compiled, first time",
        "m.f(int64): recompiled, rate.tax changed",
        "m.f(int64): recompiled, rate.RATE changed",
        "m.f(float64): compiled, new signature",
    ]


def test_settings_that_shape_code_miss_and_the_others_hit(project):
    project.write("m", SOURCE + TAX.format(4, "//"))
    project.call("m.f(8)")
    for name, value, blamed in [
        ("NUMBA_BOUNDSCHECK", "1", "NUMBA_BOUNDSCHECK"),
        ("NUMBA_OPT", "1", "NUMBA_OPT"),
        ("NUMBA_CPU_NAME", "generic", "target's CPU"),
        ("PYTHONOPTIMIZE", "1", "python"),
    ]:
        (line,) = project.call("m.f(8)", **{name: value}).log
        assert line.startswith(f"m.f(int64): recompiled, {blamed} changed")
    harmless = {"NUMBA_NUM_THREADS": 1, "NUMBA_CACHE_DIR": "x", "NUMBA_SHOW_HELP": 1}
    assert project.call("m.f(8)", PYTHONHASHSEED=7, **harmless).compiled == []


def test_a_thread_count_counts_only_where_it_is_frozen_in(project):
    source = """
        frozen = njit(cache=True)(lambda: numba.config.NUMBA_NUM_THREADS)
        @njit(cache=True, parallel=True)
        def live(n): return np.arange(n).sum()
    """
    project.write("m", source)
    runs = [project.call("[m.frozen(), m.live(2)]", NUMBA_NUM_THREADS=it) for it in (1, 2)]
    assert [it.value for it in runs] == [[1, 1], [2, 1]]
    assert runs[1].compiled == ["<lambda>"]


def test_options_of_one_function_do_not_share_an_entry(project):
    source = """
        def g(x): return (x + 1e16) - 1e16
        fast = njit(cache=True, fastmath={"reassoc", "nsz", "nnan", "contract"})(g)
        strict = njit(cache=True)(g)
    """
    project.write("m", source)
    assert [project.call(f"m.{it}(0.5)", PYTHONHASHSEED=1).value for it in ("fast", "strict")] == [
        0.5,
        0,
    ]
    warm = project.call("[m.fast(0.5), m.strict(0.5)]", PYTHONHASHSEED=2)
    assert (warm.value, warm.compiled) == ([0.5, 0], [])


def test_an_environment_variable_that_an_overload_reads(project):
    source = """
        import os
        def g(): pass
        @overload(g)
        def _():
            k = int(os.environ.get("FACTOR", "1"))
            return lambda: k
        f = njit(cache=True)(lambda: g())
    """
    project.write("m", source)
    assert [project.call("m.f()", FACTOR=it).value for it in (None, 2)] == [1, 2]
    assert project.call("m.f()", FACTOR=2, UNRELATED=1).compiled == []


def test_an_environment_variable_whose_name_is_computed(project):
    source = """
        import os
        def g(x): pass
        @overload(g)
        def _(x):
            k = int(os.environ[f"FACTOR_{x}"])
            return lambda x: k
        f = njit(cache=True)(lambda x: g(x))
    """
    project.write("m", source)
    assert [project.call("m.f(0)", FACTOR_int64=it).value for it in (1, 2)] == [1, 2]


OPERATOR = """
import operator
@overload(operator.sub)
def _(a, b):
    if isinstance(a, types.UnicodeType): return lambda a, b: %d
"""


def test_an_installed_extension_that_no_name_leads_to(project):
    project.write("m", "@njit(cache=True)\ndef f(a): return a - a")
    metadata = project.source / "ext-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: ext\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[numba_extensions]\ninit = ext:init\n")
    for result in (1, 2):
        project.write("ext", OPERATOR % result + "def init(): pass")
        assert project.call("m.f('a')").value == result
    assert project.call("m.f('a')").compiled == []
