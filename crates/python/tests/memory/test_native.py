"""What native libraries allocate, map and declare."""

import ctypes
import json
import mmap
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from jitkit.memprof import Profiler

from .measure import K, M, about, check, verify

HUGE_PAGE = 2 * M


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    folder, source = tmp_path_factory.mktemp("native"), Path(__file__).with_name("native.c")
    for name, binding in [("lazy", "lazy"), ("sealed", "now"), ("own/libneighbour", "now")]:
        (folder / name).parent.mkdir(exist_ok=True)
        flags = [f"-Wl,-z,relro,-z,{binding},-rpath,{folder}/own", "-fno-builtin", "-w"]
        subprocess.check_call(["cc", "-shared", "-fPIC", *flags, source, f"-o{folder / name}.so"])
    return folder


class Library(ctypes.CDLL):
    def __getitem__(self, name):
        function = super().__getitem__(name)
        function.argtypes, function.restype = [ctypes.c_size_t], ctypes.c_size_t
        return function


@pytest.fixture
def library(built):
    return Library(built / "lazy.so")


@pytest.mark.parametrize("binding", ["lazy", "sealed"])
@pytest.mark.parametrize(
    "way",
    [
        "malloc",
        "calloc",
        "realloc",
        "aligned_alloc",
        "memalign",
        "posix_memalign",
        "variable",
        "strdup",
    ],
)
def test_each_way_to_allocate_in_a_library_that_is_loaded_later(built, tmp_path, binding, way):
    def function(path):
        library = Library(path)
        kept = library[f"by_{way}"](4 * M)  # want: net=4*M retained=4*M
        gone = library[f"by_{way}"](2 * M)  # want: net=2*M retained=0
        library.release(gone)  # want: net=-2*M
        return kept

    path = shutil.copy(built / f"{binding}.so", tmp_path)
    check(function, lambda: function(path))


def test_a_library_still_finds_what_only_its_own_path_leads_to(library):
    def function():
        return library.by_neighbour(4 * M)  # want: net=4*M

    check(function)


def test_ctypes_can_call_malloc():
    def function():
        libc = Library(None)
        block = libc.malloc(4 * M)  # want: net=4*M
        libc.free(block)  # want: net=-4*M

    check(function)


def test_sqlite_is_counted_as_it_counts_itself():
    database = sqlite3.connect(":memory:")
    database.execute("create table t(b)")
    used = Library(__import__("_sqlite3").__file__).sqlite3_memory_used
    before = used(0)
    with Profiler() as profiler:
        database.executemany("insert into t values (zeroblob(?))", [(M,)] * 8)
    assert profiler.lines()[1].retained == pytest.approx(used(0) - before, rel=0.02)
    database.close()


def test_a_native_thread_has_the_row_of_other_threads(library, tmp_path):
    def function():
        return library.by_thread(4 * M)  # want: net=0

    check(function).dump(tmp_path / "p.json")
    outside = json.loads((tmp_path / "p.json").read_text())["outside"]
    assert outside["other_threads"]["retained"] == about(4 * M)


def test_the_hooks_come_out(library):
    before = library.address_of_malloc(0)
    with Profiler():
        assert library.address_of_malloc(0) != before
    assert library.address_of_malloc(0) == before


def test_a_signal_handler_may_map_memory_at_any_moment(library):
    def function():
        library.churn_under_signals(5000)  # want: net=0

    check(function)


def test_a_fork_waits_for_no_thread_that_waits_for_us(built):
    program = f"""
import ctypes, os
from jitkit.memprof import Profiler
ctypes.CDLL({str(built / "lazy.so")!r}).start_a_thread_that_guards_forks()
with Profiler():
    print({{os.waitpid(os.fork() or os._exit(0), 0)[1] for _ in range(10)}})
"""
    assert subprocess.check_output([sys.executable, "-c", program], timeout=60) == b"{0}\n"


def test_a_python_that_is_not_position_independent_can_start_threads(built):
    """Debian's is such a one. Where Python has no shared library, this is the usual program."""
    host, setting = sys.executable, sysconfig.get_config_var
    library = Path(setting("LIBDIR"), setting("LDLIBRARY"))
    if library.suffix == ".so" and library.exists():
        host = built / "python"
        source = """#include <stdlib.h>
            int Py_BytesMain(int, char **);
            int main(int count, char **words) {
                void *volatile stubs[] = {malloc, calloc, free};
                return Py_BytesMain(count, words);
            }"""
        flags = ["-no-pie", "-fno-pic", f"-Wl,-rpath,{library.parent}", f"-o{host}"]
        subprocess.run(
            ["cc", *flags, "-xc", "-", "-xnone", library], input=source.encode(), check=True
        )
    program = f"""
import sys, threading
sys.path = {sys.path!r}
from jitkit.memprof import Profiler
work = lambda: bytes(8 << 20)
with Profiler(work) as profiler:
    (thread := threading.Thread(target=work)).start(), thread.join()
print(round(profiler.lines()[0].peak / 2**20))
"""
    assert subprocess.check_output([host, "-c", program]) == b"8\n"


