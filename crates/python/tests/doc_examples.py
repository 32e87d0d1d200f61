"""Finds and runs the Python examples of today's docs, and of those of past releases."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PAGES = ["README.md", "docs/*.md", "tests/docs/released/*/*.md"]


def examples(*, spark):
    """The `python` blocks that use Spark, or all the others, as parameters of a test."""
    found = [
        pytest.param(code, id=f"{page.relative_to(ROOT).as_posix()}-{number}")
        for pattern in PAGES
        for page in sorted(ROOT.glob(pattern))
        for number, code in enumerate(_blocks(page), 1)
        if ("pyspark" in code) == spark
    ]
    assert found, f"there is no example under {ROOT}"
    return found


def _blocks(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text(encoding="utf-8"), re.M | re.S)


def run(code, folder):
    """Runs `code` as a script in `folder`, as a reader who has pasted it would."""
    (folder / "example.py").write_text(code, encoding="utf-8")
    command = [sys.executable, "example.py"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
