"""NumPy, Arrow and polars; and the resident size."""

import mmap
import subprocess
import sys
import threading

import pytest

from jitkit.memprof import Profiler

from .measure import M, about, check, net, verify

np = pytest.importorskip("numpy")
pa = pytest.importorskip("pyarrow")


def arrays():
    untouched = np.zeros(M)  # want: net=8*M
    (untouched + 1).sum()  # want: net=0 peak=8*M
    untouched.resize(2 * M, refcheck=False)  # want: allocated=8*M
    del untouched  # want: net=-16*M


def buffers():
    buffer = pa.allocate_buffer(8 * M)  # want: net=8*M
    len(pa.allocate_buffer(16 * M))  # want: allocated=16*M net=0 peak=16*M
    del buffer  # want: net=-8*M


@pytest.mark.parametrize("function", [arrays, buffers])
def test_library(function):
    check(function)


def in_a_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


@pytest.mark.parametrize("function", [arrays, buffers])
def test_library_on_another_thread(function):
    check(function, lambda: in_a_thread(function))


@pytest.mark.parametrize("make", [lambda: np.zeros(M), lambda: pa.allocate_buffer(8 * M)])
def test_a_thread_that_waits_is_not_charged(make):
    held = []

    def neighbour():
        held.append(make())

    def wait():
        in_a_thread(neighbour)  # want: net=0 peak=0

    check(wait)
    assert held


def test_releasing_what_was_there_before_counts():
    held = [np.zeros(M), pa.allocate_buffer(8 * M)]

    def release():
        held.pop()  # want: net=-8*M
        held.pop()  # want: net=-8*M

    check(release)


@pytest.mark.parametrize(
    "make", ["__import__('numpy').zeros(1 << 27)", "__import__('pyarrow').allocate_buffer(1 << 30)"]
)
def test_a_library_is_counted_from_the_line_that_imports_it(make):
    program = f"""
import sys
from jitkit.memprof import Profiler
function = lambda: {make}
with Profiler(function) as profiler:
    assert not {{"numpy", "pyarrow"}} & set(sys.modules)
    function()
print(profiler.lines()[0].net)
"""
    found = int(subprocess.check_output([sys.executable, "-Werror", "-c", program]))
    assert found == about(1024 * M, slack=50 * M)


@pytest.mark.parametrize("backend", pa.supported_memory_backends())
def test_each_of_arrows_pools_counts_once(backend):
    pool = getattr(pa, f"{backend}_memory_pool")()

    def function():
        buffer = pa.allocate_buffer(8 * M, pool, resizable=True)  # want: net=8*M
        buffer.resize(12 * M)  # want: net=4*M retained=12*M
        return buffer

    with Profiler(function) as profiler:
        _kept = function()
    verify(profiler, function)


def test_arrow_has_a_true_peak_within_one_call_each_time():
    import pyarrow.compute as pc

    values = pa.array(np.arange(M))

    def function():
        return pc.count_distinct(values)

    pool = pa.proxy_memory_pool(pa.default_memory_pool())
    pc.count_distinct(values, memory_pool=pool)
    assert pool.max_memory() > 8 * M
    for _ in range(2):
        with Profiler(function) as profiler:
            function()
        assert [(it.net, it.peak) for it in profiler.lines()] == [
            (about(0), about(pool.max_memory()))
        ]


def mapped():
    pages = mmap.mmap(-1, 64 * M)
    pages[::4096] = b"x" * (64 * M // 4096)
    return pages


@pytest.mark.parametrize("backend", ["allocations", "rss", "psutil"])
def test_every_backend_sees_a_mapping(backend):
    with Profiler(mapped, backend=backend) as profiler:
        mapped()
    assert net(profiler) == about(64 * M, slack=4 * M)


def test_without_hooks_a_line_shows_the_growth_that_was_not_counted(monkeypatch):
    monkeypatch.setenv("JITKIT_MEMPROF_HOOKS", "off")
    program = """
import mmap, numpy
from jitkit.memprof import Profiler
with Profiler() as profiler:
    array = numpy.zeros(8 << 20)
    array += 1
    pages = mmap.mmap(-1, 64 << 20); pages.write(array)
for line in profiler.lines()[1:]:
    print(round(line.net / 2**23), round(line.uncounted / 2**23))
"""
    found = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert found.splitlines() == ["8 0", "0 0", "0 8"]


@pytest.mark.parametrize("include_children", [False, True])
def test_children_count_when_asked_for(include_children):
    program = "held = b'x' * (200 << 20); print(flush=True); input()"
    command, pipe = [sys.executable, "-c", program], subprocess.PIPE

    def start():
        child = subprocess.Popen(command, stdin=pipe, stdout=pipe)
        child.stdout.readline()
        return child

    with Profiler(start, backend="rss", include_children=include_children) as profiler:
        child = start()
    child.communicate(b"\n")
    assert net(profiler) == about(210 * M * include_children, slack=20 * M)


# It comes last: polars gives pages back for some seconds, which the resident size would show.
def test_polars_has_true_peaks_though_it_reuses_pages_and_has_workers():
    pl = pytest.importorskip("polars")

    def function():
        column = pl.int_range(0, 4 * M, eager=True)
        doubled = column.to_frame("x").lazy().select(pl.col("x") * 2).collect()
        del column, doubled

    function()
    for _ in range(2):
        with Profiler(function) as profiler:
            function()
        assert [it.net for it in profiler.lines()] == about([32 * M, 32 * M, -64 * M], slack=M)