def touch(pages, size):
    ctypes.memset((ctypes.c_char * size).from_buffer(pages), 1, size)


@pytest.mark.parametrize("flags", [mmap.MAP_PRIVATE, mmap.MAP_SHARED])
def test_a_mapping_counts_as_it_is_touched(flags):
    def function():
        pages = mmap.mmap(-1, 64 * M, flags)  # want: net=0
        touch(pages, 16 * M)  # want: net=16*M at_peak=16*M
        touch(pages, 24 * M)  # want: net=8*M at_peak=8*M
        pages.close()  # want: net=-24*M
        touch(mmap.mmap(-1, 64 * M, flags), 8 * M)  # want: net=0 peak=8*M

    with Profiler(function) as profiler:
        function()
    verify(profiler, function, slack=HUGE_PAGE)


def test_a_mapping_that_moves_keeps_its_owner():
    def function():
        touch(pages := mmap.mmap(-1, 16 * M, mmap.MAP_PRIVATE), 16 * M)  # want: retained=4*M
        pages.resize(512 * M)  # want: net=0
        pages.resize(4 * M)  # want: net=-12*M
        return pages

    with Profiler(function) as profiler:
        _kept = function()
    verify(profiler, function)


def test_small_mappings_too_count_only_when_touched():
    def function():
        return [mmap.mmap(-1, 16 * K) for _ in range(100)]  # want: net=0

    check(function)


def test_a_reservation_counts_only_for_its_pages(library):
    def function():
        start = library.by_reservation(16 * M)  # want: net=16*M
        library.give_back(start)  # want: net=-16*M

    check(function)


def test_a_files_pages_are_not_allocations(tmp_path):
    (tmp_path / "file").write_bytes(bytes(4 * M))
    with open(tmp_path / "file", "r+b") as file:
        older = mmap.mmap(file.fileno(), 0)

        def function():
            touch(mmap.mmap(file.fileno(), 0), 4 * M)  # want: allocated=0 freed=0
            touch(older, 4 * M), older.close()  # want: allocated=0 freed=0

        check(function)


def test_what_is_declared_to_tracemalloc_counts_once(library):
    api, word = ctypes.PyDLL(None), ctypes.c_size_t

    def function():
        api.PyTraceMalloc_Track(7, word(0x1000), word(8 * M))  # want: net=8*M
        api.PyTraceMalloc_Track(7, word(0x1000), word(6 * M))  # want: net=-2*M
        api.PyTraceMalloc_Untrack(7, word(0x1000))  # want: net=-6*M
        block = library.by_malloc(4 * M)  # want: net=4*M
        api.PyTraceMalloc_Track(7, word(block + 64), word(M))  # want: net=0

    check(function)


@pytest.mark.skipif(not getattr(sys, "_is_gil_enabled", lambda: True)(), reason="needs pymalloc")
def test_blocks_from_before_the_start_have_their_true_sizes(library):
    large, small = [bytes(4 * M)], [bytes(79) for _ in range(10_000)]
    buffer, block, pages = bytearray(8 * M), library.by_malloc(2 * M), mmap.mmap(-1, 64 * M)
    touch(pages, 8 * M)

    def function():
        large.clear()  # want: net=-4*M
        small.clear()  # want: net=-10_000*(112+8)
        buffer.__imul__(2)  # want: net=8*M retained=8*M
        library.release(block)  # want: net=-2*M
        pages.close()  # want: net=-8*M

    check(function)


def test_a_live_block_costs_at_most_30_bytes():
    program = """
import sys
from jitkit.memprof import Profiler
def peak():
    return int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
if sys.argv[1] == "on":
    Profiler().start()
before = peak()
held = [None] * 1_000_000
for index in range(len(held)):
    held[index] = object()
print(peak() - before)
"""
    command = [sys.executable, "-c", program]
    on, off = (int(subprocess.check_output([*command, it])) * K for it in ["on", "off"])
    assert 8 < (on - off) / 1_000_000 <= 30
