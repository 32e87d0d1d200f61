"""Whatever an extension reads as it is compiled counts, and nothing that it does not touch."""

import pytest

from .project import batches, not_loaded, values

# `f()` returns what `read()` gave while it was compiled.
IN_A_TYPING_FUNCTION = """
def g(): pass
@overload(g)
def _():
    k = read()
    return lambda: k
@njit(cache=True)
def f(): return g()
def run(): return f()
"""
IN_A_CODE_GENERATOR = """
@intrinsic
def g(typing_context):
    return types.int64(), lambda context, *_: context.get_constant(types.int64, read())
@njit(cache=True)
def f(): return g()
def run(): return f()
"""

# Each gives 1, and 2 after its edit.
READS = {
    "file": "import pathlib\nP = pathlib.Path(__file__).with_name('k'); P.write_text('«1|2»')\n"
    "def read(): return int(P.read_text())",
    "file_that_appears": "P = __file__ + '.k'\n«|open(P, 'w').close()»\n"
    "def read():\n try: open(P).close()\n except OSError: return 1\n return 2",
    "variable": "import os\nos.environ['APP_K'] = '«1|2»'\n"
    "def get(where, name): return int(where['APP_' + name])\n"
    "def read(): return get(os.environ, 'K')",
    "pieced_name": "K_a = «1|2»\ndef read(): return eval('K' + '_a'.lower())",
    "through_globals": "K_a = «1|2»\ndef read(): return globals()['K' + '_a'.lower()]",
    "computed_attribute": "class C: k_a = «1|2»\ndef read(): return getattr(C, 'k' + '_A'.lower())",
    "slot": "class C: __slots__ = ('k',)\nc = C(); c.k = «1|2»\ndef read(): return c.k",
    "thread_local": "import threading\nT = threading.local(); T.k = «1|2»\ndef read(): return T.k",
    "unused_method": "import threading, typing\nSTEPS = (i for i in [])\n"
    "class C(typing.Generic[typing.AnyStr]):\n k = «1|2»\n def other(self): return next(STEPS)\n"
    "def read(): return C.k",
    "memo": "import functools\nclass C: k = 0\nget = functools.lru_cache(lambda: C())\n"
    "get().k = «1|2»\ndef read(): return get().k",
    "unbounded_memo": "import functools\nget = functools.cache(lambda: {})\n"
    "get()['k'] = «1|2»\ndef read(): return get()['k']",
    "subclasses": "class Base: pass\nclass A(Base): pass\n«|class B(Base): pass»\n"
    "def read(): return len(Base.__subclasses__())",
    "logger": "import logging\nL = logging.getLogger(__name__); L.setLevel(«10|20»)\n"
    "def read(): return 1 if L.isEnabledFor(10) else 2",
    "dtype_metadata": "D = np.dtype('i2', metadata={'k': «1|2»})\n"
    "def read(): return D.metadata['k']",
    "attribute_of_a_jitted_function": "h = njit(lambda: 0); h.k = «1|2»\ndef read(): return h.k",
    "result_of_a_jitted_function": "K = «1|2»\nh = njit(lambda: K); h()\ndef read(): return h()",
    "lazy_module": "from . import conf\ndef read(): return conf.K\n"
    "# conf.py\ndef __getattr__(name):\n if name == 'K': return «1|2»\n raise AttributeError(name)",
    "late_import": "def read():\n from . import conf\n return conf.K\n# conf.py\nK = «1|2»",
    "import_that_fails": "def read():\n try: from . import conf\n except ImportError: return 1\n"
    " return 2\n# conf.py\n«raise ImportError|»",
    "override_that_is_added": "class A:\n def k(self): return 1\nclass B(A):\n pass\n"
    "«| def k(self): return 2»\nb = B()\ndef read(): return b.k()",
    "annotation": "def h() -> «1|2»: pass\ndef read(): return h.__annotations__['return']",
    "platform": "import platform\nK = «1|2»\ndef read(): return K if platform.machine() else 0",
    "decorated_helper": "import contextlib\nK = «1|2»\n@contextlib.contextmanager\n"
    "def held(): yield K\ndef read():\n with held() as k: return k",
}

# A hit cannot repeat or redo these for a code generator, which is not run again.
REFUSED = {
    "clock": ("import time\ndef read(): return int(time.time() > 0)", "which reads the clock"),
    "random": ("def read(): return np.random.randint(1, 2)", "which gives random numbers"),
    "hash": ("def read(): return int(hash('a') != 0)", "which differs between processes"),
    "stat": ("import os\ndef read(): return int(os.path.exists('.'))", "which asks the machine"),
    "generator": (
        "S = (i for i in [1])\ndef read(): return next(S)",
        "an object of type generator",
    ),
    "table": ("T = []\ndef read():\n T.append(0)\n return len(T)", "m.T changed while it was"),
    "counter": ("N = 0\ndef read():\n global N\n N += 1\n return N", "m.N changed while it was"),
    "write": ("def read():\n open(__file__ + '.k', 'w').close()\n return 1", "it writes "),
    "setting": ("def read(): return len(np.geterr()) // 4", "reads a setting of the process"),
    "level": (
        "import logging\ndef read(): return int(logging.getLogger('a').isEnabledFor(50))",
        "reads a setting of the process",
    ),
    "symbol": (
        "import llvmlite.binding as ll\ndef read(): return ll.add_symbol('unused', 1) or 1",
        "which binds a symbol",
    ),
}


