"""Finding the counters of Arrow's default memory pool.

Asking the pool through Python would cost more than all the rest of a line's work. Its C++ layout
is no promise, so the counters are found by what they do: allocate, and see which words follow.
"""

import ctypes
import functools
from typing import Any

_WORDS = 16  # The pool's statistics lie in its second cache line.
_ATTEMPTS = 100  # Other threads may be allocating.


@functools.cache
def counters(pyarrow: Any, backend: str) -> tuple[int, int]:
    """The addresses of the bytes in use, and of all the bytes that were ever handed out."""
    # The pools with a name are static. A proxy around one could be freed, but counts in it too.
    pool = getattr(pyarrow, f"{backend}_memory_pool")()
    address = _address(pyarrow, pool)
    words = (ctypes.c_int64 * _WORDS).from_address(address)
    for _ in range(_ATTEMPTS):
        before = list(words)
        buffer = pyarrow.allocate_buffer(64 * 7, memory_pool=pool)
        size, during, reported = buffer.size, list(words), pool.bytes_allocated()
        del buffer
        readings = list(enumerate(zip(before, during, list(words), strict=True)))
        rose = [(at, b, c) for at, (a, b, c) in readings if b - a == size]
        in_use = [at for at, b, c in rose if b == reported and b - c == size]
        # The highest use so far can move as the total does, but not twice.
        total = [at for at, b, c in rose if b == c]
        if len(in_use) == len(total) == 1:
            word = ctypes.sizeof(ctypes.c_int64)
            return address + word * in_use[0], address + word * total[0]
    raise LookupError(f"the memory pool of PyArrow {pyarrow.__version__} has an unknown layout")


def _address(pyarrow: Any, pool: object) -> int:
    """Through PyArrow's interface for Cython."""
    capsule = pyarrow.lib.__pyx_capi__["maybe_unbox_memory_pool"]
    prototype, any_object = ctypes.PYFUNCTYPE, ctypes.py_object
    name_of = prototype(ctypes.c_char_p, any_object)(("PyCapsule_GetName", ctypes.pythonapi))
    pointer_of = prototype(ctypes.c_void_p, any_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    unbox = prototype(ctypes.c_void_p, any_object)(pointer_of(capsule, name_of(capsule)))
    return int(unbox(pool))
