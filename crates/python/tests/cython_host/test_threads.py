"""Threads with contexts of their own, and threads that share one under `prange`."""

import os

from .expected import leak, over_release


def test_no_fault_of_any_thread_is_lost(faults):
    reports = faults.findings("""
        from concurrent.futures import ThreadPoolExecutor
        from threading import Barrier

        x, start = [], Barrier(4)
        sys.setswitchinterval(1e-5)

        def work(_):
            start.wait()
            for _ in range(2000):
                clean(x), leak(x), over_release(x)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    """)
    assert {it["function"]: (it["calls"], it["faults"]) for it in reports} == {
        "leak": (8000, [leak("list", "leak", count=8000)]),
        "over_release": (8000, [over_release("over_release", count=8000)]),
    }


IN_FOUR_THREADS = """
    from threading import get_ident
    threads = set()
    {}(lambda _: threads.add(get_ident()), [], 20_000)
    assert len(threads) == 4
"""


def test_correct_code_under_prange_has_no_faults(parallel):
    assert parallel.faults(IN_FOUR_THREADS.format("clean")) == []


def test_leaks_under_prange_are_all_counted(parallel):
    found = parallel.faults(IN_FOUR_THREADS.format("leak"))
    assert found == [leak("list", "parallel_leak", count=20_000)]


# Asked for by name, so that a Python with a GIL cannot pass for one without.
if os.environ.get("JITKIT_TEST_FREE_THREADED"):

    def test_the_gil_stays_off(faults, parallel):
        assert faults.run("print(sys._is_gil_enabled())") == "False\n"
        assert parallel.run("print(sys._is_gil_enabled())") == "False\n"
