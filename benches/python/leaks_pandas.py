"""Times `pytest --leaks` against as many plain runs of each test. It needs pandas and pytest."""

import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from figures import report

FRAMES = """
    frame = pandas.DataFrame({"key": [it % 7 for it in range(rows)], "value": range(rows)})
    assert frame.groupby("key")["value"].sum().sum() == rows * (rows - 1) // 2
"""
#: The number of tests, and the body of each.
SUITES = {"frames": (200, FRAMES), "empty": (200, " pass"), "many": (2000, " pass")}
TESTS = """
import pandas, pytest
@pytest.mark.parametrize("rows", range(1, {count} + 1))
def test_it(rows):{body}
"""

# Counts the runs; and with REPEATS, makes that many of each test and does nothing else.
CONFTEST = """
import array, pytest
from _pytest.runner import runtestprotocol
REPEATS, RUNS = {repeats}, array.array("q", [0])

def pytest_runtest_call():
    RUNS[0] += 1

def pytest_runtest_protocol(item):
    for _ in range(REPEATS - 1):
        runtestprotocol(item, log=False, nextitem=item.parent)

def pytest_terminal_summary(terminalreporter):
    terminalreporter.line(f"runs: {{RUNS[0]}}")
"""


def run(folder: Path, repeats: int, *options: str) -> tuple[float, int]:
    """The CPU seconds of the whole process, and how many runs of tests it made."""
    (folder / "conftest.py").write_text(CONFTEST.format(repeats=repeats))
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", *options]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.check_output(command, cwd=folder, text=True)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return seconds, int(re.findall(r"runs: (\d+)", output)[0])


def main() -> None:
    for name, (count, body) in SUITES.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "test_it.py").write_text(TESTS.format(count=count, body=body))
            ours, plain = [], []
            for _ in range(3):
                seconds, runs = run(folder, 1, "--leaks")
                ours.append(seconds)
                # Rounded down, which is against us.
                plain.append(run(folder, runs // count)[0])
            report(f"leaks/{name}", min(ours) / min(plain))
            report(f"leaks/{name}/runs", runs / count)


if __name__ == "__main__":
    main()
