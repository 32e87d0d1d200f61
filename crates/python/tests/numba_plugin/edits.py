"""Programs with an edit, written `«before|after»`. `f` is cached, and `run()` gives a result."""

CALLS_G = """
from .low import g
@njit(cache=True)
def f(x): return g(x)
def run(): return f(10)
# low.py
"""


def caller(body, argument="10"):
    """A program whose cached function has this body, and sees `low`."""
    return (
        f"from . import low\n@njit(cache=True)\ndef f(x):\n    {body}\n"
        f"def run(): return f({argument})\n# low.py\n"
    )


INTERVAL = """
from numba.core import cgutils
from numba.extending import *
class Span:
    def __init__(self, low): self.low = low
class SpanType(types.Type):
    def __init__(self): super().__init__("Span")
@typeof_impl.register(Span)
def _(value, c): return SpanType()
@register_model(SpanType)
class Model(models.StructModel):
    def __init__(self, manager, type_): super().__init__(manager, type_, [("low", types.int64)])
make_attribute_wrapper(SpanType, "low", "low")
@unbox(SpanType)
def _(type_, obj, c):
    span = cgutils.create_struct_proxy(type_)(c.context, c.builder)
    low = c.pyapi.object_getattr_string(obj, "low")
    span.low = c.builder.add(c.pyapi.long_as_longlong(low), c.context.get_constant(types.int64, %s))
    c.pyapi.decref(low)
    return NativeValue(span._getvalue())
"""

