"""Runs modules of Cython's `tests/run` under Cython's checker and under ours, and compares.

Usage: `cython_suite.py TESTS_RUN BUILD`. Each module is compiled once, into `BUILD`, and then its
doctests run in a new process for each checker. Cython's modules should all be clean, so some with
planted faults go along: a checker that never reports would not agree on those.
"""

import doctest
import importlib
import io
import re
import shlex
import subprocess
import sys
import sysconfig
from collections import Counter
from pathlib import Path
from typing import NamedTuple

SAMPLE_SIZE = 180
#: How many of the sample must pass under both. The rest need more of `runtests.py` than we imitate.
FLOOR = 150
#: The few larger modules would take most of the time.
MAX_SOURCE_LEN = 16_000

CHECKERS = {"Cython's": "Cython.Runtime.refnanny", "ours": "refnanny"}
#: How each kind of fault is printed, and a statement that commits it.
FAULTS = {
    "leak": ("References leaked", "__Pyx_INCREF(Py_None)"),
    "over_release": ("Too many decrefs", "__Pyx_DECREF(Py_None)"),
    "null": ("NULL argument", "__Pyx_GOTREF(NULL)"),
}
PLANTED = '''
cdef extern from *:
    void fault "FAULT"()

def run():
    """
    >>> run()
    """
    fault()
'''


class Verdict(NamedTuple):
    #: Doctest's own, or the way in which the process died.
    outcome: str
    faults: tuple[str, ...]

    @property
    def is_clean(self) -> bool:
        return self.outcome.startswith("passed") and not self.faults


def sample(folder: Path) -> list[Path]:
    """Evenly spread over the modules that have doctests, and need neither C++ nor a package."""
    special = re.compile(rb"^#\s*(distutils:|tag:.*\b(cpp|numpy|openmp|pstats|trace))", re.M)
    plain = [
        path
        for path in sorted(folder.glob("*.pyx"))
        if b">>>" in (text := path.read_bytes())
        and len(text) <= MAX_SOURCE_LEN
        and path.stem.isidentifier()
        and not special.search(text)
    ]
    size = min(SAMPLE_SIZE, len(plain))
    return [plain[index * len(plain) // size] for index in range(size)]


def compile_once(source: Path, build: Path, *c_flags: str) -> bool:
    """Say whether the module is in `build` now."""
    library = build / (source.stem + sysconfig.get_config_var("EXT_SUFFIX"))
    if library.exists():
        return True
    c_file, unfinished = build / f"{source.stem}.c", library.with_suffix(".part")
    # `runtests.py` starts from language level 2 as well.
    cython = [sys.executable, "-m", "cython", "-2", str(source), "-o", str(c_file)]
    cc = [*shlex.split(sysconfig.get_config_var("LDSHARED")), "-fPIC", "-O0", "-g0", *c_flags]
    cc += ["-DCYTHON_REFNANNY=1", f"-I{sysconfig.get_path('include')}", f"-I{source.parent}"]
    cc += [str(c_file), "-o", str(unfinished)]
    if any(subprocess.run(it, capture_output=True).returncode for it in (cython, cc)):
        return False
    unfinished.rename(library)
    return True


def verdicts(module: str, build: Path) -> set[Verdict]:
    """One verdict if the checkers agree. If they do not, each one's is printed."""
    found = {name: verdict(module, build, checker) for name, checker in CHECKERS.items()}
    distinct = set(found.values())
    if len(distinct) > 1:
        print(f"{module}: the checkers differ: {found}", flush=True)
    return distinct


def verdict(module: str, build: Path, checker: str) -> Verdict:
    command = [sys.executable, Path(__file__).resolve(), "--child", checker, module]
    child = subprocess.run(command, cwd=build, capture_output=True, text=True, errors="replace")
    outcome = re.search(r"^outcome: (.*)", child.stdout, re.M)
    if outcome and outcome[1] == "unchecked":
        sys.exit(f"{module} was not checked by `{checker}`")
    return Verdict(
        outcome[1] if outcome and not child.returncode else f"exit status {child.returncode}",
        tuple(kind for kind, (text, _) in FAULTS.items() if f"REFNANNY: {text}" in child.stdout),
    )


def run_doctests(checker_name: str, module_name: str) -> str:
    """In the child. The trace of the module's import shows which checker it has bound to."""
    checker = importlib.import_module(checker_name)
    if ("jitkit._native" in sys.modules) != (checker_name == CHECKERS["ours"]):
        return "unchecked"
    sys.modules["refnanny"] = checker
    sys.path.insert(0, "")
    checker.loglevel = checker.LOG_ALL
    module = importlib.import_module(module_name)
    checker.loglevel = checker.LOG_NONE
    if not checker.reflog:
        return "unchecked"
    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(errors="backslashreplace")
    failed, attempted = doctest.testmod(module, verbose=False)
    return f"{'failed' if failed else 'passed'}, of {attempted} examples" if attempted else "empty"


def catches_planted(kind: str, build: Path) -> bool:
    source = build / f"planted_{kind}.pyx"
    source.write_text(PLANTED)
    if not compile_once(source, build, f"-DFAULT()={FAULTS[kind][1]}"):
        sys.exit(f"cannot compile {source}")
    return [it.faults for it in verdicts(source.stem, build)] == [(kind,)]


def main(tests_run: Path, build: Path) -> int:
    build.mkdir(parents=True, exist_ok=True)
    if missed := [kind for kind in FAULTS if not catches_planted(kind, build)]:
        sys.exit(f"not both checkers report these planted faults: {missed}")

    counts: Counter[str] = Counter()
    for source in sample(tests_run):
        detail = ""
        if not compile_once(source, build):
            result = "not compiled"
        elif len(found := verdicts(source.stem, build)) > 1:
            result = "different"
        elif (agreed := found.pop()).is_clean:
            result = "clean under both"
        else:
            result, detail = "failing alike under both", f": {agreed}"
        counts[result] += 1
        print(f"{source.stem}: {result}{detail}", flush=True)

    print(f"\n{len(FAULTS)} planted faults reported by both")
    print(f"{counts['different']} different")
    for result in sorted(counts.keys() - {"different"}):
        print(counts[result], result)
    if counts["clean under both"] < FLOOR:
        sys.exit(f"fewer than {FLOOR} modules were clean under both")
    return 1 if counts["different"] else 0


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--child", checker, module]:
            print("\noutcome:", run_doctests(checker, module))
        case [tests_run, build]:
            sys.exit(main(Path(tests_run).resolve(), Path(build).resolve()))
        case _:
            sys.exit(__doc__)
