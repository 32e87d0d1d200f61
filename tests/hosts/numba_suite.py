"""Runs the cache tests of the installed Numba against the plug-in. Start it with `JITKIT_NUMBA=on`.

Their helpers that look at stock's files are pointed at ours. The run fails unless the tests that
fail are exactly those of `EXPECTED_FAILURES`, each in the way that is given there.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import NamedTuple

import numba

MODULES = ["numba.tests.test_caching", "numba.tests.npyufunc.test_caching"]


class Failure(NamedTuple):
    reason: str
    #: A part of the traceback, so that a failure for another reason is not excused.
    symptom: str
    #: The first release of Numba that has the test.
    since: tuple[int, int] = (0, 0)


READS_THE_INDEX = Failure("reads stock's index file", "no attribute '_cache_file'")
EXPECTS_A_REFUSAL = Failure("expects a warning that an address cannot be cached", "0 != 1")

# Only a test that asserts stock's file layout, or one of stock's faults or limits, belongs here.
EXPECTED_FAILURES = {
    "TestCache.test_big_array": EXPECTS_A_REFUSAL,
    "TestCache.test_ctypes": EXPECTS_A_REFUSAL,
    "TestCache.test_recompile": Failure("expects stale code after a global has changed", "15 != 6"),
    "TestCache.test_cache_reuse": Failure(
        "expects object-mode code to be shared by two imports of a module, where stock's copy reads"
        " the globals of the first",
        "check_hits",
    ),
    "TestCache.test_nbi_reproducible_after_touch": Failure(
        "hashes stock's index files", "No .nbi files found", since=(0, 68)
    ),
    "TestCacheFileCollision.test_file_location": READS_THE_INDEX,
    "TestCacheWithCpuSetting.test_user_set_cpu_features": READS_THE_INDEX,
    "TestCacheWithCpuSetting.test_user_set_cpu_name": READS_THE_INDEX,
    "TestGUfuncCacheTest.test_filename_prefix": Failure(
        "looks for stock's file names in the log", "0 not greater than 2"
    ),
}


def can_write_anywhere() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o500)
        return os.access(folder, os.W_OK)


def give_up_writing_anywhere() -> None:
    """As root, start again without that power: two tests need a folder that cannot be written.

    Where it cannot be given up, Numba skips them.
    """
    setpriv = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    # Some file systems ignore modes for everyone, so the restart must not repeat.
    if "JITKIT_TEST_RESTARTED" in os.environ or not can_write_anywhere():
        return
    if shutil.which("setpriv") and subprocess.run([*setpriv, "true"], check=False).returncode == 0:
        os.environ["JITKIT_TEST_RESTARTED"] = "1"
        os.execvp("setpriv", [*setpriv, sys.executable, *sys.orig_argv[1:]])


def neutralise_file_assertions() -> None:
    from numba.tests.test_caching import BaseCacheTest

    def records(test: unittest.TestCase) -> list[str]:
        units = Path(os.environ["JITKIT_CACHE_DIR"], "jitkit-cache")
        return [record.name for record in units.glob("*-*/*")]

    def stock_wrote_nothing(test: BaseCacheTest, count: int) -> None:
        assert not any(Path(test.cache_dir).glob("*.nb[ic]")), "stock's cache was used"

    BaseCacheTest.cache_contents = records
    BaseCacheTest.check_pycache = stock_wrote_nothing
    # Our mtimes record use, not writing. What is left of the check is that no record is added.
    BaseCacheTest.get_cache_mtimes = lambda test: dict.fromkeys(records(test), 0)


class Result(unittest.TextTestResult):
    """Gives each test an empty cache: entries are found by content, and many share their code."""

    def startTest(self, test: unittest.TestCase) -> None:
        folder = test.enterContext(tempfile.TemporaryDirectory())
        os.environ["JITKIT_CACHE_DIR"] = folder
        super().startTest(test)


def name(test: unittest.TestCase) -> str:
    return ".".join(test.id().split(".")[-2:])


def judge(result: unittest.TestResult) -> bool:
    """Print what did not pass, and the counts. Return whether all was as expected."""
    failed = {name(test): traceback for test, traceback in result.failures + result.errors}
    skipped = {name(test): reason for test, reason in result.skipped}
    expected = {
        test: failure
        for test, failure in EXPECTED_FAILURES.items()
        if numba.version_info.short >= failure.since and test not in skipped
    }
    excused = {test for test, it in expected.items() if it.symptom in failed.get(test, "")}
    surprises = sorted((failed.keys() | expected.keys()) - excused)

    for test in surprises:
        print(f"\nUNEXPECTED {test}: {failed.get(test, 'is listed as failing, and did not fail')}")
    for test in sorted(excused):
        print(f"failed as expected: {test} {expected[test].reason}")
    for test, reason in skipped.items():
        print(f"not run: {test}: {reason}")
    passed = result.testsRun - len(failed) - len(skipped)
    print(
        f"Numba {numba.__version__}: {passed} passed, {len(excused)} failed as expected, "
        f"{len(surprises)} unexpected, {len(skipped)} not run"
    )
    return not surprises


def main() -> int:
    if "jitkit.numba" not in sys.modules:
        sys.exit("the plug-in is not on: install the wheel, and set JITKIT_NUMBA=on")
    give_up_writing_anywhere()
    neutralise_file_assertions()
    tests = unittest.defaultTestLoader.loadTestsFromNames(MODULES)
    result = Result(sys.stderr, descriptions=False, verbosity=1)
    tests.run(result)
    print(file=sys.stderr)
    if path := os.environ.get("JITKIT_TEST_NOT_RUN"):
        with open(path, "a", encoding="utf-8") as not_run:
            not_run.writelines(f"{name(test)}: {reason}\n" for test, reason in result.skipped)
    return 0 if judge(result) else 1


if __name__ == "__main__":
    sys.exit(main())
