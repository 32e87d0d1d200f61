"""Runs the memory profiler tests of the installed PySpark against the plug-in.

They come from the archive that PySpark keeps for its workers, or from the file named as the
argument. The run fails unless the tests that fail are exactly those of `EXPECTED_FAILURES`, each in
the way that is given there.
"""

import contextlib
import importlib.util
import io
import os
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path
from typing import NamedTuple

import pyspark
import pyspark.memory_profiler_ext

ARCHIVE = Path(pyspark.__file__).parent / "python/lib/pyspark.zip"
MEMBER = "pyspark/tests/test_memory_profiler.py"


class Failure(NamedTuple):
    reason: str
    #: A part of the traceback, so that a failure for another reason is not excused.
    symptom: str


# Only a test of memory_profiler's own classes belongs here.
EXPECTED_FAILURES = {
    "MemoryProfilerTests.test_code_map": Failure(
        "builds a subclass of memory_profiler's CodeMap, and runs no UDF",
        "cannot import name 'CodeMapForUDF'",
    ),
    "MemoryProfilerTests.test_udf_line_profiler": Failure(
        "builds a subclass of memory_profiler's LineProfiler, and runs no UDF",
        "cannot import name 'UDFLineProfiler'",
    ),
}


def load(source: bytes, folder: Path) -> unittest.TestSuite:
    path = folder / "test_memory_profiler.py"
    path.write_bytes(source)
    sys.path.insert(0, str(folder))
    # The tests skip themselves by this flag. It is set only while they are defined, and only here:
    # neither the driver's code nor a worker sees it.
    pyspark.memory_profiler_ext.has_memory_profiler = True
    try:
        return unittest.defaultTestLoader.loadTestsFromName(path.stem)
    finally:
        del pyspark.memory_profiler_ext.has_memory_profiler


def name(test: unittest.TestCase) -> str:
    return ".".join(test.id().split(".")[-2:])


def judge(result: unittest.TestResult) -> bool:
    """Print what did not pass, and the counts. Return whether all was as expected."""
    failed = {name(test): traceback for test, traceback in result.failures + result.errors}
    excused = {it for it, how in EXPECTED_FAILURES.items() if how.symptom in failed.get(it, "")}
    # All that they need can be installed, so a skip is a fault of the run.
    failed |= {name(test): f"was skipped: {reason}" for test, reason in result.skipped}
    surprises = sorted((failed.keys() | EXPECTED_FAILURES.keys()) - excused)

    for test in surprises:
        print(f"\nUNEXPECTED {test}: {failed.get(test, 'is listed as failing, and did not fail')}")
    for test in sorted(excused):
        print(f"failed as expected: {test} {EXPECTED_FAILURES[test].reason}")
    print(
        f"PySpark {pyspark.__version__}: {result.testsRun - len(failed)} passed, "
        f"{len(excused)} failed as expected, {len(surprises)} unexpected"
    )
    return not surprises


def main() -> int:
    if importlib.util.find_spec("memory_profiler"):
        sys.exit("memory_profiler is installed, so these tests could pass without the plug-in")
    if len(sys.argv) > 1:
        source = Path(sys.argv[1]).read_bytes()
    elif (member := zipfile.Path(ARCHIVE, MEMBER)).exists():
        source = member.read_bytes()
    else:
        sys.exit(f"{ARCHIVE} has no {MEMBER}: give the path of that file as the argument")
    settings = [
        "spark.python.worker.module=pyspark_jitkit",
        "spark.driver.host=127.0.0.1",
        "spark.ui.enabled=false",
        "spark.ui.showConsoleProgress=false",
    ]
    os.environ |= {
        "PYSPARK_SUBMIT_ARGS": " ".join([*(f"--conf {it}" for it in settings), "pyspark-shell"]),
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    # Spark leaves its warehouse in the current folder.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        result = unittest.TextTestResult(sys.stderr, descriptions=False, verbosity=1)
        # They print their tables.
        with contextlib.redirect_stdout(io.StringIO()):
            load(source, Path(folder)).run(result)
    print(file=sys.stderr)
    return 0 if judge(result) else 1


if __name__ == "__main__":
    sys.exit(main())
