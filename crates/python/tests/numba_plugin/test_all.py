"""`JITKIT_NUMBA=all`: functions that did not ask for a cache, and what a warm start leaves out."""

import json
import subprocess
import sys

import pytest

ALL = {"JITKIT_NUMBA": "all"}

# What LLVM is given to optimize.
WATCH_LLVM = """
import sys
from numba.core.codegen import CPUCodeLibrary
built, finalize = [], CPUCodeLibrary.finalize.__code__
sys.setprofile(lambda frame, *_: frame.f_code is finalize and built.append(frame.f_lineno))
"""


def test_every_kind_loads_with_no_llvm_and_no_refresh(project):
    project.write(
        "m",
        """
        def scaled(factor):
            return njit(lambda x: np.full(1, x).sum() * factor)

        namespace = {}
        exec("def generated(x): return x - 1", namespace)
        generated = njit(namespace["generated"])

        @numba.vectorize(["f8(f8)"])
        def serial(x): return x + 1

        @numba.vectorize(["f8(f8)"], target="parallel")
        def threaded(x): return x + 2

        @numba.guvectorize(["f8[:], f8[:]"], "(n)->()", target="parallel")
        def first(x, out): out[0] = x[0]

        @numba.cfunc("f8(f8)")
        def callback(x): return x + 3

        @njit
        def apply(function, x): return function(x)

        def everything():
            ones, typed = np.ones(1), numba.typed.List([4])
            ufuncs = [serial(ones)[0], threaded(ones)[0], first(ones)]
            made = [scaled(2)(1), scaled(3)(1), generated(1)]
            return [*made, *ufuncs, apply(callback, 1.0), typed[0]]
        """,
    )
    code = """
import sys, numba.typed
report(lambda: [__import__("m").everything(), built, "numba.np.arraymath" in sys.modules])
"""
    cold, warm = (project.run(it + code, **ALL) for it in ("built = []", WATCH_LLVM))
    assert cold.value[0] == [2, 3, 0, 2, 3, 1, 4, 4]
    assert (warm.value, warm.compiled) == ([cold.value[0], [], False], [])


def test_one_function_that_is_compiled_with_other_globals_each_time_stays_right(project):
    project.write(
        "m",
        """
        def reduce(x): return x % MODULUS
        def for_field(modulus):
            global MODULUS
            MODULUS = modulus
            return numba.vectorize(["i8(i8)"])(reduce)
        """,
    )
    assert project.call("[m.for_field(p)(100) for p in (7, 11)]", **ALL).value == [2, 1]
    warm = project.call("[m.for_field(p)(100) for p in (11, 7, 11)]", **ALL)
    assert (warm.value, warm.compiled) == ([1, 2, 1], [])


def test_a_loaded_caller_adds_the_loops_that_compiling_it_would(project):
    project.write(
        "m",
        """
        @numba.vectorize
        def twice(x): return x * 2
        @njit
        def callee(x): return twice(x)
        @njit
        def caller(x): return callee(x)
        """,
    )
    for expression in [
        "m.caller(1.5), m.callee(1.5), m.twice(3)",
        "m.twice(3), m.caller(1.5), m.twice.types",
    ]:
        runs = [project.call(f"repr([{expression}])", JITKIT_NUMBA=it) for it in ("", "all", "all")]
        assert [it.value for it in runs] == [runs[0].value] * 3
        assert runs[2].compiled == []


def test_a_new_caller_of_loaded_code_gets_the_machine_code_that_it_would_with_no_cache(project):
    project.write(
        "m",
        """
        @njit
        def term(x): return x * 3 + 1
        @njit
        def total(values):
            result = 0
            for value in values:
                result += term(value)
            return result
        """,
    )
    code = """
        import m
        m.term(1), m.total(np.arange(9))
        lines = m.total.inspect_asm(m.total.signatures[0]).split(".Lfunc_end0")[0].splitlines()
        report(lambda: [line.split()[0] for line in lines if line.startswith("\\t")])
    """
    project.call("m.term(1)", **ALL)
    later, uncached = project.run(code, **ALL), project.run(code, JITKIT_NUMBA="")
    assert any(line.startswith("m.term(int64): loaded") for line in later.log)
    assert len(later.value) > 20
    assert later.value == uncached.value


