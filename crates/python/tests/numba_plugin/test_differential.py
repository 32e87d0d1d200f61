"""A generated program, edited and used at random, always behaves as it does with no cache."""

import contextlib
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from .programs import MODULES, Module, steps

SEEDS = range(int(os.environ.get("JITKIT_TEST_SEEDS", "6")))
BATCH = 6
VERSIONS = 2


@contextlib.contextmanager
def observer(project, start, mode):
    with (
        (project.root / "log").open("a") as log,
        subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("observer.py"), start],
            cwd=project.source,
            env=project.environment(JITKIT_NUMBA=mode),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):

        def observe(*program):
            print(json.dumps(program), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield observe


@pytest.mark.parametrize("first", SEEDS[::BATCH])
def test_random_programs(project, first):
    with contextlib.ExitStack() as stack:
        uncached = stack.enter_context(observer(project, "none", None))
        cached = {
            mode: [stack.enter_context(observer(project, it, mode)) for it in ("compiled", "fresh")]
            for mode in ("on", "all")
        }
        for seed in SEEDS[first : first + BATCH]:
            rng, package = random.Random(seed), f"seed{seed}"
            modules = [Module(n) for n in range(MODULES)]
            for module in modules:
                module.edit(rng, everything=True)
            for version in range(VERSIONS):
                rng.choice(modules).edit(rng)
                for module in modules:
                    module.write(project, package)
                statements = steps(rng)
                expected = uncached(package, statements)
                assert "crash" not in expected
                # The first finds the entries of earlier versions, and the second its own.
                for run, observe in enumerate(cached["all" if seed % 2 else "on"]):
                    assert observe(package, statements) == expected, (
                        seed,
                        version,
                        run,
                        statements,
                    )
    assert ": loaded" in (project.root / "log").read_text()
