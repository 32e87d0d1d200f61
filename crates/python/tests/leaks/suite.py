"""Runs pytest on a suite in a process of its own, and reads the outcome of each test."""

import os
import shlex
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).parent
INCLUDE = Path(sysconfig.get_path("include"))
CC = [*shlex.split(sysconfig.get_config_var("LDSHARED")), "-fPIC", "-O0", "-w", f"-I{INCLUDE}"]


@dataclass
class Run:
    status: int
    output: str
    #: By the name of each test, the text of its failure, or None.
    failures: dict[str, str | None]

    @property
    def failed(self):
        return {name: text for name, text in self.failures.items() if text is not None}


@dataclass
class Suite:
    folder: Path
    extensions: Path

    def python(self, *arguments):
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": str(self.extensions)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1200,
        )

    def run(self, source, *options):
        (self.folder / "test_it.py").write_text(source)
        return self.pytest("--leaks", *options)

    def pytest(self, *options):
        results = self.folder / "results.xml"
        child = self.python("-m", "pytest", f"--junitxml={results}", *options)
        failures = {}
        for case in ElementTree.parse(results).iter("testcase") if results.exists() else ():
            texts = [it.text or "" for it in case if it.tag in ("failure", "error")]
            failures[case.get("name")] = "\n".join(texts) if texts else None
        return Run(child.returncode, child.stdout, failures)