# Each of these edits changes the result.
CHANGES = {
    "constant": caller("return x + «1|2»"),
    "sign_of_zero": caller("return str(np.copysign(1.0, «0.0|-0.0») > 0)"),
    "nested_function": caller("return sum([i * «2|3» for i in range(x)])"),
    "global": CALLS_G + "K = «1|2»\n@njit\ndef g(x): return x + K",
    "type_of_global": caller("return str(low.K)") + "K = «1|True»",
    "global_array": caller("return low.W[1]") + "W = np.array([0, «1|2»])",
    "array_order": caller("return low.W.flags.c_contiguous") + "W = np.ones((2, 2), order='«C|F»')",
    "record_array": caller("return low.R[0].a") + "R = np.array([(«1|2»,)], [('a', 'i8')])",
    "global_tuple": caller("return low.T[1][0]") + "T = (1, («2.5|3.5», 'a'))",
    "named_tuple_fields": caller("return low.P(1, 2).a")
    + "import collections\nP = collections.namedtuple('P', '«a b|b a»')",
    "named_tuple_argument": caller("return x.a", "low.P(1, 2)")
    + "import collections\nP = collections.namedtuple('P', '«a b|b a»')",
    "enum": caller("return low.Mode.A.value") + "import enum\nclass Mode(enum.Enum): A = «1|2»",
    "dtype": caller("return np.full(1, 300).astype(low.D)[0]") + "D = np.«int8|int16»",
    "numba_type": caller("return low.T(300)") + "T = types.«int8|int16»",
    "shadowed_builtin": CALLS_G + "@njit\ndef g(x): return abs(-x)\n«|abs = njit(lambda x: 7)»",
    "module_in_a_local": caller("m = low; return m.K") + "K = «1|2»",
    "module_as_argument": caller("return low.g(low)") + "K = «1|2»\n@njit\ndef g(m): return m.K",
    "getattr": caller("return getattr(low, 'K')") + "K = «1|2»",
    "getattr_in_a_callee": caller("return low.g(low, 'K')")
    + "K = «1|2»\n@njit(cache=True)\ndef g(m, name): return getattr(m, numba.literally(name))",
    "closure": CALLS_G + "def make(k): return njit(lambda x: x * k)\ng = make(«2|3»)",
    "callee_default": CALLS_G + "@njit\ndef g(x, k=«1|2»): return x + k",
    "default": "@njit(cache=True)\ndef f(x, w=np.array([«1|2»])): return w[0]\nrun = lambda: f(1)",
    "callee_three_deep": CALLS_G
    + "from . import mid\n@njit\ndef g(x): return mid.h(x)\n# mid.py\n"
    + "@njit\ndef k(x): return x * «2|3»\n@njit(cache=True)\ndef h(x): return k(x)",
    "callee_with_signature": CALLS_G + "K = «1|2»\n@njit('i8(i8)')\ndef g(x): return x + K",
    "callee_signature": CALLS_G + "@njit('«i8|f8»(i8)')\ndef g(x): return x / 4",
    "callee_option": CALLS_G
    + "@njit(fastmath=«False|True»)\ndef g(x): return (x / 20 + 1e16) - 1e16",
    "callee_locals": CALLS_G
    + "@njit(locals={'y': types.«int8|int16»})\ndef g(x):\n y = x\n if x: y = x * 30\n return y",
    "inlined_callee": CALLS_G + "K = «1|2»\n@njit(inline='always')\ndef g(x): return x + K",
    "recursive_callee": CALLS_G + "@njit\ndef g(x): return «1|2» if x == 0 else g(x - 1) + 1",
    "mutual_recursion": CALLS_G
    + "@njit\ndef g(x):\n if x == 0: return «1|2»\n return h(x - 1)\n"
    + "@njit\ndef h(x):\n if x == 0: return 0\n return g(x - 1)",
    "generator": caller("return sum(list(low.g(x)))")
    + "@njit(cache=True)\ndef g(x):\n for i in range(x): yield i * «2|3»",
    "function_argument": caller("return x(3)", "low.g") + "@njit\ndef g(x): return x * «2|3»",
    "functions_in_a_tuple": caller("return x[0](3) + x[1]", "(low.g, 1)")
    + "@njit\ndef g(x): return x * «2|3»",
    "function_passed_on": caller("return low.twice(low.g, x, x)")
    + "@njit\ndef g(x): return x * «2|3»\n"
    + "@njit\ndef twice(h, x, n):\n if n == 0: return x\n return h(twice(h, x, n - 1)) % 1001",
    "function_returned": "from .low import g\n@njit(cache=True)\ndef f(): return g\n"
    + "run = lambda: [f() is g, f()(2)]\n# low.py\n"
    + "@njit\ndef g(x): return x * «2|3»",
    "vectorize_callee": CALLS_G + "@numba.vectorize(['i8(i8)'])\ndef g(x): return x + «1|2»",
    "dynamic_vectorize_callee": CALLS_G + "@numba.vectorize\ndef g(x): return x + «1|2»",
    "guvectorize_callee": caller("o = np.zeros(1); low.g(np.ones(1), o); return o[0]")
    + "@numba.guvectorize(['f8[:], f8[:]'], '(n)->(n)')\ndef g(a, o): o[0] = a[0] + «1|2»",
    "stencil": caller("return low.g(np.arange(5.0))[2]")
    + "K = «1|2»\n@numba.stencil\ndef g(a): return a[-1] + a[1] * K",
    "stencil_option": caller("return low.g(np.arange(5.0))[0]")
    + "@numba.stencil(cval=«1.0|2.0»)\ndef g(a): return a[-1] + a[1]",
    "jitable": CALLS_G
    + "@register_jitable\ndef h(x): return x + «1|2»\n@register_jitable\ndef g(x): return h(x)",
    "overload": CALLS_G + "def g(x): pass\n@overload(g)\ndef _(x): return lambda x: x + «1|2»",
    "overload_that_reads_a_table": CALLS_G
    + "TABLE = {'int64': «1|2»}\ndef g(x): pass\n"
    + "@overload(g)\ndef _(x):\n k = TABLE[str(x)]\n return lambda x: x + k",
    "overload_that_reads_an_object": CALLS_G
    + "import dataclasses, logging\nlog = logging.getLogger('low')\n"
    + "@dataclasses.dataclass\nclass Options:\n k: int\n def twice(self): return self.k * «2|3»\n"
    + "OPTIONS = Options(1)\ndef g(x): pass\n"
    + "@overload(g)\ndef _(x):\n log.debug('hi')\n k = OPTIONS.twice()\n return lambda x: x + k",
    "overload_that_imports": CALLS_G
    + "def g(x): pass\n@overload(g)\ndef _(x):\n from . import late\n k = late.k()\n"
    + " return lambda x: x + k\n# late.py\nimport functools\n@functools.cache\n"
    + "def k(): return «1|2»",
    "overload_that_generates": CALLS_G
    + "K = «1|2»\ndef g(x): pass\n@overload(g)\n"
    + "def _(x): return eval('lambda x: x + K', globals())",
    "overload_that_computes_a_name": CALLS_G
    + "K_int64 = «1|2»\ndef g(x): pass\n"
    + "@overload(g)\ndef _(x):\n k = globals()[f'K_{x}']\n return lambda x: k",
    "overload_with_a_memo": CALLS_G
    + "MEMO = {}\ndef g(x): pass\n"
    + "@overload(g)\ndef _(x):\n k = MEMO.setdefault(str(x), «1|2»)\n return lambda x: k",
    "overload_that_reads_unpickled_state": CALLS_G
    + "class C:\n def __getstate__(self): return {}\nc = C(); c.k = «1|2»\ndef g(x): pass\n"
    + "@overload(g)\ndef _(x):\n k = c.k\n return lambda x: k",
    "overload_that_reads_a_dispatchers_attribute": CALLS_G
    + "h = njit(lambda: 0); h.k = «1|2»\ndef g(x): pass\n"
    + "@overload(g)\ndef _(x):\n k = h.k\n return lambda x: k",
    "overload_that_imports_another": CALLS_G
    + "def g(x): pass\ndef h(x): pass\n"
    + "@overload(g)\ndef _(x):\n from . import ext\n return lambda x: h(x)\n"
    + "# ext.py\nfrom .low import h\noverload(h)(lambda x: lambda x: «1|2»)",
    "overload_of_numpy": caller("return np.einsum(x)")
    + "@overload(np.einsum)\ndef _(x): return lambda x: x + «1|2»",
    "overload_method": caller("return x.score()", "np.ones(2)")
    + "@overload_method(types.Array, 'score')\ndef _(a): return lambda a: a.size * «2|3»",
    "overload_attribute": caller("return x.tag", "np.ones(2)")
    + "@numba.extending.overload_attribute(types.Array, 'tag')\ndef _(a): return lambda a: «1|2»",
    "intrinsic": caller("return low.op(x, 7)")
    + "from llvmlite import ir\nI64 = ir.IntType(64)\n"
    + "def emit(builder, a, b): return builder.«add|mul»(a, builder.add(b, I64(1)))\n"
    + "@intrinsic\n"
    + "def op(t, a, b): return a(a, a), lambda c, builder, s, args: emit(builder, *args)",
    "low_level_lowering": CALLS_G
    + "def g(x): pass\n@numba.extending.type_callable(g)\ndef _(context): return lambda x: x\n"
    + "@numba.extending.lower_builtin(g, types.int64)\n"
    + "def _(c, builder, sig, args): return builder.«add|mul»(args[0], args[0])",
    "unboxing_of_a_type": caller("return x.low", "low.Span(1)") + INTERVAL % "«1|2»",
    "method_of_a_type": caller("return x.high()", "low.Span(1)")
    + INTERVAL % "0"
    + "@overload_method(SpanType, 'high')\ndef _(s): return lambda s: s.low + «1|2»",
    "jitclass": caller("return low.Box(x).get()")
    + "@numba.experimental.jitclass([('v', types.int64)])\nclass Box:\n"
    + " def __init__(self, v): self.v = v\n def get(self): return self.v + «1|2»",
    "jitclass_argument": caller("return x.get()", "low.Box(1)")
    + "@numba.experimental.jitclass([('v', types.int64)])\nclass Box:\n"
    + " def __init__(self, v): self.v = v\n def get(self): return self.v + «1|2»",
    "structref": caller("return low.Cell(x).get()")
    + "from numba.experimental import structref\n"
    + "@structref.register\nclass CellType(types.StructRef): pass\n"
    + "class Cell(structref.StructRefProxy): pass\nstructref.define_proxy(Cell, CellType, ['v'])\n"
    + "@overload_method(CellType, 'get')\ndef _(c): return lambda c: c.v + «1|2»",
    "typed_containers": caller("d = Dict(); d[x] = List([low.K]); return d[x][0]").replace(
        "from . import low", "from . import low\nfrom numba.typed import Dict, List"
    )
    + "K = «1|2»",
    "random": caller("np.random.seed(«1|2»); return np.random.rand()"),
    "object_mode_block": caller("with numba.objmode(y='int64'): y = low.g(x) + «1|2»\n    return y")
    + "def g(x): return x",
    "object_mode": "@numba.jit(cache=True, forceobj=True, looplift=False)\n"
    + "def f(x): return len(str(x)) + «1|2»\nrun = lambda: f(10)",
    "parallel": "K = «1|2»\n@njit(cache=True, parallel=True)\ndef f(n):\n s = 0\n"
    + " for i in numba.prange(n): s += K\n return s\nrun = lambda: f(10)",
    "vectorize": "from .low import g\n@numba.vectorize(['i8(i8)'], cache=True)\n"
    + "def f(x): return g(x)\nrun = lambda: f(np.arange(2))\n"
    + "# low.py\n@njit\ndef g(x): return x + «1|2»",
    "dynamic_vectorize": "K = «1|2»\n@numba.vectorize(cache=True)\ndef f(x): return x + K\n"
    + "run = lambda: f(np.arange(2))",
    "parallel_vectorize": "K = «1|2»\n@numba.vectorize(['i8(i8)'], cache=True, target='parallel')\n"
    + "def f(x): return x + K\nrun = lambda: f(np.arange(2))",
    "guvectorize": "from .low import u\n"
    + "@numba.guvectorize(['i8[:], i8[:]'], '(n)->(n)', cache=True)\n"
    + "def f(a, o): o[0] = u(a[0])\nrun = lambda: f(np.arange(1))\n"
    + "# low.py\n@numba.vectorize\ndef u(x): return x + «1|2»",
    "guvectorize_layout": "@numba.guvectorize(['i8[:], i8[:]'], '(n)->«(n)|()»', cache=True)\n"
    + "def f(a, o): o[0] = 1\nrun = lambda: f(np.arange(1))",
    "cfunc": "K = «1|2»\n@numba.cfunc('i8(i8)', cache=True)\ndef f(x): return x + K\n"
    + "run = lambda: f.ctypes(1)",
    "return_type": "@njit('«i8|f8»(i8)', cache=True)\ndef f(x): return x / 4\nrun = lambda: f(10)",
    "literal_argument": "@njit(cache=True)\ndef f(x): return numba.literally(x) + «1|2»\n"
    + "@njit\ndef g(): return f(3)\nrun = g",
    "exec": "names = {}\nexec('def f(x): return x + «1|2»', names)\n"
    + "run = lambda: njit(cache=True)(names['f'])(1)",
}

