"""A program behaves the same with no cache, an empty one and a warm one, and after an edit."""

import importlib.util
import shutil
from pathlib import Path

import pytest

from .project import UNCACHED, batches, not_loaded, values

PLACE = """
import traceback
def place(thunk):
    try: thunk()
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        return [repr(error), last.filename, last.lineno, last.name]
"""
WARNINGS = """
import warnings
def warned(thunk):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        thunk()
    return [[it.category.__name__, str(it.message), it.filename, it.lineno] for it in caught]
"""
ITEM = """
from numba.typed import Dict, List
@numba.experimental.jitclass([("n", types.int64)])
class Item:
    def __init__(self, n): self.n = n
"""
CALLER = "@njit(cache=True)\ndef f(x): return g(x) + 1\n"

# In each, `f` is loaded in the second run.
PROGRAMS = {
    "line_of_a_raise": PLACE + "«|\n\n»@njit\ndef g(x):\n «|# Note.\n »raise ValueError('no', x)\n"
    "@njit(cache=True)\ndef f(x):\n if x: g(x)\n return 1 // x\n"
    "run = lambda: [place(lambda: f(1)), place(lambda: f(0))]",
    "line_that_is_split": PLACE + "@njit(cache=True)\ndef f(x):\n"
    " assert x != 1«;|\n» assert x != 2\nrun = lambda: [place(lambda: f(1)), place(lambda: f(2))]",
    "line_in_a_message": PLACE
    + "«|\n»@njit(cache=True, parallel=True)\ndef f(a, b): return a + b\n"
    "run = lambda: place(lambda: f(np.ones(2), np.ones(3)))",
    "warning": WARNINGS + "«|\n»@njit(cache=True, parallel=True)\ndef f(x): return x\n"
    "run = lambda: warned(lambda: f(1))",
    "warning_of_a_callee": WARNINGS
    + "g = njit(parallel=True)(lambda x: x)\n"
    + CALLER
    + "run = lambda: [warned(lambda: f(1)), warned(lambda: g(1))]",
    "warning_that_was_filtered": WARNINGS + "@njit(cache=True, parallel=True)\ndef f(x): return x\n"
    "def run():\n with warnings.catch_warnings(action='«ignore|error»'):\n"
    "  try: f(1)\n  except Warning as warning: return type(warning).__name__",
    "object_in_a_callees_block": "class Bar: done = 0\ndef make(bar):\n @njit\n def g():\n"
    "  with numba.objmode(): bar.done += 1\n @njit(cache=True)\n def f(): g(); g()\n return f\n"
    "def run():\n bars = [Bar(), Bar()]\n for bar in bars: make(bar)()\n"
    " return [it.done for it in bars]",
    "logger_in_a_block": "import logging\ndef make(log):\n @njit(cache=True)\n def f():\n"
    "  with numba.objmode(name='unicode_type'): name = log.name\n  return name\n return f\n"
    "run = lambda: make(logging.getLogger('«a|b»'))()",
    "type_by_name_in_a_block": "types.own_real = types.«float32|float64»\n@njit(cache=True)\n"
    "def f(x):\n with numba.objmode(y='own_real'): y = x / 3\n return y\nrun = lambda: f(1.0)",
    "import_in_a_branch_not_taken": "import sys\ndef show(x):\n if x: from . import plots\n"
    "@njit(cache=True)\ndef f():\n with numba.objmode(): show(False)\n"
    "run = lambda: [f(), __package__ + '.plots' in sys.modules]\n# plots.py\n",
    "object_that_pickling_spoils": "class C:\n def __getstate__(self): self.k = None\n"
    "c = C(); c.k = 1\n@numba.jit(forceobj=True, looplift=False, cache=True)\n"
    "def f(): return c.k\nrun = lambda: [f(), c.k]",
    "signatures_of_a_callee": "g = njit(lambda x: x / 2)\n"
    + CALLER
    + "run = lambda: [f(1.0), g(1), str(g.signatures), g.disable_compile(), g(np.float32(3))]",
    "global_rebound_after_a_load": "from . import conf\nK, A = 1, np.ones(1)\n"
    "g = njit(lambda x: x * K * A[0] * conf.K)\n"
    + CALLER
    + "def run():\n global K\n first = f(10)\n K = conf.K = A[0] = 2\n"
    " return [first, g(10), njit(lambda x: g(x))(10), g(1.0)]\n# conf.py\nK = 1",
    "generator_state_changed_after_a_load": "K = 1\n@intrinsic\ndef k(t):\n"
    " return types.int64(), lambda c, *_: c.get_constant(types.int64, K)\n"
    "g = njit(lambda x: k())\n"
    + CALLER
    + "def run():\n global K\n first, K = f(1), 2\n return [first, g(1), g(1.0)]",
    "loops_of_a_ufunc": "g = numba.vectorize(lambda x: x * x)\n"
    + CALLER
    + "run = lambda: [f(1.5), g(np.array([2**40])), g.types]",
    "diagnostics": "import contextlib, io\n"
    "@njit(cache=True, parallel=True)\ndef p(a): return a * 2\n"
    "@njit(cache=True)\ndef f(a): return p(a)\ndef run():\n f(np.ones(2))\n"
    " with contextlib.redirect_stdout(io.StringIO()) as out: p.parallel_diagnostics(level=1)\n"
    " (result,) = p.overloads.values()\n"
    " return ['loop #' in out.getvalue(), len(result.type_annotation.typemap) > 0]",
    "list_of_jitclasses": ITEM + "@njit(cache=True)\ndef f(n): return List([List([Item(n)])])\n"
    "def run():\n items = f(1)\n items[0].append(Item(2))\n items.append(items[0].copy())\n"
    " return [[it.n for it in row] for row in items]",
    "dict_of_jitclasses": ITEM + "@njit(cache=True)\ndef f(n):\n d = Dict()\n d[n] = Item(n)\n"
    " return d\ndef run():\n d = f(1)\n d[2] = Item(2)\n return [it.n for it in d.values()]",
    "deferred_type": "link = numba.deferred_type()\n"
    "@numba.experimental.jitclass([('v', types.int64), ('next', numba.optional(link))])\n"
    "class Node:\n def __init__(self, v, next): self.v, self.next = v, next\n"
    "link.define(Node.class_type.instance_type)\nrun = lambda: Node(1, Node(2, None)).next.v",
    "options_of_a_shared_helper": "fast = njit(cache=True, fastmath=True)(lambda a, b: a / b)\n"
    "@njit(cache=True)\ndef f(a, b): return a / b\ndef run():\n «fast(1j, 2j)|pass»\n"
    " pairs = np.random.default_rng(0).normal(size=(50, 4)).view(complex).tolist()\n"
    " return [str(f(a, b)) for a, b in pairs]",
    "gufuncs_of_one_function": "def f(a, b, out): out[:] = a.sum() + b.sum()\n"
    "make = lambda it: numba.guvectorize(['f8[:], f8[:], f8[:]'], it, cache=True)(f)\n"
    "run = lambda: [make(f'(n),(m)->({it})')(np.ones(2), np.ones(3)) for it in 'nm']",
    "defaults_that_equal_nothing": "@njit(cache=True)\n"
    "def g(x, k=np.nan, w=np.ones(1)): return x\n"
    + CALLER
    + "run = lambda: [f(1), g(1), njit(lambda: g(1))(), g(1.0), g(1.0), len(g.signatures)]",
    "filter_by_module": "import warnings\n@njit(cache=True, parallel=True)\ndef f(x): return x\n"
    "def run():\n with warnings.catch_warnings(action='error'):\n"
    "  warnings.filterwarnings('ignore', module='numba')\n  return f(1)",
    "records_changed_after_a_load": "R = np.ones(2, [('a', 'i8')]).view(np.recarray)\nS = R[1]\n"
    "g = njit(lambda x: R[0].a + S.a)\n"
    + CALLER
    + "def run():\n first, R.a[:] = f(1), 9\n return [first, g(1)]",
    "number_of_threads": "@njit(cache=True)\n"
    "def f(): numba.set_num_threads(1); return numba.get_num_threads()\nrun = f",
    "deep_chain": "f0 = njit(lambda x: x)\n"
    + "".join(f"f{i} = njit(lambda x: f{i - 1}(x) + 1)\n" for i in range(1, 35))
    + "@njit(cache=True)\ndef f(x): return f34(x)\nrun = lambda: f(0)",
}


