"""Compiles distinct closures without end, and shows whether the late ones cost more.

Numba's own cost grows as a process holds more code, so each figure is a multiple of a run with no
cache that has come as far. The two take turns.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from figures import report

BATCHES, BATCH, LIMIT = 30, 20, 2_000_000

WORKER = f"""
import numba, sys, time
def adder(n):
    return numba.njit(lambda x: x + n)
for batch, _ in enumerate(sys.stdin):
    start = time.process_time()
    assert all(adder(n)(0) == n for n in range(batch * {BATCH}, (batch + 1) * {BATCH}))
    print(time.process_time() - start, flush=True)
"""


def seconds(worker: subprocess.Popen[str]) -> float:
    assert worker.stdin
    assert worker.stdout
    print(file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = {"JITKIT_CACHE_DIR": folder, "JITKIT_CACHE_MAX_SIZE": str(LIMIT)}
        plain, cached = (
            subprocess.Popen(
                [sys.executable, "-c", WORKER],
                env=os.environ | settings | {"JITKIT_NUMBA": mode},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            for mode in ("off", "all")
        )
        with plain, cached:
            # The first batch pays for Numba's start.
            turns = [(seconds(cached), seconds(plain)) for _ in range(1 + BATCHES)][1:]
        size = sum(it.stat().st_size for it in Path(folder).rglob("*") if it.is_file())
    for name, part in [("first", turns[:5]), ("last", turns[-5:])]:
        ours, floor = map(sum, zip(*part, strict=True))
        report(f"closures/{name}", ours / floor)
    report("closures/size", size / LIMIT)


if __name__ == "__main__":
    main()