# Each of these edits leaves the code as it is.
HARMLESS = {
    "comment_and_lines": "«|# Note.\n\n\n»" + caller("«|# Note.\n    »return x + 1"),
    "docstring_added": caller("«|'Adds one.'\n    »return None if x < 0 else x + 1.5"),
    "docstring_of_callee": CALLS_G + "@njit\ndef g(x):\n '«Old|New».'\n return x",
    "docstring_of_overload": CALLS_G
    + "def g(x): pass\n@overload(g)\ndef _(x):\n def impl(x):\n  «|'New.'\n"
    + "  »return x\n return impl",
    "annotation": CALLS_G + "@njit\ndef g(x«|: int»): return x",
    "unrelated_code": caller("return low.K") + "K = 1\nOTHER = «1|2»\n«|@njit\ndef h(): return 1»",
    "unrelated_open_file": caller("return low.K") + "K = 1\nFILE = open(__file__); FILE.close()",
    "unrelated_overloads": caller("return x + 1")
    + "«|def h(x): pass\n@overload(h)\ndef _(x): return lambda x: 1\n"
    + "@overload_method(types.Array, 'unused')\ndef _(a): return lambda a: 1\n"
    + "@overload(np.lexsort)\ndef _(a): return lambda a: 1»",
    "python_body_of_overloaded": CALLS_G
    + "def g(x): return «1|2»\n@overload(g)\ndef _(x): return lambda x: x",
    "python_that_runs_in_object_mode": caller(
        "with numba.objmode(y='int64'): y = low.g()\n    return y"
    )
    + "import time\nT = time.time()\ndef g(): return int(T < «0|1»)",
    "callee_compiled_earlier": CALLS_G + "@njit\ndef g(x): return x + 1\n«|g(1); g(1.5)»",
    "helper_typed_earlier": CALLS_G
    + "@register_jitable\ndef g(x): return x\n«|njit(lambda: g(1))()»",
    "global_rebound_after_signature": CALLS_G
    + "K = 1\n@njit('i8(i8)')\ndef g(x): return K\n«|K = 2»",
    "callee_gains_a_cache": CALLS_G + "@njit(«|cache=True»)\ndef g(x): return x",
}
