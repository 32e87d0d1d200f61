"""What Numba has compiled earlier in a process is part of what it would compile now."""

import pytest

CALLER = "@njit(cache=True)\ndef f(): return g() * 10\n"


@pytest.mark.parametrize(
    "callee",
    [
        "@njit\ndef g(): return N\nfreeze = g",
        "@njit(cache=True)\ndef g(): return N\nfreeze = g",
        "@njit\ndef h(): return N\n@njit\ndef g(): return h()\nfreeze = h",
        "@register_jitable\ndef g(): return N\nfreeze = njit(lambda: g())",
        "@intrinsic\ndef g(t):\n n = N\n"
        " return types.int64(), lambda c, *_: c.get_constant(types.int64, n)\n"
        "freeze = njit(lambda: g())",
    ],
    ids=["callee", "cached callee", "callee's callee", "helper", "intrinsic"],
)
def test_a_value_that_was_frozen_before_it_was_rebound_is_keyed_as_frozen(project, callee):
    project.write("m", f"N = 1\n{callee}\n{CALLER}")
    frozen, live = "(m.freeze(), setattr(m, 'N', 2), m.f())[2]", "(setattr(m, 'N', 2), m.f())[1]"
    assert [project.call(it).value for it in (frozen, live)] == [10, 20]
    again = [project.call(it) for it in (frozen, live)]
    assert [(it.value, "f" in it.compiled) for it in again] == [(10, False), (20, False)]


@pytest.mark.parametrize("decorator", ["njit", "register_jitable"])
def test_a_loaded_caller_freezes_its_callee_for_later_callers_as_a_compiled_one_did(
    project, decorator
):
    other = "@njit(cache=True)\ndef h(): return g() * {}"
    source = f"N = 1\n@{decorator}\ndef g(): return N\n{CALLER}{other}"
    project.write("m", source.format(1))
    both = "[m.f(), setattr(m, 'N', 7), m.h()][::2]"
    cold, warm = (project.call(both) for _ in range(2))
    assert (cold.value, warm.value, warm.compiled) == ([10, 1], [10, 1], [])

    # A caller that has to be compiled gets the old value too.
    project.write("m", source.format(2))
    assert project.call(both).value == [10, 2]


def test_an_array_that_was_changed_in_place_after_a_callee_froze_it(project):
    project.write("m", f"A = np.ones(1)\n@njit\ndef g(): return A[0]\n{CALLER}")
    assert project.call("(m.g(), m.A.fill(2), m.f())[2]").value == 10
    assert project.call("(m.A.fill(2), m.f())[1]").value == 20


def test_one_function_that_is_compiled_with_several_globals(project):
    source = """
        def scale(x): return x * K
        def apply(x): return SCALE(x)
        def build(k):
            global K, SCALE
            K = k
            SCALE = numba.vectorize(["i8(i8)"], cache=True)(scale)
            K = None
            return njit("i8(i8)", cache=True)(apply)
    """
    project.write("m", source)
    assert project.call("[f(10) for f in map(m.build, (3, 7))]").value == [30, 70]
    warm = project.call("[f(10) for f in map(m.build, (7, 3))]")
    assert (warm.value, warm.compiled) == ([70, 30], [])


def test_a_callee_keeps_what_it_inherited_from_its_first_caller_even_if_that_was_loaded(project):
    source = """
        @njit
        def g(x): return (x + 1e16) - 1e16
        @njit(cache=True, fastmath=True)
        def fast(x): return g(x)
        @njit(cache=True)
        def strict(x): return g(x)
        @njit(cache=True)
        def other(x): return -g(x)
    """
    project.write("m", source)
    both = "[m.fast(0.5), m.strict(0.5)]"
    assert project.call(both, JITKIT_NUMBA=None, NUMBA_CACHE_DIR="../stock").value == [0.5, 0.5]
    assert project.call(both).value == [0.5, 0.5]
    warm = project.call(both)
    assert (warm.value, warm.compiled) == ([0.5, 0.5], [])
    assert project.call("m.strict(0.5)").value == 0
    assert project.call("[m.fast(0.5), m.other(0.5)]").value == [0.5, -0.5]
    assert project.call("m.other(0.5)").value == 0


def test_callers_of_one_open_ufunc_all_load_in_the_second_run(project):
    source = """
        @numba.vectorize
        def u(x): return x + 1
        f, g = njit(cache=True)(lambda x: u(x)), njit(cache=True)(lambda x: -u(x))
    """
    project.write("m", source)
    runs = [project.call("[m.f(1), m.g(1)]") for _ in range(2)]
    assert (runs[1].value, runs[1].compiled) == ([2, -2], [])


def test_a_global_that_changes_during_the_compile_counts_as_it_was_read(project):
    source = """
        N = 1
        @njit(cache=True)
        def f(): return g()
        @njit
        def g(): return N
        class Meddler(numba.core.event.Listener):
            def on_start(self, event): globals().update(N=2)
            def on_end(self, event): pass
    """
    project.write("m", source)
    meddled = project.call("(event.register('numba:run_pass', m.Meddler()), m.f())[1]")
    assert (meddled.value, project.call("m.f()").value) == (2, 1)


def test_a_setting_that_changed_in_the_process_is_not_mistaken_for_a_fresh_start(project):
    project.write("m", "g = njit(lambda a: a[5])\nf = njit(cache=True)(lambda a: g(a))")
    code = """
        import m
        a = np.arange(9)[:3]
        if {}: m.g(a)
        numba.config.BOUNDSCHECK = 1
        try: report(lambda: m.f(a))
        except IndexError: report(lambda: "raised")
    """
    assert [project.run(code.format(it)).value for it in (True, False)] == [5, "raised"]


def test_recompile_picks_up_a_rebound_global(project):
    project.write("m", "N = 1\n@njit(cache=True)\ndef f(): return N")
    project.call("m.f()")
    assert project.call("[m.f(), setattr(m, 'N', 2), m.f.recompile(), m.f()][::3]").value == [1, 2]