@pytest.mark.parametrize("mode", ["on", "all"])
@pytest.mark.parametrize("programs", batches(PROGRAMS, 13))
def test_programs(project, programs, mode):
    for edited in (False, True):
        expected = values(project.run_packages(programs, edited, **UNCACHED))
        cold, warm = (project.run_packages(programs, edited, JITKIT_NUMBA=mode) for _ in range(2))
        assert values(cold) == expected
        assert values(warm) == expected
        # A compile that a warning has ended leaves nothing to load.
        assert not_loaded(warm).keys() <= {"warning_that_was_filtered"}
        programs = {name: text for name, text in programs.items() if "«" in text}


INDEX = "@njit(cache=True)\ndef f(a, i): return a[i]"


def test_a_setting_that_is_made_after_numbas_import_applies(project):
    project.write("m", INDEX)
    code = """
        import m, os
        os.environ.update({})
        try: report(lambda: m.f(np.arange(8)[:4], 5))
        except IndexError: report(lambda: "raised")
    """
    runs = [project.run(code.format(it)) for it in ("", "NUMBA_BOUNDSCHECK='1'")]
    assert [it.value for it in runs] == [5, "raised"]


def test_a_setting_that_asks_for_the_compilers_output_gets_it(project):
    project.write("m", INDEX)
    runs = [project.call("m.f((1, 2), 0)", NUMBA_DUMP_IR=it) for it in (0, 1)]
    assert ["IR DUMP: f" in it.stdout for it in runs] == [False, True]


