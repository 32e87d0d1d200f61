"""Times whole programs under `python -m jitkit.stats`, against plain Python."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from figures import report

PROGRAMS = {
    # Nearly every sample is in a specialized instruction, and so needs a second look.
    "loop": """
def work(items):
    total = 0.0
    for item in items:
        total = total * 0.5 + item
items = [1.5] * 1000
for _ in range(30_000):
    work(items)
""",
    "library": """
import argparse, ast, difflib, inspect
source = inspect.getsource(argparse)
for _ in range(8):
    again = ast.unparse(ast.parse(source))
    list(difflib.unified_diff(source.splitlines(), again.splitlines()))
""",
}


def seconds(*arguments: str | Path) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name, source in PROGRAMS.items():
            script = Path(scratch, f"{name}.py")
            script.write_text(source)
            # In turns, so that a drift in the machine's speed falls on both.
            turns = [(seconds(script), seconds("-m", "jitkit.stats", script)) for _ in range(7)]
            plain, sampled = map(min, zip(*turns, strict=True))
            report(f"sampling/{name}", sampled / plain)


if __name__ == "__main__":
    main()
