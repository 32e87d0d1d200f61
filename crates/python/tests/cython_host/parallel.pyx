# cython: language_level=3, freethreading_compatible=True
"""Loops whose threads share the context of one call. It needs OpenMP."""

from cpython.ref cimport PyObject
from cython.parallel cimport prange

cdef extern from *:
    void INCREF "__Pyx_INCREF"(PyObject*)


def clean(visit, x, int n):
    cdef int i
    for i in prange(n, nogil=True, num_threads=4, schedule="static"):
        with gil:
            visit((x, [x, i]))


def leak(visit, x, int n):
    cdef int i
    for i in prange(n, nogil=True, num_threads=4, schedule="static"):
        with gil:
            visit(i)
            INCREF(<PyObject*>x)  # @parallel_leak
