"""`python -m jitkit.memprof`."""

import subprocess
import sys

import pytest

from jitkit.memprof import Profile

from .measure import M, about, net

MARKED = """\
import sys, sibling
@profile
def marked():
    return bytes(2 << 20)
@profile(precision=3)
def precise():
    return bytes(1 << 20)
def unmarked():
    return bytes(8 << 20)
marked(), marked(), precise(), unmarked()
print(__name__, sys.argv[1:])
"""


@pytest.fixture
def run(tmp_path):
    def run(source, *arguments):
        (tmp_path / "app").mkdir()
        (tmp_path / "app/sibling.py").touch()
        (tmp_path / "app/main.py").write_text(source, encoding="utf-8-sig", newline="\r\n")
        command = [sys.executable, "-m", "jitkit.memprof", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    return run


def test_marked_functions_are_reported_once_at_the_end(run, tmp_path):
    done = run(MARKED, "-o", "saved.json", "app/main.py", "-o", "its own")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("__main__ ['-o', 'its own']\nmarked (")
    assert done.stdout.count("+4.000 MiB") == 1
    assert net(Profile.load(tmp_path / "saved.json")) == about(5 * M)
    command = [sys.executable, "-m", "jitkit", "memprof", "show", "--precision=3", "saved.json"]
    shown = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")
    assert done.stdout.endswith(shown)


def test_a_script_that_marks_nothing_is_profiled_whole(run):
    done = run("def f():\n    return bytes(1 << 20)\nprofile = f(), f()\n", "app/main.py")
    rows = [row for row in done.stdout.splitlines() if "+2.0 MiB" in row]
    assert [row.split()[:2] for row in rows] == [["2", "2"], ["3", "1"]]


@pytest.mark.parametrize(
    ("ending", "status", "error"),
    [("raise SystemExit(7)", 7, ""), ("1 / 0", 1, "ZeroDivisionError")],
)
def test_the_scripts_ending_is_its_own_and_the_report_still_comes(run, ending, status, error):
    done = run(f"held = bytes(1 << 20)\n{ending}\n", "app/main.py")
    assert (done.returncode, "+1.0 MiB" in done.stdout) == (status, True)
    assert error in done.stderr
    assert "memprof" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.py"], "missing.py"),
        (["-o", "app/main.py", "app/main.py"], "is the script itself"),
        (["-o", "no/folder.json", "app/main.py"], "cannot be written"),
        (["--include-children", "app/main.py"], "needs backend"),
    ],
)
def test_wrong_use_is_refused_before_the_script_runs(run, arguments, cause):
    done = run("print('ran')", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
