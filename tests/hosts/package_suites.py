"""Runs the tests of Numba and of packages that are built on it: with no cache, cold, and warm.

The last two are under `jitkit run`. It fails if a test's verdicts differ, or if the warm run
loads nothing. The tests come with the installed packages.
"""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

_NUMBA = """
    test_auto_constants test_cfunc test_chained_assign test_closure test_conditions_as_predicates
    test_dataflow test_enums test_exceptions test_flow_control test_func_interface test_generators
    test_globals test_jitclasses test_jitmethod test_literal_dispatch test_mandelbrot
    test_nested_calls test_object_mode test_optional test_practical_lowering_issues test_range
    test_recursion test_return_values test_serialize test_tuples test_typeof test_unpack_sequence
    npyufunc.test_errors npyufunc.test_update_inplace npyufunc.test_vectorize_decor
"""
SUITES = {
    "quantecon": ["quantecon.game_theory", "quantecon.markov", "quantecon.optimize"],
    "numbagg": [f"numbagg.test.test_{it}" for it in ["integer_fill", "moving", "moving_exp"]],
    "numba": [f"numba.tests.{it}" for it in _NUMBA.split()],
}


def run(modules: list[str], folder: Path, start: str) -> dict[str, str]:
    """The verdict of each test."""
    report = folder / f"{start}.xml"
    environment = {k: v for k, v in os.environ.items() if not k.startswith("JITKIT_")} | {
        # Without jitkit, this empty folder is where `cache=True` finds nothing.
        "NUMBA_CACHE_DIR": str(folder / "cache"),
        "OMP_WAIT_POLICY": "passive",
        "PYTHONHASHSEED": "0",
    }
    command = [sys.executable, "-m", "pytest", "-qq", "--tb=no", f"--junit-xml={report}"]
    # Numba cannot compile a rewritten `assert`. The root gives each test its module's name.
    command += [
        "--assert=plain",
        f"--rootdir={sysconfig.get_path('purelib')}",
        "-pno:cacheprovider",
    ]
    if start != "uncached":
        summary = ["--json", "--output", str(folder / f"{start}.json")]
        command = [sys.executable, "-m", "jitkit", "run", *summary, "--", *command]
    ran = subprocess.run([*command, "--pyargs", *modules], env=environment, cwd=folder)
    if ran.returncode > 1 or not report.exists():
        sys.exit(f"the {start} run ended with status {ran.returncode}")
    outcomes = {"failure", "error", "skipped"}
    return {
        f"{case.get('classname')}.{case.get('name')}".removeprefix("."): next(
            (it.tag for it in case if it.tag in outcomes), "passed"
        )
        for case in ElementTree.parse(report).iter("testcase")
    }


def check(name: str, modules: list[str], folder: Path) -> bool:
    uncached, cold, warm = runs = [run(modules, folder, it) for it in ("uncached", "cold", "warm")]
    verdicts = {test: [it.get(test) for it in runs] for test in uncached | cold | warm}
    differing = {test: found for test, found in verdicts.items() if len(set(found)) > 1}
    for test, found in differing.items():
        print(f"{test} differs: {found}")

    summary = json.loads((folder / "warm.json").read_text())
    counts = Counter(uncached.values())
    print(
        f"{name}: {dict(counts)} with no cache; {len(differing)} differ;"
        f" the warm run loaded {summary['loaded']}, compiled {summary['compiled']}"
        f" and could not cache {summary['uncachable']}",
        flush=True,
    )
    return not differing and counts["passed"] > 0 and summary["loaded"] > 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; or else a module")
    parser.add_argument("--keep", type=Path, help="a new folder to leave the reports in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        passed = []
        for name in options.suites or SUITES:
            folder = Path(options.keep or scratch, name).absolute()
            folder.mkdir(parents=True)
            passed.append(check(name, SUITES.get(name, [name]), folder))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
