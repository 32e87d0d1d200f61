"""Times Cython code unchecked, under Cython's own checker and under jitkit's. It needs Cython."""

import json
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from figures import report

SOURCE = Path(__file__).parent / "workloads/counting.pyx"
WORKLOADS = ["calls", "loop", "mixed"]

# Prints the least seconds for one iteration, and the growth of the peak memory in KiB.
MEASURE = """
import json, resource, sys, time
folder, checker, workload, count, rounds = sys.argv[1:]
if checker == "cython":
    sys.modules["refnanny"] = None
sys.path.insert(0, folder)
import counting
assert (sys.modules.get("refnanny") is not None) == (checker == "jitkit")
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
before, times = peak(), []
for _ in range(int(rounds)):
    start = time.process_time()
    getattr(counting, workload)(int(count))
    times.append((time.process_time() - start) / int(count))
print(json.dumps([min(times), peak() - before]))
"""


def build(folder: Path, checked: bool) -> Path:
    folder.mkdir()
    c_file = folder / "counting.c"
    subprocess.run([sys.executable, "-m", "cython", SOURCE, "-o", c_file], check=True)
    flags = ["-O2", "-DNDEBUG", "-shared", "-fPIC", f"-DCYTHON_REFNANNY={int(checked)}"]
    include = f"-I{sysconfig.get_path('include')}"
    subprocess.run(["cc", *flags, include, c_file, "-o", folder / "counting.so"], check=True)
    return folder


def measure(folder: Path, checker: str, workload: str, count: int, rounds: int) -> list[float]:
    arguments = map(str, [folder, checker, workload, count, rounds])
    figures: list[float] = json.loads(
        subprocess.check_output([sys.executable, "-c", MEASURE, *arguments])
    )
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        plain, checked = build(Path(scratch, "plain"), False), build(Path(scratch, "checked"), True)
        growths = []
        for workload in WORKLOADS:
            # In turns, so that a drift in the machine's speed falls on both.
            sides = [(plain, "none"), (checked, "jitkit")]
            turns = [[measure(*it, workload, 200_000, 20)[0] for it in sides] for _ in range(8)]
            floor, ours = map(min, zip(*turns, strict=True))
            theirs = measure(checked, "cython", workload, 100_000, 3)[0]
            growths.append(measure(checked, "jitkit", workload, 10_000_000, 1)[1])
            report(f"{workload}/jitkit", ours / floor)
            report(f"{workload}/cython", theirs / floor)
        report("refnanny/growth", max(growths))


if __name__ == "__main__":
    main()
