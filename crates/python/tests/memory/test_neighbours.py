"""Beside other tools, and afterwards. Each test has an interpreter of its own."""

import subprocess
import sys
import textwrap

import pytest

PRELUDE = """\
def work():
    block = bytes(1 << 22)
    return block

import sys, threading, tracemalloc, warnings
from jitkit.memprof import Profiler

profiler = Profiler(work)

def megabytes():
    return round(sum(line.net for line in profiler.lines()) / 2**20)

def in_a_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()
"""


@pytest.fixture
def run(tmp_path):
    def run(program, **options):
        script = tmp_path / "program.py"
        script.write_text(PRELUDE + textwrap.dedent(program))
        command = [sys.executable, "-Xdev", "-Walways", script]
        done = subprocess.run(command, capture_output=True, text=True, timeout=100, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.split(), done.stderr

    return run


def test_the_interpreter_is_left_as_it_was_found(run):
    assert run("""
        import ctypes, os
        def state():
            allocators = [(ctypes.c_size_t * 5)() for _ in range(3)]
            for domain, allocator in enumerate(allocators):
                ctypes.pythonapi.PyMem_GetAllocator(domain, allocator)
            monitoring = getattr(sys, "monitoring", None)
            tools = monitoring and [monitoring.get_tool(tool) for tool in range(6)]
            hooks = sys.gettrace(), sys.getprofile(), threading.gettrace(), list(sys.meta_path)
            arenas = (ctypes.c_size_t * 3)()
            ctypes.pythonapi.PyObject_GetArenaAllocator(arenas)
            return [list(it) for it in [*allocators, arenas]], tools, hooks, dict(os.environ)
        before = state()
        with profiler:
            work()
            print(state() == before)
        work()
        print(state() == before, megabytes())
    """) == (["False", "True", "4"], "")


def test_an_interrupt_at_any_point_of_starting_leaves_nothing_behind(run):
    output, _ = run("""
        import itertools
        def interrupt_at(calls):
            def hook(frame, event, argument):
                if event in ("call", "c_return") and next(count) == calls:
                    raise KeyboardInterrupt
            count = itertools.count()
            sys.setprofile(hook)
        finders, interrupted = list(sys.meta_path), 0
        for calls in range(250):
            try:
                interrupt_at(calls)
                profiler.start()
                sys.setprofile(None)
            except KeyboardInterrupt:
                interrupted += 1
            if profiler._session.depth:  # It came after the start, or not at all.
                profiler.stop()
            work()
            tool = hasattr(sys, "monitoring") and sys.monitoring.get_tool(3)
            assert not (tool or threading.gettrace() or megabytes()), calls
            assert sys.meta_path == finders
        profiler.start()
        work()
        profiler.stop()
        print(interrupted > 20, megabytes())
    """)
    assert output == ["True", "4"]


def test_a_trace_function_hears_all_that_it_would_have_heard(run):
    assert run("""
        heard = []
        def tracer(frame, event, argument):
            if frame.f_code is work.__code__:
                heard.append((event, bytes(1 << 20)))
                return tracer
        sys.settrace(tracer), threading.settrace(tracer)
        with profiler:
            work(), in_a_thread(work)
            print(sys.gettrace() is tracer)
        work()
        print(sys.gettrace() is threading.gettrace() is tracer)
        print([event for event, _ in heard] == ["call", "line", "line", "return"] * 3)
        print(*(line.hits for line in profiler.lines()))
    """) == (["True", "True", "True", "2", "2"], "")


@pytest.mark.parametrize("core", ["ctrace", "pytrace", "sysmon"])
def test_beside_coverage(run, core, monkeypatch):
    pytest.importorskip("coverage")
    monkeypatch.setenv("COVERAGE_CORE", core)
    output, _ = run("""
        import coverage
        cover = coverage.Coverage(data_file=None)
        cover.start()
        with profiler:
            in_a_thread(work), work()
        cover.stop()
        print({2, 3} <= set(cover.get_data().lines(__file__)), megabytes())
    """)
    assert output == ["True", "8"]


def test_beside_a_debugger_that_steps_and_then_lets_go(run):
    output, errors = run(
        """
        import pdb
        def main():
            with profiler:
                work(), work()
        pdb.Pdb(nosigint=True, readrc=False).runcall(main)
        print(megabytes())
        """,
        input="tbreak work\ncontinue\nnext\np len(block)\ncontinue\n",
    )
    assert ("4194304" in output, output[-1], errors) == (True, "8", "")


def test_a_trace_function_that_comes_later_is_harmless_or_reported(run):
    output, errors = run("""
        with profiler:
            sys.settrace(lambda *_: None)
            work()
        print(megabytes(), sys.gettrace() is not None)
    """)
    if sys.version_info >= (3, 12):
        assert (output, errors) == (["4", "True"], "")
    else:
        assert output == ["0", "True"]
        assert "start the debugger or coverage before the profiler" in errors


@pytest.mark.parametrize(
    ("steps", "counted", "advice"),
    [
        ("trace start work stop untrace", "4", None),
        ("start trace work untrace stop", "4", None),
        ("start trace work stop untrace", "4", "start it first"),
        ("trace start untrace work stop", "4", "stop it last"),
    ],
)
def test_beside_tracemalloc_in_any_order(run, steps, counted, advice):
    output, errors = run(f"""
        def untrace():
            held = bytes(1 << 23)
            print(tracemalloc.get_traced_memory()[0] >> 20)
            tracemalloc.stop()
        trace, start, stop = tracemalloc.start, profiler.start, profiler.stop
        for step in {steps.split()}:
            globals()[step]()
        print(megabytes())
        with Profiler(work) as profiler:
            work()
        print(megabytes())
    """)
    assert output == ["8", counted, "4"]
    assert advice in errors if advice else errors == ""


def test_forks_and_restarts_beside_threads_that_allocate_without_the_gil(run):
    output, _ = run("""
        import os, zlib
        is_over = False
        def churn():
            while not is_over:
                zlib.compress(b"x" * 10_000)
        threads = [threading.Thread(target=churn) for _ in range(2)]
        [thread.start() for thread in threads]
        statuses = set()
        for _ in range(40):
            with Profiler(work) as profiler:
                if (child := os.fork()) == 0:
                    in_a_thread(work)
                    os._exit(megabytes())
                statuses.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        is_over = True
        print(*statuses)
    """)
    assert output == ["4"]


def test_the_interpreter_may_end_while_it_runs(run):
    assert run("profiler.start(); work(); print(megabytes())") == (["4"], "")
