"""`python -m jitkit.memprof`."""

import json
import signal
import subprocess
import sys
import time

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
    def run(source, *arguments, files=(), folder="."):
        for name, text in {"app/sibling.py": "", **dict(files)}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        (tmp_path / "app/main.py").write_text(source, encoding="utf-8-sig", newline="\r\n")
        command = [sys.executable, "-m", "jitkit.memprof", *arguments]
        return subprocess.run(
            command, cwd=tmp_path / folder, capture_output=True, encoding="utf-8", timeout=100
        )

    return run


def test_marked_functions_are_reported_once_at_the_end(run, tmp_path):
    done = run(MARKED, "-o", "saved.json", "app/main.py", "-o", "its own")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("__main__ ['-o', 'its own']\nAlive at the peak: ")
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
        ([], "give a script"),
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


def retained(path):
    """In MiB, by file name and line."""
    lines = Profile.load(path).lines()
    found = {(it.file.rpartition("/")[2], it.line): round(it.retained / M) for it in lines}
    return {place: size for place, size in found.items() if size}


def test_a_module_runs_with_its_packages_and_the_projects_other_modules(run, tmp_path):
    files = {
        "app/__init__.py": "a = bytes(1 << 20)\n",
        "app/__main__.py": "import sys, tools\nb = tools.make()\nprint(sys.argv[1:])\n",
        "tools.py": "import json\ndef make():\n    quiet = 1\n    return bytes(2 << 20)\n",
    }
    done = run("", "-o", "p.json", "-m", "app", "-o", "--", "x", files=files)
    assert (done.stdout.splitlines()[0], done.stderr) == ("['-o', '--', 'x']", "")
    assert retained(tmp_path / "p.json") == {("__init__.py", 1): 1, ("tools.py", 4): 2}
    assert "quiet" not in done.stdout
    assert "json/" not in done.stdout


@pytest.mark.parametrize(("folder", "script"), [(".", "app/main.py"), ("app", "main.py")])
def test_the_programs_modules_and_ours_do_not_shadow_each_other(run, tmp_path, folder, script):
    names = ["secrets", "json", "random", "argparse", "token", "ast", "tempfile", "typing"]
    files = {f"app/{name}.py": "MINE = True" for name in names}
    source = "".join(f"from {name} import MINE\n" for name in names)
    done = run(source, "-o", tmp_path / "p.json", script, files=files, folder=folder)
    assert (done.returncode, done.stderr) == (0, "")
    assert Profile.load(tmp_path / "p.json").lines()


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("os.kill(os.getpid(), signal.SIGTERM)", -signal.SIGTERM),
        ("os.kill(os.getpid(), signal.SIGHUP)", -signal.SIGHUP),
        ("signal.signal(15, signal.signal(15, print)); os.kill(os.getpid(), 15)", -15),
        ("os._exit(3)", 3),
        ("os.execlp('false', 'false')", 1),
        ("import sys; sys.stdout.close(); sys.exit()", 0),
    ],
)
def test_a_sudden_end_leaves_the_report_and_the_file(run, tmp_path, monkeypatch, ending, status):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    source = f"import os, signal\nheld = bytes(8 << 20)\n{ending}\nprint('went on')"
    done = run(source, "-o", "p.json", "app/main.py")
    assert (done.returncode, done.stderr, done.stdout[:17]) == (status, "", "Alive at the peak")
    assert retained(tmp_path / "p.json") == {("main.py", 2): 8}
    assert sorted(it.name for it in tmp_path.iterdir()) == ["app", "p.json"]


def test_code_that_is_loaded_again_is_not_kept_alive(run, tmp_path):
    source = "import importlib, sibling\nfor _ in range(100): importlib.reload(sibling)\n"
    run(source, "-op.json", "app/main.py", files={"app/sibling.py": f"text = {'x' * 50_000!r}"})
    assert retained(tmp_path / "p.json") == {}


def test_another_librarys_decorator_marks_nothing(run, tmp_path):
    source = "class app:\n    profile = id\n@app.profile\ndef f(): pass\nheld = bytes(1 << 20)\n"
    run(source, "-op.json", "app/main.py")
    assert retained(tmp_path / "p.json") == {("main.py", 5): 1}


