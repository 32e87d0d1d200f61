"""Decorating changes nothing that a program does, among other decorators too."""

import asyncio
import contextlib
import functools
import gc
import types

import pytest

from jitkit.memprof import Profiler

from .measure import M, about, net


def passing_through(function):
    return functools.wraps(function)(lambda *args: function(*args))


def test_a_body_that_another_decorator_puts_off_is_measured():
    profiler = Profiler()

    @profiler
    @contextlib.contextmanager
    def managed():
        yield bytes(M)

    @profiler
    @passing_through
    async def awaited():
        return bytes(2 * M)

    with managed() as held:
        assert len(held) + len(asyncio.run(awaited())) == 3 * M
    assert net(profiler) == about(3 * M)


def test_a_generator_that_can_be_awaited_still_can():
    @Profiler()
    @types.coroutine
    def pause():
        yield
        return 7

    async def main():
        return await pause()

    assert asyncio.run(main()) == 7


def test_the_loop_closes_an_open_async_generator_once(caplog):
    closed, held = [], []

    @Profiler()
    async def stream():
        try:
            yield
        finally:
            await asyncio.sleep(0.01)
            closed.append(True)

    async def main():
        held.append(stream())
        await anext(held[0])

    asyncio.run(main())
    assert (closed, caplog.text) == ([True], "")


def test_a_caches_methods_are_kept():
    function = Profiler()(functools.lru_cache(lambda: 1))
    function(), function.cache_clear(), function()
    assert function.cache_info().hits == 0


def test_a_profiler_of_one_function_still_decorates_and_a_bare_one_still_calls():
    profiler = Profiler(passing_through)

    @profiler
    def second():
        return bytes(M)

    @Profiler
    def apply(function):
        return len(function())

    assert (apply(second), net(profiler)) == (M, about(M))


def test_namesakes_with_other_code_keep_their_own_tables():
    first, second = lambda: bytes(M), lambda: first() + b""
    with Profiler(first, second) as profiler:
        second()
    assert [(it.hits, it.net) for it in profiler.lines()] == [(1, about(M))] * 2


@pytest.mark.parametrize("allocations", range(1, 40, 3))
def test_the_collector_may_stop_one_profiler_while_another_starts(allocations):
    @Profiler()
    def generator():
        yield

    def work():
        return bytes(M)

    profiler, threshold = Profiler(work), gc.get_threshold()
    gc.collect(0)
    cycle = [generator()]
    cycle.append(cycle), next(cycle[0])
    del cycle
    gc.set_threshold(gc.get_count()[0] + allocations)
    try:
        with profiler:
            work()
    finally:
        gc.set_threshold(*threshold)
        gc.collect(1)
    assert net(profiler) == about(M)
