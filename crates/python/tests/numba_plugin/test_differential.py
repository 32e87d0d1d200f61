"""Random edits to a generated program always give the result of a run with no cache."""

import os
import random
from dataclasses import dataclass

import pytest

SEEDS = int(os.environ.get("JITKIT_TEST_SEEDS", "2"))
EDITS = 10
MODULES = 6

# Ways to define `f{n}(x)`, whose value is `{body}`.
KINDS = [
    "@njit\ndef f{n}(x): return {body}",
    "@njit(cache=True)\ndef f{n}(x): return {body}",
    "@njit(inline='always')\ndef f{n}(x): return {body}",
    "@njit('i8(i8)', cache=True)\ndef f{n}(x): return {body}",
    "@register_jitable\ndef f{n}(x): return {body}",
    "@numba.vectorize(['i8(i8)'], cache=True)\ndef f{n}(x): return {body}",
    "def f{n}(x): pass\n@overload(f{n})\ndef _(x): return lambda x: {body}",
    "def make(k): return njit(cache=True)(lambda x: k + {body})\nf{n} = make(K)",
]
TERMS = ["K", "TABLE[1]", "PAIR[0]", "m0.K", "m0.TABLE[0]", "3", "5"]


@dataclass
class Module:
    n: int
    kind: str = ""
    terms: tuple = ()
    values: tuple = ()
    padding: int = 0

    def edit(self, rng, everything=False):
        what = rng.choice(["kind", "terms", "values", "values", "padding"])
        if everything or what == "kind":
            self.kind = rng.choice(KINDS)
        if everything or what == "terms":
            callees = [f"{prefix}f{i}(x)" for i in range(self.n) for prefix in ("", f"m{i}.")]
            self.terms = (rng.choice(TERMS), *rng.sample(callees, min(2, len(callees))))
        if everything or what == "values":
            self.values = tuple(rng.randrange(3) for _ in range(3))
        self.padding = rng.randrange(3)

    def text(self):
        imports = "".join(f"from . import m{i}\nfrom .m{i} import f{i}\n" for i in range(self.n))
        values = "K = {}\nTABLE = np.array([7, {}])\nPAIR = ({}, 0)\n".format(*self.values)
        body = " + ".join(f"{i + 2} * {term}" for i, term in enumerate(self.terms))
        definition = self.kind.format(n=self.n, body=f"x + {body}")
        top = f"\ntop = njit(cache=True)(lambda x: f{self.n}(x))"
        return "\n" * self.padding + f"{imports}from . import m0\n{values}{definition}{top}"


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_edits(project, seed):
    rng = random.Random(seed)
    modules = [Module(n) for n in range(MODULES)]
    for module in modules:
        module.edit(rng, everything=True)

    loads = 0
    for _ in range(EDITS):
        rng.choice(modules).edit(rng)
        for module in modules:
            project.write(f"program/m{module.n}", module.text())
        # Calls in any order, at times after a global was rebound under what its import froze.
        steps = [f"m{n}.top(1)" for n in rng.sample(range(MODULES), 3)]
        if rng.random() < 0.4:
            steps.insert(0, f"setattr(m{rng.randrange(MODULES)}, 'K', 9)")
        code = f"from program import {', '.join(f'm{n}' for n in range(MODULES))}\n"
        code += f"report(lambda: [{', '.join(steps)}])"

        cached = project.run(code)
        uncached = project.run(NO_CACHE + code, JITKIT_NUMBA=None)
        assert (cached.value, cached.warnings) == (uncached.value, [])
        loads += sum(": loaded" in line for line in cached.log)
    assert loads > 0


NO_CACHE = """
from numba.core.dispatcher import Dispatcher
from numba.np.ufunc.ufuncbuilder import UFuncDispatcher
Dispatcher.enable_caching = UFuncDispatcher.enable_caching = lambda self: None
"""
