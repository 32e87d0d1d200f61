"""Code that holds an address is loaded, and bound to this process's own object."""

import pytest

from .project import batches, not_loaded, values

RUN = "@njit(cache=True)\ndef f(x): return g(x)\nrun = lambda: f(0.0)\n"
LIBM = "import ctypes, ctypes.util\nLIBM = ctypes.CDLL(ctypes.util.find_library('m'))\n"
DOUBLE = "ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)"
ITEM = """
@numba.experimental.jitclass([("n", types.int64)])
class Item:
    def __init__(self, n): self.n = n
    def twice(self): return self.n * 2
"""

# The edit changes only what is at the address, so the entry still holds.
REBOUND = {
    "ctypes": LIBM
    + "g = LIBM.«cos|sin»\ng.argtypes, g.restype = [ctypes.c_double], ctypes.c_double\n"
    + RUN,
    "ctypes_callback": LIBM + f"g = {DOUBLE}(lambda x: «1|2»)\n" + RUN,
    "cffi": LIBM + "import cffi\nffi = cffi.FFI()\n"
    "g = ffi.cast('double(*)(double)', ctypes.cast(LIBM.«cos|sin», ctypes.c_void_p).value)\n" + RUN,
    "wrapper": LIBM + "class Wrapper(types.WrapperAddressProtocol):\n"
    " def __init__(self, it): self.address = ctypes.cast(it, ctypes.c_void_p).value\n"
    " def __wrapper_address__(self): return self.address\n"
    " def signature(self): return types.float64(types.float64)\ng = Wrapper(LIBM.«cos|sin»)\n"
    + RUN,
    "cython_pointer_in_an_overload": LIBM + "def g(x): pass\n@overload(g)\ndef _(x):\n"
    " address = numba.extending.get_cython_function_address('scipy.special.cython_special', NAME)\n"
    " native = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double, ctypes.c_int)(address)\n"
    " return lambda x: native(x, 0)\nNAME = '«j0|j1»'\n" + RUN,
    "large_array": "A = np.full(10**6, «1|2»)\n@njit(cache=True)\ndef f(): return A[-1]\n"
    "def run():\n first = f()\n A[-1] += 1\n return [first, f()]",
    "view_in_a_tuple": "T = (np.arange(«0, 9|1, 10»)[::2], 1)\n@njit(cache=True)\n"
    "def f(): return T[0][1]\nrun = f",
    "array_that_is_returned": "A = np.full(10**6, «1|2»)\n@njit(cache=True)\ndef f(): return A\n"
    "run = lambda: [f() is A, f()[0]]",
    "views_that_start_together": "B = np.arange(10**6)\nV, W = B[:-1], B[«:-1|1:»]\n"
    "@njit(cache=True)\ndef f(): return V[0], W[0]\nrun = f",
}

# Here the edit changes the code.
RECOMPILED = {
    "type_of_a_native_function": LIBM + "KIND = ctypes.«c_double|c_int»\n"
    "g = ctypes.CFUNCTYPE(KIND, ctypes.c_double)(lambda x: 1)\n"
    + RUN.replace("f(0.0)", "str(f(0.0))"),
    "strides": "V = np.arange(12)[::«2|3»][:4]\n@njit(cache=True)\ndef f(): return V[1]\nrun = f",
    "callback": "g = numba.cfunc('f8(f8)')(lambda x: «1|2»)\n" + RUN,
    "returned_jitclass": ITEM + "@njit(cache=True)\ndef f(): return Item(«1|2»)\n"
    "run = lambda: [f().twice(), isinstance(f(), Item)]",
    "lambda_that_is_passed_on": "@njit(cache=True)\ndef f():\n items = [1, 2, 3]\n"
    " items.sort(key=lambda x: «-|+»x)\n return items\nrun = f",
    "lambda_for_a_callee": "K = «1|2»\napply = njit(lambda h, x: h(x))\n@njit(cache=True)\n"
    "def f(x): return apply(lambda y: y + K, x)\nrun = lambda: [f(1), len(apply.signatures)]",
}


@pytest.mark.parametrize("programs", batches(REBOUND, 9))
def test_another_object_at_another_address_is_a_hit(project, programs):
    pytest.importorskip("cffi")
    pytest.importorskip("scipy")
    before = values(project.run_packages(programs))
    after = project.run_packages(programs, edited=True)
    expected = values(project.run_packages(programs, edited=True, JITKIT_NUMBA=None))
    assert (values(after), not_loaded(after)) == (expected, {})
    assert [name for name in programs if before[name] == expected[name]] == []


def test_another_type_or_other_code_is_a_miss(project):
    before = values(project.run_packages(RECOMPILED))
    after, warm = (project.run_packages(RECOMPILED, edited=True) for _ in range(2))
    expected = values(project.run_packages(RECOMPILED, edited=True, JITKIT_NUMBA=None))
    assert (values(after), values(warm), not_loaded(warm)) == (expected, expected, {})
    assert [name for name in RECOMPILED if before[name] == expected[name]] == []


def test_closures_over_equal_arrays_read_their_own(project):
    project.write("m", "def make(a): return njit(cache=True)(lambda: a[0])")
    runs = [project.call("[m.make(np.full(10**6, k))() for k in (1, 2)]") for _ in range(2)]
    assert ([it.value for it in runs], runs[1].compiled) == ([[1, 2]] * 2, [])


def test_an_array_is_freed_with_the_function_that_reads_it(project):
    code = """
        import gc, weakref
        def make(a): return njit(cache=True)(lambda: a[0])() and weakref.ref(a)
        reference, *_ = make(np.ones(10**6)), gc.collect(), gc.collect()
        report(lambda: reference() is None)
    """
    assert [project.run(code).value for _ in range(2)] == [True, True]


def test_an_address_that_no_other_process_could_find_is_refused(project):
    source = """
        @intrinsic
        def table(t):
            kind, ones = types.float64[::1], np.ones
            return kind(), lambda c, builder, *_: c.make_constant_array(builder, kind, ones(10**6))
        @njit(cache=True)
        def f(i): return table()[i] if i < 0 else 0.0
    """
    project.write("m", source)
    run = project.call("[m.f(1), m.f(np.int8(1))]")
    (warning,) = run.warnings
    assert warning.startswith('Cannot cache compiled function "f" as it uses dynamic globals')


def test_an_object_mode_block_that_numba_holds_by_its_address_is_refused(project):
    source = """
        def make(log):
            @njit(cache=True)
            def f(x):
                with numba.objmode(): log.append(x)
                return x + unpicklable.K
            return f
        class Handle:  # Numba 0.61 takes no other error to mean that.
            def __reduce__(self): raise __import__("pickle").PicklingError
        unpicklable = type(numba)("made up")
        unpicklable.K, unpicklable.handle = 1, Handle()
        f = make([])
    """
    project.write("m", source)
    run = project.call("m.f(1)")
    (warning,) = run.warnings
    assert (run.value, "move the block to a function of its own" in warning) == (2, True)


def test_a_jitclass_is_loaded_whole_and_its_members_are_named_by_it(project):
    project.write("m", ITEM)
    runs = [project.call("[m.Item(1).n, m.Item(2).twice()]", JITKIT_NUMBA="all") for _ in range(2)]
    assert (runs[1].value, runs[1].compiled) == ([1, 4], [])
    names = {line.split("(")[0].split()[-1] for line in runs[1].log}
    assert names == {"m.Item.__new__", "m.Item.n", "m.Item.twice"}