@pytest.mark.parametrize(
    "patch",
    [
        "numba.parfors.parfor.sequential_parfor_lowering = True",
        "P = numba.core.typed_passes.ParforPass; P.run_pass = lambda self, state: False",
    ],
    ids=["switch", "method"],
)
def test_a_patch_of_numba_is_noticed_and_hits_while_it_is_there(project, patch):
    source = """
        @njit(cache=True, parallel=True)
        def f(n):
            ids = np.zeros(n, np.int64)
            for i in numba.prange(n): ids[i] = numba.get_thread_id()
            return ids.max()
    """
    project.write("m", source)
    code = "import m, numba.parfors.parfor\n{}\nreport(lambda: m.f(100))"
    runs = [project.run(code.format(it)) for it in ("", patch, patch, "")]
    assert [(it.value, "f" in it.compiled) for it in runs] == [
        (1, True),
        (0, True),
        (0, False),
        (1, False),
    ]


def test_colorama_which_numba_imports_for_its_errors_is_no_patch(project):
    project.write("m", "f = njit(cache=True)(lambda x: np.sort(x)[1:].sum())")
    code = "import m; print(hasattr(numba.core.errors, 'init')); report(lambda: m.f(np.ones(3)))"
    colored = project.run(code, NUMBA_DISABLE_ERROR_MESSAGE_HIGHLIGHTING=None)
    plain = project.run(code)
    assert (colored.stdout.split()[0], plain.stdout.split()[0]) == ("True", "False")
    assert ("<lambda>" in colored.compiled, plain.compiled, plain.value) == (True, [], 2)


def test_an_edit_of_numbas_source_is_noticed(project):
    home = Path(importlib.util.find_spec("numba").origin).parent
    shutil.copytree(home, project.source / "numba", ignore=shutil.ignore_patterns("tests", "cuda"))
    project.write("m", "f = njit(cache=True)(lambda x: np.sinc(x))")
    assert project.call("m.f(0.0)").value == 1
    for source in project.source.glob("numba/np/*arraymath.py"):
        source.write_text(source.read_text().replace("return np.sin(x) / x", "return 7.0"))
    assert project.call("m.f(0.0)").value == 7


def test_loading_a_serial_function_leaves_the_threading_layer_open(project):
    source = """
        @njit(cache=True)
        def serial(word): return hash(word) != 0
        threaded = njit(parallel=True)(lambda a: a.sum())
    """
    project.write("m", source)
    project.call("[m.threaded(np.ones(2)), m.serial('a')]")
    run = project.call("[m.serial('a'), numba.np.ufunc.parallel._is_initialized]")
    assert (run.value, run.compiled) == ([True, False], [])


def test_numbas_coverage_gets_its_lines_in_every_run(project):
    project.write("m", "@njit(cache=True)\ndef f(x):\n return x")
    code = """
        from numba.misc import coverage_support
        lines = set()
        class Notifier(coverage_support.NotifyLocBase):
            def notify(self, loc): lines.add(loc.line)
            def close(self): pass
        coverage_support._the_registry.append(Notifier)
        import m
        report(lambda: [m.f(1), 6 in lines])
    """
    assert [project.run(code, NUMBA_JIT_COVERAGE=1).value for _ in range(2)] == [[1, True]] * 2


def test_a_loaded_function_can_be_freed(project):
    code = """
        import gc, weakref
        def make():
            g = njit(lambda: 1)
            f = njit(cache=True)(lambda: g())
            f()
            return weakref.ref(f)
        reference, _ = make(), gc.collect()
        report(lambda: reference() is None)
    """
    assert [project.run(code).value for _ in range(2)] == [True, True]