def place(template, read):
    first, marker, others = read.partition("\n# ")
    return first + template + marker + others


@pytest.mark.parametrize(
    "where", [IN_A_TYPING_FUNCTION, IN_A_CODE_GENERATOR], ids=["typing", "code"]
)
def test_what_it_reads_is_noticed_and_hits_while_it_holds(project, where):
    programs = {name: place(where, read) for name, read in READS.items()}
    for edited in (False, True):
        expected = dict.fromkeys(programs, 1 + edited)
        cold, warm = (project.run_packages(programs, edited) for _ in range(2))
        assert (values(cold), values(warm), not_loaded(warm)) == (expected, expected, {})


def test_a_typing_function_can_do_anything_since_a_hit_runs_it_again(project):
    programs = {name: place(IN_A_TYPING_FUNCTION, read) for name, (read, _) in REFUSED.items()}
    cold, warm = (project.run_packages(programs) for _ in range(2))
    assert (values(warm), not_loaded(warm)) == (values(cold), {})


def test_a_code_generator_that_cannot_be_repeated_is_refused_with_the_way_there(project):
    programs = {name: place(IN_A_CODE_GENERATOR, read) for name, (read, _) in REFUSED.items()}
    for name, report in project.run_packages(programs).items():
        (warning,) = report.warnings
        assert report.value == 1
        assert warning.startswith('Cannot cache compiled function "f" as ')
        assert REFUSED[name][1] in warning
        assert f"(through {name}_.m.f" in warning
        assert "; to cache it, " in warning
    assert project.entries() == []


def test_a_typing_function_runs_once_whether_its_entry_holds_or_not(project):
    read = "RUNS = []\ndef read():\n RUNS.append(0)\n return «1|2»"
    programs = {"p": place(IN_A_TYPING_FUNCTION, read) + "\nrun = lambda: [f(), len(RUNS)]"}
    runs = [project.run_packages(programs, edited)["p"] for edited in (False, False, True)]
    assert [(it.value, "f" in it.compiled) for it in runs] == [
        ([1, 1], True),
        ([1, 1], False),
        ([2, 1], True),
    ]


OTHERS = {
    "inserted_template": """
from numba.core.registry import cpu_target
def g(x): pass
class Template(numba.core.typing.templates.AbstractTemplate):
    key = g
    def generic(self, args, kws): return types.«int8|int16»(*args)
cpu_target.typing_context.insert_global(g, types.Function(Template))
@numba.extending.lower_builtin(g, types.Integer)
def _(c, builder, sig, args): return c.cast(builder, args[0], sig.args[0], sig.return_type)
@njit(cache=True)
def f(x): return g(x)
def run(): return f(300)
""",
    "model_that_another_compile_has_made": """
from numba.extending import *
WIDTH = types.«int8|int16»
class Narrow(types.Type): pass
narrow = Narrow(__name__)
@register_model(Narrow)
class Model(models.StructModel):
    def __init__(self, manager, type_): super().__init__(manager, type_, [("v", WIDTH)])
@intrinsic
def size(t):
    def generate(c, *_):
        return c.get_constant(types.int64, c.get_abi_sizeof(c.get_data_type(narrow)))
    return types.int64(), generate
@njit(cache=True)
def f(): return size()
def run(): return [njit(lambda: size())(), f()][1]
""",
    "intrinsic_that_types_a_callee": """
K = «1|2»
h = njit(lambda x: x + K)
@intrinsic
def call(context, function, x):
    sig = context.resolve_function_type(function, (x,), {})
    return x(function, x), lambda c, b, _, args: c.get_function(function, sig)(b, args[1:])
@njit(cache=True)
def f(x): return call(h, x)
def run(): return f(1)
""",
    "function_that_a_generator_compiles": """
K = «1|2»
@intrinsic
def g(t, x):
    return x(x), lambda c, b, sig, args: c.compile_internal(b, lambda x: x + K, sig, args)
@njit(cache=True)
def f(x): return g(x)
def run(): return f(1)
""",
    "overload_that_gives_a_signature": """
K = «1|2»
def g(x): pass
@overload(g)
def _(x): return types.float64(types.float64), lambda x: x + K
@njit(cache=True)
def f(x): return g(x)
def run(): return f(1)
""",
    "overload_that_fails_first": """
OPERAND = «'a'|1»
def g(x): pass
overload(g)(lambda x: lambda x: x + OPERAND)
overload(g)(lambda x: lambda x: -1)
@njit(cache=True)
def f(x): return g(x)
def run(): return f(1)
""",
    "overload_that_numbas_own_code_uses": """
import operator, numba.experimental.structref
K = «1|-1»
@numba.experimental.structref.register
class BoxType(types.StructRef): pass
class Box(numba.experimental.structref.StructRefProxy): pass
numba.experimental.structref.define_proxy(Box, BoxType, ["v"])
@overload(operator.eq)
def _(a, b):
    if isinstance(a, BoxType): return lambda a, b: a.v * K == b.v
@njit(cache=True)
def f(x): return [Box(x)].count(Box(x))
def run(): return f(1)
""",
}


