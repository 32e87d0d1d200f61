"""`python -m jitkit.stats` runs a program just as Python does."""

import re

import pytest

STATE = """
import sys
print(sys.argv, sys.path, __name__, __file__, __spec__ and __spec__.name, type(__loader__))
print(sorted(globals()), sys.modules["__main__"].__dict__ is globals(), type(__builtins__))
"""
SHADOWS = ["json", "secrets", "typing", "dis", "opcode", "tempfile"]
PROGRAMS = {
    "state": STATE,
    "exit status": "import sys; sys.exit(7)",
    "exit message": "raise SystemExit('no good')",
    "exception": "def f(): raise ValueError('x') from KeyError()\nf()",
    "syntax error": "def f(:",
    "interrupt": "raise KeyboardInterrupt",
    "own hook": "import sys\nsys.excepthook = lambda *it: print(it[2].tb_lineno)\n1 / 0",
    "at exit": "import atexit, threading\natexit.register(print, 2)\n"
    "threading.Timer(0.05, print, [1]).start()",
    "fork": "import os\nif os.fork(): os.wait()\nelse: print('child')",
}


def assert_same(python, *arguments, **files):
    plain, ours = python(*arguments, **files), python("-m", "jitkit.stats", *arguments)
    output, reports = re.subn(r"(?s)\d+ of \d+ samples were.*", "", ours.stdout)
    assert (ours.returncode, output, ours.stderr) == (plain.returncode, plain.stdout, plain.stderr)
    assert (reports, ours.stdout.count("samples were")) == (1, 1)
    return plain


@pytest.mark.parametrize("source", PROGRAMS.values(), ids=PROGRAMS)
@pytest.mark.parametrize("start", [["src/app.py"], ["-m", "src.app"]], ids=["script", "module"])
def test_output_and_status_are_pythons(python, source, start):
    assert_same(python, *start, "-o", "--", "-m", src_IN_app=source)


def test_a_folder_runs_its_main(python):
    assert_same(python, "src", src_IN___main__=STATE)


def test_a_missing_module_fails_as_in_python(python):
    assert "No module named absent" in assert_same(python, "-m", "absent").stderr


def test_the_programs_modules_and_ours_do_not_shadow_each_other(python):
    files = {name: f"print('own {name}')" for name in SHADOWS}
    plain = assert_same(python, "app.py", app=f"import {', '.join(SHADOWS)}", **files)
    assert plain.stdout.count("own") == len(SHADOWS)


def test_the_timer_does_not_kill_a_program_that_replaces_ours(python):
    source = "import os, sys\nos.execv(sys.executable, ['python', '-c', 'sum(range(10**7))'])"
    assert python("-m", "jitkit.stats", "app.py", app=source).returncode == 0


@pytest.mark.parametrize("action", ["SIG_IGN", "SIG_DFL", "lambda *_: exit(3)"])
def test_a_program_that_takes_the_signal_gets_none_of_ours_and_is_told_of(python, action):
    source = f"from signal import *\nsignal(SIGVTALRM, {action})\nsum(range(10**7))"
    child = python("-m", "jitkit.stats", "app.py", app=source)
    assert (child.returncode, "took SIGVTALRM" in child.stderr) == (0, True)


def test_a_program_keeps_the_timer_that_it_has_set(python):
    source = """
from signal import *
setitimer(ITIMER_VIRTUAL, 100)
signal(SIGVTALRM, print)
assert getitimer(ITIMER_VIRTUAL)[0] > 50
"""
    assert python("-m", "jitkit.stats", "app.py", app=source).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a script"),
        (["-m"], "name a script"),
        (["absent.py"], "No such file"),
        (["--fast", "app.py"], "no option --fast"),
        (["--top", "many", "app.py"], "takes a number"),
        (["-o", "app.py", "app.py"], "is the script itself"),
        (["--html=absent/page", "app.py"], "cannot be written"),
        (["-o", "out", "--html", "./out", "app.py"], "name the same file"),
    ],
)
def test_wrong_use_is_refused_before_the_program_runs(python, arguments, message):
    child = python("-m", "jitkit.stats", *arguments, app="print('ran')")
    assert (child.returncode, child.stdout, message in child.stderr) == (2, "", True)
