"""Times memprof beside memory_profiler, tracemalloc and memray, each as a multiple of a plain run.

It needs NumPy, PyArrow, memory_profiler and memray.
"""

import contextlib
import json
import resource
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

from figures import report
from workloads import memory_lines

COUNTS = {"arithmetic": 100_000, "allocating": 30_000, "numeric": 500, "threaded": 100}
# Each with its rounds, and what its counts are divided by.
TOOLS = {"jitkit": (25, 1), "tracemalloc": (5, 1), "memray": (5, 1), "memory_profiler": (3, 10)}


@contextlib.contextmanager
def measuring(tool: str, function: Callable[[int], Any]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if tool == "jitkit":
            import pyarrow  # noqa: F401  (Its pool is hooked too.)

            from jitkit.memprof import Profiler

            stack.enter_context(Profiler(function))
        elif tool == "tracemalloc":
            tracemalloc.start()
            stack.callback(tracemalloc.stop)
        elif tool == "memray":
            import memray

            nowhere = memray.FileDestination("/dev/null", overwrite=True, compress_on_exit=False)
            stack.enter_context(memray.Tracker(destination=nowhere, trace_python_allocators=True))
        else:
            import memory_profiler

            profiler = memory_profiler.LineProfiler(backend="psutil")
            profiler.add_function(function)
            stack.enter_context(profiler)
        yield


def seconds(function: Callable[[int], Any], count: int) -> float:
    start = time.process_time()
    function(count)
    return time.process_time() - start


def slowdown(tool: str, workload: str) -> float:
    """The median of runs in turns, so that a drift in the machine's speed falls on both sides."""
    function, (rounds, divisor) = getattr(memory_lines, workload), TOOLS[tool]
    count, ratios = COUNTS[workload] // divisor, []
    for _ in range(rounds):
        plain = min(seconds(function, count) for _ in range(2))
        with measuring(tool, function):
            ratios.append(seconds(function, count) / plain)
    return statistics.median(ratios)


def growth() -> int:
    """How much the peak memory rises, in KiB, when a run goes on for 100 times as long."""
    with measuring("jitkit", memory_lines.allocating):
        memory_lines.allocating(100_000)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        memory_lines.allocating(10_000_000)
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before


def in_a_new_process(*arguments: str) -> float:
    figure: float = json.loads(subprocess.check_output([sys.executable, __file__, *arguments]))
    return figure


def main() -> None:
    match sys.argv[1:]:
        case ["growth"]:
            print(growth())
        case [tool, workload]:
            print(slowdown(tool, workload))
        case _:
            for tool in TOOLS:
                for workload in COUNTS:
                    report(f"{tool}/{workload}", in_a_new_process(tool, workload))
            report("memprof/growth", in_a_new_process("growth"))


if __name__ == "__main__":
    main()
