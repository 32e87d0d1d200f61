"""Uses each tool of an installed wheel, on whichever platform this is.

Run it with `cold` and then with `warm`, under `JITKIT_NUMBA=all` and with one new cache folder. It
starts no process, since an emulator may not follow one.
"""

import ctypes
import platform
import sys

import numba
import numpy as np

import refnanny
from jitkit.memprof import Profiler

MIB = 1 << 20


@numba.njit
def total(values):
    return np.sort(values)[1:].sum()


def check_numba(start):
    assert total(np.array([3.0, 1.0, 2.0])) == 5.0
    hits, misses = (sum(it.values()) for it in (total.stats.cache_hits, total.stats.cache_misses))
    assert (hits, misses) == {"cold": (0, 1), "warm": (1, 0)}[start], (hits, misses)


def check_refnanny():
    """Through the table of functions, as Cython's code calls it."""
    word, name = ctypes.c_void_p, ctypes.c_char_p
    table = (word * 6).from_address(refnanny.RefNannyAPI)
    incref = ctypes.PYFUNCTYPE(None, word, ctypes.py_object, ctypes.c_ssize_t)(table[0])
    setup = ctypes.PYFUNCTYPE(word, name, ctypes.c_ssize_t, name)(table[4])
    finish = ctypes.PYFUNCTYPE(None, ctypes.POINTER(word))(table[5])
    with refnanny.watch() as reports:
        context = word(setup(b"leaky", 1, b"leaky.c"))
        incref(context, [], 2)
        finish(context)
    assert [it["function"] for it in reports] == ["leaky"], reports


def check_memprof():
    def work(libc):
        kept = b"x" * (2 * MIB), np.ones(MIB)
        ctypes.memset(libc.malloc(16 * MIB), 1, 16 * MIB)
        return kept

    with Profiler(work) as profiler:
        libc = ctypes.CDLL("msvcrt" if sys.platform == "win32" else None)
        libc.malloc.restype = ctypes.c_void_p
        _kept = work(libc)
    python, native, _ = profiler.lines()
    assert round(python.retained / MIB) == 10, python
    found = native.retained if sys.platform == "linux" else native.uncounted
    assert round(found / MIB) in range(15, 19), (native, found)


if __name__ == "__main__":
    check_numba(sys.argv[1])
    check_refnanny()
    check_memprof()
    print(f"{sys.platform} {platform.machine()}, {sys.argv[1]}: Numba, refnanny and memprof work")
