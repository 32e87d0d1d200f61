"""NumPy, Arrow, and the resident size for everything else."""

import mmap
import subprocess
import sys
import threading

import pytest

from jitkit.memprof import Profiler

from .measure import M, about, check, net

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
    """Arrow's bytes go to the first thread that looks, so this one must be asleep by then.

    The other needs the GIL to pass the gate, and this one keeps it until it blocks in `join`.
    """
    gate, interval = threading.Event(), sys.getswitchinterval()
    thread = threading.Thread(target=lambda: (gate.wait(), function()))
    sys.setswitchinterval(60)
    try:
        thread.start()
        gate.set()
        thread.join()
    finally:
        sys.setswitchinterval(interval)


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


def test_a_change_of_arrows_pool_is_reported():
    pool = pa.default_memory_pool()
    try:
        with pytest.warns(RuntimeWarning, match="pool was changed"), Profiler():
            pa.set_memory_pool(pa.system_memory_pool())
    finally:
        pa.set_memory_pool(pool)


def mapped():
    pages = mmap.mmap(-1, 64 * M)
    pages[::4096] = b"x" * (64 * M // 4096)
    return pages


@pytest.mark.parametrize(("backend", "seen"), [("allocations", 0), ("rss", 64), ("psutil", 64)])
def test_only_the_resident_size_sees_other_native_memory(backend, seen):
    with Profiler(mapped, backend=backend) as profiler:
        mapped()
    assert net(profiler) == about(seen * M, slack=4 * M)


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
