"""Random programs of several modules, random edits to them, and random ways to use them."""

from dataclasses import dataclass

MODULES = 5

JITCLASS = """
@numba.experimental.jitclass([("v", types.int64)])
class C{n}:
    def __init__(self, v): self.v = v
    def get(self):
        x = self.v
        return {body}
@njit{cache}
def f{n}(x): return C{n}(x).get()
"""
OBJECT_MODE = """
def make(log):
    @njit{cache}
    def f{n}(x):
        with numba.objmode(): log.append(x)
        return {body}
    return f{n}
f{n} = make(LOG)
"""
TYPING_WITH_EFFECTS = """
def f{n}(x): pass
@overload(f{n})
def _(x):
    with open(__file__[:-2] + "txt") as file: k = int(file.read())
    if k == 1: from . import optional
    if str(x) not in LOG: LOG.append(str(x))
    return lambda x: k + {body}
"""
INTRINSIC = """
def setting(): return SETTINGS.gain + K
@intrinsic
def add(typing_context, x):
    first = PAIR[0]
    def generate(context, builder, sig, args):
        return builder.add(args[0], context.get_constant(x, first + setting()))
    return x(x), generate
@njit{cache}
def f{n}(x): return add(int({body}))
"""
LOWERING = """
def scaled(x): pass
numba.extending.type_callable(scaled)(lambda context: lambda x: types.int64)
@numba.extending.lower_builtin(scaled, types.Integer)
def _(context, builder, sig, args):
    with open(__file__[:-2] + "txt") as file: k = int(file.read())
    return builder.mul(args[0], context.get_constant(types.int64, k + 1))
@njit{cache}
def f{n}(x): return scaled(int({body}))
"""
RAISING = """
class Refused(Exception): pass
@njit{cache}
def f{n}(x):
    if x == 2: raise Refused("two")
    return {body}
"""
# Ways to define `f{n}(x)`, whose value is `{body}`.
KINDS = [
    "@njit{cache}\ndef f{n}(x): return {body}",
    "@njit{cache}\ndef f{n}(x): return {body}",
    "@njit(inline='always')\ndef f{n}(x): return {body}",
    "@njit('i8(i8)', cache=True)\ndef f{n}(x): return {body}",
    "@njit(cache=True, fastmath=True)\ndef f{n}(x): return {body}",
    "@njit(cache=True, parallel=True)\ndef f{n}(x): return {body}",
    "@register_jitable\ndef f{n}(x): return {body}",
    "@numba.vectorize(['i8(i8)'], cache=True)\ndef f{n}(x): return {body}",
    "@numba.vectorize\ndef f{n}(x): return {body}",
    "def f{n}(x): pass\n@overload(f{n})\ndef _(x): return lambda x: {body}",
    "def make(k): return njit{cache}(lambda x: k + {body})\nf{n} = make(K)",
    *(INTRINSIC, JITCLASS, LOWERING, OBJECT_MODE, RAISING, TYPING_WITH_EFFECTS),
]
TERMS = ["K", "TABLE[1]", "PAIR[0]", "m0.K", "m0.TABLE[0]", "3"]
CHANGES = ["K = 9", "TABLE[1] = 8", "TABLE = m0.TABLE * 2", "PAIR = (6, 0)", "SETTINGS.gain = 5"]


@dataclass
class Module:
    n: int
    kind: str = ""
    cache: str = ""
    terms: tuple = ()
    values: tuple = ()
    padding: int = 0

    def edit(self, rng, everything=False):
        what = rng.choice(["kind", "terms", "values", "values", "padding"])
        if everything or what == "kind":
            self.kind, self.cache = rng.choice(KINDS), rng.choice(["()", "(cache=True)"])
        if everything or what == "terms":
            callees = [f"{prefix}f{i}(x)" for i in range(self.n) for prefix in ("", f"m{i}.")]
            self.terms = (rng.choice(TERMS), *rng.sample(callees, min(2, len(callees))))
        if everything or what == "values":
            self.values = tuple(rng.randrange(3) for _ in range(5))
        self.padding = rng.randrange(3)

    def write(self, project, package):
        imports = "".join(f"from . import m{i}\nfrom .m{i} import f{i}\n" for i in range(self.n))
        values = (
            "K = {}\nTABLE = np.array([7, {}])\nPAIR = ({}, 0)\nLOG = []\n"
            "class SETTINGS: gain = {}\n".format(*self.values)
        )
        body = " + ".join(f"{i + 2} * {term}" for i, term in enumerate(self.terms))
        definition = self.kind.format(n=self.n, cache=self.cache, body=f"x + {body}")
        top = f"\ntop = njit(cache=True)(lambda x: f{self.n}(x))"
        text = "\n" * self.padding + f"{imports}from . import m0\n{values}{definition}{top}"
        project.write(f"{package}/m{self.n}", text)
        project.write(f"{package}/optional", "")
        (project.source / package / f"m{self.n}.txt").write_text(str(self.values[-1]))


def steps(rng):
    """Calls in any order, of callers and of callees, with globals rebound in between."""
    found = []
    for _ in range(4):
        n, argument = rng.randrange(MODULES), rng.choice([1, 1, 2, 1.5])
        found.append(f"m{n}.{rng.choice(['top', 'top', f'f{n}'])}({argument})")
        if rng.random() < 0.3:
            found.append(f"m{rng.randrange(MODULES)}.{rng.choice(CHANGES)}")
    return found