@pytest.mark.parametrize(
    "source",
    [
        # Its symbol, its submodule, and its place among Numba's own come only with a refresh.
        "@njit\ndef f(x): return int(hash('a') != 0) + x",
        "@njit\ndef f(x): return len(numba.typed.List([x, x]))",
        "@overload(np.seterr)\ndef _(x): return lambda x: x + 1\n"
        "@njit\ndef f(x): return np.seterr(x)",
    ],
    ids=["symbol", "submodule", "overload"],
)
def test_code_that_needs_the_refresh_gets_it_and_still_loads(project, source):
    project.write("m", source)
    assert project.call("m.f(1)", **ALL).value == 2
    warm = project.call("m.f(1)", **ALL)
    assert (warm.value, warm.compiled) == (2, [])


def test_a_function_that_calls_itself_with_other_types_and_a_type_that_holds_itself_load(project):
    project.write(
        "m",
        """
        @njit
        def f(x): return x + f(x - 0.5) if x > 0 else 0.0

        itself = numba.deferred_type()
        @numba.experimental.jitclass([("next", numba.optional(itself))])
        class Link:
            def __init__(self): self.next = None
        itself.define(Link.class_type.instance_type)
        @njit
        def is_last(): return Link().next is None
        """,
    )
    cold, warm = (project.call("[m.f(1), m.is_last()]", **ALL) for _ in range(2))
    assert (cold.value, warm.value, warm.compiled) == ([1.5, True], [1.5, True], [])


def test_an_overload_of_numbas_own_function_wins_only_if_it_would_with_no_cache(project):
    project.write("m", "@njit\ndef f(x): return x\n@njit\ndef g(x): return np.sinc(x)")
    rival = "overload(np.sinc)(lambda x: lambda x: 42.0)"
    project.call("m.f(1)", **ALL)
    for steps, expected in [(f"{rival}; m.f(1)", 42), (f"m.f(1); {rival}", 1)]:
        code = f"import m; {steps}; report(lambda: m.g(0.0))"
        runs = [project.run(code, JITKIT_NUMBA=it) for it in ("", "all", "all")]
        assert ([it.value for it in runs], runs[2].compiled) == ([expected] * 3, [])


def test_submodules_that_a_compile_imports_are_there_after_a_load(project):
    project.write("m", "@njit\ndef f(x): return x")
    expression = "[m.f(1), numba.np.unsafe.ndarray.to_fixed_tuple.__name__]"
    assert [project.call(expression, **ALL).value for _ in range(2)] == [[1, "to_fixed_tuple"]] * 2


def test_typing_by_hand_after_a_load_finds_numbas_implementations(project):
    project.write("m", "@njit\ndef f(x): return x")
    code = """
        import m
        m.f(1)
        report(lambda: str(m.f.typingctx.resolve_function_type(abs, (types.int64,), {})))
    """
    assert [project.run(code, **ALL).value for _ in range(2)] == ["(int64,) -> int64"] * 2


def test_endless_closures_stay_within_the_size_limit(project):
    project.write("m", "def adder(n): return njit(lambda x: x + n)")
    run = project.call("[m.adder(n)(0) for n in range(30)]", JITKIT_CACHE_MAX_SIZE="100k", **ALL)
    assert run.value == list(range(30))
    assert 0 < sum(path.stat().st_size for path in project.entries()) <= 100_000


def test_jitkit_run_sums_up_a_program_and_its_workers(project):
    project.write(
        "m",
        """
        @njit
        def f(x): return x + 1
        @intrinsic
        def random_number(t):
            return types.int64(), lambda c, *_: c.get_constant(types.int64, np.random.randint(9))
        @njit
        def unrepeatable(): return random_number()
        """,
    )
    worker = [sys.executable, "-c", "import m; m.f(1)"]
    program = f"import m, subprocess; m.unrepeatable(); subprocess.run({worker})"

    def run(*flags):
        command = [sys.executable, "-m", "jitkit", "run", "--json", "-o", "summary", *flags]
        ran = subprocess.run(
            [*command, "--", sys.executable, "-W", "error", "-c", program],
            cwd=project.source,
            env=project.environment(JITKIT_NUMBA=None),
        )
        return ran.returncode, json.loads((project.source / "summary").read_text())

    assert [run("--fail-on-compile", "--allow-uncachable")[0] for _ in range(2)] == [1, 1]
    status, cold = run()
    assert (status, cold["loaded"], cold["compiled"], cold["uncachable"]) == (0, 0, 1, 1)
    assert [(it["overload"], it["reason"][:23]) for it in cold["not_loaded"]] == [
        ("m.unrepeatable()", "it uses numpy.random.ra"),
        ("m.f(int64)", "first time"),
    ]
    status, warm = run("--fail-on-compile", "--allow-uncachable")
    assert (status, warm["loaded"], warm["compiled"]) == (0, 1, 0)
    assert warm["saved_seconds"] > 0
