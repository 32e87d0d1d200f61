"""A scratch project with a cache of its own, run in real child interpreters."""

import json
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass

import pytest

PRELUDE = """\
import numba, numpy as np
from numba import njit, types
from numba.extending import intrinsic, overload, overload_method, register_jitable
"""

# `report(thunk)` prints its value, the functions that it compiled, and its warnings.
REPORT = """
import json, warnings
from numba.core import event
def report(thunk):
    with event.install_recorder("numba:run_pass") as passes, \\
            event.install_recorder("numba:compile") as compiles:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            value = thunk()
    # Ufuncs and callbacks give no compile event, and object mode no nopython pass.
    names = [e.data["qualname"] for _, e in passes.buffer if "nopython_type" in e.data["name"]]
    owners = [e.data["dispatcher"] for _, e in compiles.buffer]
    names += [it.__name__ for it in owners if numba.extending.is_jitted(it)]
    compiled = sorted({name.split(".")[-1] for name in names})
    warned = [str(it.message) for it in caught if "cache" in str(it.message).lower()]
    line = json.dumps([value, compiled, warned], default=lambda it: it.tolist())
    print("REPORT", line, flush=True)
"""

# With this first, and the plug-in off, a program has no cache at all.
NO_CACHE = """
from numba.core.dispatcher import Dispatcher
from numba.np.ufunc.ufuncbuilder import UFuncDispatcher
Dispatcher.enable_caching = UFuncDispatcher.enable_caching = lambda self: None
import numba.core.caching, numba.np.ufunc.wrappers
numba.np.ufunc.wrappers.GufWrapperCache = lambda py_func: numba.core.caching.NullCache()
"""


@dataclass
class Report:
    value: object
    compiled: list
    warnings: list


@dataclass
class Run:
    reports: list
    stdout: str
    log: list

    def __getattr__(self, name):
        (report,) = self.reports
        return getattr(report, name)


def choose(text, edited):
    """Take one side of each `«before|after»`."""
    return re.sub(r"«(.*?)\|(.*?)»", r"\2" if edited else r"\1", text, flags=re.DOTALL)


def batches(programs, size=8):
    """Parameters that each hold some of `programs`."""
    groups = [list(programs)[i : i + size] for i in range(0, len(programs), size)]
    return [pytest.param({name: programs[name] for name in it}, id=it[0]) for it in groups]


def values(reports):
    return {name: report.value for name, report in reports.items()}


def not_loaded(reports):
    return {name: it.warnings for name, it in reports.items() if "f" in it.compiled or it.warnings}


class Project:
    def __init__(self, root):
        self.root = root
        self.source = root / "src"
        self.cache = root / "cache"
        self.source.mkdir()

    def write(self, module, text):
        """Write a module; a line `# name.py` in the text starts another beside it."""
        path = self.source / f"{module}.py"
        path.parent.mkdir(exist_ok=True)
        first, *rest = re.split(r"^# (\w+\.py)\n", textwrap.dedent(text), flags=re.MULTILINE)
        path.write_text(PRELUDE + first)
        for name, body in zip(rest[::2], rest[1::2], strict=True):
            path.with_name(name).write_text(PRELUDE + body)

    def environment(self, **variables):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("JITKIT_", "NUMBA_"))}
        environment = inherited | {
            "JITKIT_NUMBA": "on",
            "JITKIT_CACHE_DIR": str(self.cache),
            "JITKIT_LOG": "info",
            "XDG_CACHE_HOME": str(self.root / "home"),
            "NUMBA_THREADING_LAYER": "workqueue",
            "NUMBA_NUM_THREADS": "2",
            "NUMBA_DISABLE_ERROR_MESSAGE_HIGHLIGHTING": "1",
            # Its idle threads spin for a tenth of a short run.
            "OPENBLAS_NUM_THREADS": "1",
            # An edit within a second that keeps the length would not be seen through a `.pyc`.
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        return {k: str(v) for k, v in (environment | variables).items() if v is not None}

    def start(self, code, prelude=PRELUDE + REPORT, **variables):
        return subprocess.Popen(
            [sys.executable, "-c", prelude + textwrap.dedent(code)],
            cwd=self.source,
            env=self.environment(**variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, code, **options):
        return finish(self.start(code, **options))

    def call(self, expression, **options):
        """Report on an expression over the module `m`, with the import counted in."""
        return self.run(f"report(lambda: (lambda m: {expression})(__import__('m')))", **options)

    def run_packages(self, programs, edited=False, **options):
        """Report on `run()` of each program. They share a process: starting Numba costs more."""
        for name, text in programs.items():
            self.write(f"{name}_/m", choose(text, edited))
        code = f"""
            import importlib
            for name in {list(programs)}:
                report(lambda: importlib.import_module(name + "_.m").run())
        """
        return dict(zip(programs, self.run(code, **options).reports, strict=True))

    def entries(self):
        """The records that hold code. The footer's kind tells them from manifests."""
        records = [path for path in self.cache.glob("*/*-*/*") if len(path.name) == 64]
        return [path for path in records if path.read_bytes()[-92:-90] == b"\1\0"]


def finish(child):
    stdout, stderr = child.communicate(timeout=900)
    assert child.returncode == 0, stderr
    lines = [it.removeprefix("REPORT ") for it in stdout.splitlines() if it.startswith("REPORT ")]
    log = [it.removeprefix("jitkit: ") for it in stderr.splitlines()]
    return Run([Report(*json.loads(line)) for line in lines], stdout, log)


UNCACHED = {"prelude": NO_CACHE + PRELUDE + REPORT, "JITKIT_NUMBA": None}