def test_a_function_that_is_sent_whole_to_a_worker_is_found_there(run, tmp_path):
    pytest.importorskip("joblib")
    source = """from joblib import Parallel, delayed
def work():
    return len(bytes(4 << 20))
Parallel(2)(delayed(work)() for _ in range(3))
"""
    run(source, "-op.json", "app/main.py")
    (line,) = [it for it in Profile.load(tmp_path / "p.json").lines() if it.line == 3]
    assert (line.hits, line.peak) == (3, about(4 * M))


def test_a_program_may_handle_sigterm_itself(run):
    source = """import os, signal
print(signal.signal(signal.SIGTERM, lambda *_: print("mine")) is signal.SIG_DFL)
os.kill(os.getpid(), signal.SIGTERM)
"""
    done = run(source, "app/main.py")
    assert (done.returncode, done.stdout.split()[:2]) == (0, ["True", "mine"])


def test_the_file_keeps_up_with_a_native_call_that_holds_the_gil(tmp_path):
    script, file = tmp_path / "main.py", tmp_path / "p.json"
    script.write_text("import ctypes\nbytes(64 << 20), ctypes.PyDLL(None).pause()\n")
    with subprocess.Popen([sys.executable, "-m", "jitkit.memprof", "-o", file, script]) as child:
        try:
            deadline = time.monotonic() + 60
            while not (file.exists() and retained(file)) and time.monotonic() < deadline:
                time.sleep(0.05)
        finally:
            child.kill()
    assert retained(file) == {("main.py", 2): 64}
    assert Profile.load(file).lines()[1].allocated == about(64 * M, slack=M)


@pytest.mark.parametrize("item", ["str(len(rows)) * 3", "bytes(1 << 20)"])
def test_under_a_memory_limit_the_program_gets_its_error_and_its_report(run, item):
    source = f"""import resource
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (40 << 20),) * 2)
rows = []
while True: rows.append({item})
"""
    done = run(source, "-o", "p.json", "app/main.py")
    assert (done.returncode, "MemoryError" in done.stderr) == (1, True), done.stderr
    assert "main.py:5  while True" in done.stdout.splitlines()[2]


def test_threads_on_no_measured_line_have_a_row_of_their_own(run, tmp_path):
    source = """from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(2) as pool:
    parts = list(pool.map(bytearray, [8 << 20] * 4))
"""
    done = run(source, "-o", "p.json", "app/main.py")
    saved = json.loads((tmp_path / "p.json").read_text())
    assert saved["outside"]["other_threads"]["retained"] == about(32 * M, slack=M)
    assert done.stdout.splitlines()[2].endswith("(other threads)")
    assert max(saved["processes"][0]["timeline"]) == saved["processes"][0]["peak"] > 32 * M


WORKERS = """\
import multiprocessing, sys
kept = []
{mark}
def work(size):
    kept.append(bytes(size))
def main():
    work(1 << 20)
    with multiprocessing.get_context("{method}").Pool(2) as pool:
        pool.map(work, [2 << 20] * 4)
if __name__ == "__main__":
    {call}
"""


@pytest.mark.parametrize(
    ("method", "mark"), [("fork", ""), ("spawn", ""), ("spawn", "@profile"), ("forkserver", "")]
)
def test_workers_are_merged_into_the_one_report(run, tmp_path, method, mark):
    done = run(WORKERS.format(method=method, mark=mark, call="main()"), "-op.json", "app/main.py")
    assert (done.returncode, done.stderr, done.stdout.count("Alive at the peak")) == (0, "", 1)
    (line,) = [it for it in Profile.load(tmp_path / "p.json").lines() if it.line == 5]
    assert (line.hits, line.allocated, line.retained) == (5, about(9 * M), about(9 * M))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_profiler_has_its_workers_too(tmp_path, monkeypatch, method):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    call = """from jitkit.memprof import Profiler
    with Profiler(work) as profiler: main()
    print(*((it.hits, it.allocated >> 20) for it in profiler.lines()))"""
    (tmp_path / "main.py").write_text(WORKERS.format(method=method, mark="", call=call))
    assert subprocess.check_output([sys.executable, tmp_path / "main.py"], text=True) == "(5, 9)\n"
    assert [it.name for it in tmp_path.iterdir()] == ["main.py"]


def test_a_warning_about_the_scripts_syntax_comes_once(run, monkeypatch):
    monkeypatch.setenv("PYTHONWARNINGS", "always")
    assert run('pattern = "\\d"', "app/main.py").stderr.count("invalid escape sequence") == 1
