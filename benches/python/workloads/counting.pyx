# cython: language_level=3
"""Code with no faults: many small calls, one long loop, and ordinary work on dicts and text."""


cdef object first(left, right):
    pair = (left, right)
    return pair[0]


def calls(long count):
    cdef long i
    left, right = object(), object()
    for i in range(count):
        first(left, right)


def loop(long count):
    cdef long i
    item = object()
    for i in range(count):
        pair = (item, item)
    return pair


def mixed(long count):
    totals = {}
    for i in range(count):
        word = str(i % 1000)
        totals[word] = totals.get(word, 0) + len([word, i])
    return totals