@pytest.mark.parametrize("programs", batches(OTHERS))
def test_other_ways_into_the_compiler(project, programs):
    before = values(project.run_packages(programs))
    after = values(project.run_packages(programs, edited=True))
    warm = project.run_packages(programs, edited=True)
    assert [name for name in programs if before[name] == after[name]] == []
    assert (values(warm), not_loaded(warm)) == (after, {})


def test_an_address_that_a_generator_compiles_in_is_refused(project):
    read = "DATA = np.ones(1)\ndef read(): return DATA.ctypes.data"
    (report,) = project.run_packages({"p": place(IN_A_CODE_GENERATOR, read)}).values()
    assert "an address of this process" in report.warnings[0]


def test_an_installed_extension_costs_nothing_until_it_is_used(project):
    source = """
        import ctypes
        LIBRARY = ctypes.pythonapi
        class Ragged(types.Type):
            def kernel(self): return LIBRARY.Py_IncRef
        @overload(len)
        def _(a):
            if isinstance(a, Ragged): return a.kernel()
        f = njit(cache=True)(lambda a: len(a))
    """
    project.write("m", source)
    runs = [project.call("m.f((1, 2))") for _ in range(2)]
    assert (runs[1].value, runs[1].compiled, runs[0].warnings) == (2, [], [])


def test_a_packages_own_locator_stands_for_what_has_no_fingerprint(project):
    locator = """
import os
from numba.core.caching import CacheImpl
class Locator(CacheImpl._locator_classes[1]):
    def get_disambiguator(self): return os.environ["STAMP"]
    def get_source_stamp(self): return 0
CacheImpl._locator_classes.insert(0, Locator)
STEPS = (int(os.environ["STAMP"]) for _ in [0])
def read(): return next(STEPS)"""
    programs = {"p": place(IN_A_CODE_GENERATOR, locator)}
    runs = [project.run_packages(programs, STAMP=it)["p"] for it in (1, 1, 2)]
    assert [(it.value, it.compiled, it.warnings) for it in runs] == [
        (1, ["f"], []),
        (1, [], []),
        (2, ["f"], []),
    ]


TOOLS = {
    "debugger": "import sys\ndef trace(frame, *_): SEEN.add(frame.f_code)\nsys.settrace(trace)",
    "profiler": "import sys\ndef trace(frame, *_): SEEN.add(frame.f_code)\nsys.setprofile(trace)",
    "coverage": "import coverage\n"
    "C = coverage.Coverage(data_file=None, include='*/m.py')\nC.start()\n"
    "def seen():\n C.stop()\n"
    " return read.__code__.co_firstlineno + 1 in C.get_data().lines(__file__)",
}


@pytest.mark.parametrize("tool", TOOLS)
def test_the_watcher_works_beside_other_tools(project, tool):
    if tool == "coverage":
        pytest.importorskip("coverage")
    setup = "SEEN = set()\nseen = lambda: read.__code__ in SEEN\nnjit(lambda: 0)()\n" + TOOLS[tool]
    program = place(IN_A_CODE_GENERATOR, f"{setup}\nK = «1|2»\ndef read():\n return K")
    programs = {"p": program + "\nrun = lambda: [f(), seen()]"}
    runs = [project.run_packages(programs, edited)["p"] for edited in (False, True, True)]
    assert [(it.value, it.warnings) for it in runs] == [
        ([1, True], []),
        ([2, True], []),
        ([2, False], []),
    ]


def test_a_program_can_exit_while_a_daemon_thread_is_watched(project):
    read = "import threading, time\nSTARTED = threading.Event()\n"
    read += "def read():\n STARTED.set()\n while True: time.sleep(0.001)"
    program = place(IN_A_CODE_GENERATOR, read)
    program += "\nrun = lambda: threading.Thread(target=f, daemon=True).start() or STARTED.wait()"
    assert project.run_packages({"p": program})["p"].value
