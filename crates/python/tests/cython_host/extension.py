"""Builds this folder's Cython modules with the checker on, and runs programs that import them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

HERE = Path(__file__).parent
CC = [*shlex.split(sysconfig.get_config_var("LDSHARED")), "-fPIC", "-O0", "-g0", "-w"]
INCLUDE = Path(sysconfig.get_path("include"))

#: The number of each line that has a comment `# @label`.
LINE = {
    label: number
    for source in HERE.glob("*.pyx")
    for number, text in enumerate(source.read_text().splitlines(), 1)
    for label in re.findall(r"# @(\w+)", text)
}


def cythonize(source: Path, *flags: str) -> None:
    command = [sys.executable, "-m", "cython", *flags, source.name]
    subprocess.run(command, cwd=source.parent, check=True)


@dataclass(frozen=True)
class Extension:
    name: str
    folder: Path

    @classmethod
    def build(
        cls, name: str, folder: Path, cython: tuple[str, ...] = (), cc: tuple[str, ...] = ()
    ) -> Self:
        built = cls(name, folder)
        cythonize(Path(shutil.copy(HERE / f"{name}.pyx", folder)), *cython)
        flags = ["-DCYTHON_REFNANNY=1", f"-I{INCLUDE}", *cc]
        # A relative name, as setuptools gives, so the C file has to be looked for.
        subprocess.run([*CC, *flags, f"{name}.c", "-o", built.library], cwd=folder, check=True)
        return built

    @property
    def library(self) -> Path:
        return self.folder / (self.name + sysconfig.get_config_var("EXT_SUFFIX"))

    def installed_in(self, folder: Path) -> "Extension":
        """The library alone, as a wheel would have it."""
        shutil.copy(self.library, folder)
        return Extension(self.name, folder)

    def python(
        self, *arguments: str, cwd: Path = HERE, **variables: str
    ) -> subprocess.CompletedProcess[str]:
        """A process that can import the module. The timeout makes a deadlock a failure."""
        path = os.pathsep.join(filter(None, [str(self.folder), os.environ.get("PYTHONPATH")]))
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=cwd,
            env=os.environ | {"PYTHONPATH": path} | variables,
            capture_output=True,
            text=True,
            timeout=300,
        )

    def run(self, program: str, *, status: int = 0, **variables: str) -> str:
        """The standard output of a program that has the module's names, `refnanny` and `sys`."""
        imports = f"import sys, refnanny\nfrom {self.name} import *\n"
        child = self.python("-c", imports + textwrap.dedent(program), **variables)
        assert (child.returncode, child.stderr) == (status, ""), child.stdout + child.stderr
        return child.stdout

    def findings(self, program: str) -> list[dict[str, Any]]:
        """What `refnanny.findings` gives at the end of the program."""
        ending = "\nimport json; print('findings:', json.dumps(refnanny.findings()))"
        output = self.run(textwrap.dedent(program) + ending)
        return json.loads(re.findall(r"^findings: (.*)", output, re.MULTILINE)[0])

    def faults(self, program: str) -> list[dict[str, Any]]:
        return [fault for report in self.findings(program) for fault in report["faults"]]
