"""Each line is charged its own bytes."""

import asyncio
import contextlib
import ctypes
import sys
import threading

import pytest

from jitkit.memprof import Profiler

from .measure import M, about, by_line, check, net, verify


def plain():
    kept = bytes(8 * M)  # want: allocated=8*M freed=0 net=8*M peak=8*M hits=1
    len(bytes(16 * M))  # want: allocated=16*M net=0 peak=16*M
    del kept  # want: net=-8*M peak==0


def holes_that_are_filled_again():
    blocks = [bytearray(32_768) for _ in range(256)]  # want: net=8*M+15*K hits=1
    blocks.clear()  # want: net=-8*M-15*K
    blocks.extend(bytearray(32_768) for _ in range(128))  # want: net=4*M peak=4*M hits=1


def loop():
    blocks = [bytes(M), bytes(2 * M), bytes(3 * M)]
    while blocks:  # want: net==0
        blocks.pop()  # want: net=-6*M hits=3
        len(bytes(M))  # want: allocated=3*M peak=M hits=3


def resized():
    buffer = bytearray(4 * M)
    buffer *= 2  # want: allocated=4*M peak=4*M
    del buffer[M:]  # want: freed=7*M


def recursion(depth=2):
    _level = bytes(4 * M)  # want: net=12*M hits=3 peak=4*M
    if depth:  # want: net==0 hits=3
        recursion(depth - 1)  # want: allocated=8*M net=0 peak=8*M hits=2


def closures():
    def inner():
        return bytes(2 * M)  # want: net=4*M hits=2

    make = lambda: bytes(M)  # noqa: E731  # want: net=M hits=2
    return inner(), inner(), make()  # want: net=5*M hits=1


def fails(kept):
    raise ValueError(kept.append(bytes(2 * M)))


def exceptions():
    kept = []
    with contextlib.suppress(ValueError):
        fails(kept)  # want: net=2*M
    return bytes(M)  # want: net=M hits=1


raw = ctypes.PyDLL(None) if sys.platform != "win32" else ctypes.pythonapi
raw.PyMem_RawMalloc.restype = ctypes.c_void_p
raw.PyMem_RawFree.argtypes = [ctypes.c_void_p]


def raw_allocator():
    block = raw.PyMem_RawMalloc(4 * M)  # want: net=4*M
    raw.PyMem_RawFree(block)  # want: net=-4*M


def a_request_that_fails():
    with contextlib.suppress(MemoryError):
        bytearray(1 << 60)  # want: allocated=0


@pytest.mark.parametrize(
    "function",
    [
        plain,
        holes_that_are_filled_again,
        loop,
        resized,
        recursion,
        closures,
        exceptions,
        raw_allocator,
        a_request_that_fails,
    ],
)
def test_function(function):
    check(function)


def test_sizes_are_exact_and_the_interpreters_reports_cost_nothing():
    # Far down a file, where the number of a line is an object that has to be allocated.
    body = "def f(n, g):\n a = bytearray(n)\n g()\n b = 0\n return a\ndef g():\n pass"
    scope = {}
    exec("\n" * 5000 + body, scope)
    with Profiler(scope["f"]):
        scope["f"](1, scope["g"])  # Tracing prepares each code object once.
    with Profiler(scope["f"]) as profiler:
        made = scope["f"](1000, scope["g"])
    size = sys.getsizeof(made)
    assert [(it.net, it.peak) for it in profiler.lines()][1:] == [(0, 0)] * 3
    assert profiler.lines()[0].net == size


def test_a_byte_is_retained_by_the_innermost_line_that_allocated_it():
    kept = []

    def handle():
        _temporary = bytes(4 * M)  # want: net=12*M retained==0 at_peak=4*M
        kept.append(bytes(M))  # want: retained=3*M at_peak=3*M

    def serve():
        for _ in range(3):
            handle()  # want: net=3*M retained=0 at_peak=0
        kept.append(bytes(2 * M))  # want: retained=2*M at_peak==0

    with Profiler(serve, handle) as both, Profiler(serve) as outer:
        serve()
    verify(both, serve)
    verify(both, handle)
    assert [it.retained for it in outer.lines()] == about([0, 3 * M, 2 * M])


def test_what_is_read_while_it_runs_has_the_running_line():
    def function():
        return bytes(2 * M), profiler.lines()

    with Profiler(function) as profiler:
        _, (line,) = function()
    assert (line.hits, line.net, line.retained) == (1, about(2 * M), about(2 * M))
    assert len(line) == 7


def test_a_generator_is_not_charged_for_its_consumer():
    def produce():
        page = bytes(4 * M)  # want: net=4*M
        yield  # want: net=0 hits=1
        del page  # want: net=-4*M
        try:
            yield  # want: net=0 hits=1
        except ValueError:
            yield bytes(M)  # want: net=M

    def consume():
        generator, kept = produce(), []
        for _ in range(2):
            next(generator)
            kept.append(bytes(8 * M))
        generator.throw(ValueError())

    check(produce, consume)


def test_tasks_in_one_coroutine_keep_their_bytes_apart():
    async def two_steps():
        first = bytes(2 * M)
        await asyncio.sleep(0)
        return len(first + first)

    async def task():
        await two_steps()  # want: allocated=18*M net=0 peak=6*M hits=3
        return bytes(M)  # want: net=3*M hits=3

    async def main():
        await asyncio.gather(task(), task(), task())

    check(task, lambda: asyncio.run(main()))


def test_another_threads_bytes_are_not_charged():
    go, done, held = threading.Event(), threading.Event(), []
    thread = threading.Thread(target=lambda: (go.wait(), held.append(bytes(8 * M)), done.set()))

    def wait():
        go.set(), done.wait()  # want: net=0 peak=0

    thread.start()
    check(wait)
    thread.join()
    assert held


@pytest.mark.parametrize("started_before", [False, True])
def test_every_thread_is_measured(started_before):
    barrier = threading.Barrier(5)

    def work():
        for _ in range(500):
            _block = bytes(M)  # want: hits=2000 allocated=2000*(M+HEAD) peak=M

    threads = [threading.Thread(target=lambda: (barrier.wait(), work())) for _ in range(4)]
    for thread in threads if started_before else []:
        thread.start()
    with Profiler(work) as profiler:
        for thread in [] if started_before else threads:
            thread.start()
        barrier.wait()
        for thread in threads:
            thread.join()
    verify(profiler, work)


def test_two_profilers_of_one_function_agree_and_count_only_their_own_time():
    with Profiler(plain) as outer:
        plain()
        with Profiler(plain) as inner:
            plain()
    verify(inner, plain)
    first = min(by_line(outer))
    line = by_line(outer)[first]
    assert (line.hits, line.net, line.peak) == (2, about(16 * M), about(8 * M))


def test_a_profiler_may_start_and_stop_inside_the_function():
    def function():
        _before = bytes(8 * M)
        with Profiler(function) as profiler:
            _during = bytes(2 * M)
        _after = bytes(8 * M)
        return profiler

    assert net(function()) == about(2 * M)
