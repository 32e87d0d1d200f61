"""The three functions of PySpark that are replaced in a worker. None of them is public."""

import functools
import inspect
import threading
import zlib
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from pyspark import accumulators, profiler, worker

from pyspark_jitkit._columns import CodeMap
from pyspark_jitkit._log import tolerating
from pyspark_jitkit._task import Entry, Task
from pyspark_jitkit._udf import Source, Udf


@functools.cache
def install() -> Task:
    """Replace them, once. One that is not as expected is left alone, with a warning."""
    task = Task()
    with tolerating("this PySpark ends its tasks in an unknown way, so jitkit profiles nothing"):
        _finish_before_the_accumulators_leave(task)
        with tolerating("jitkit cannot serve spark.sql.pyspark.udf.profiler in this PySpark"):
            _serve_the_session_route(task)
        with tolerating("jitkit cannot serve spark.python.profile.memory in this PySpark"):
            _serve_the_older_route(task)
    return task


def _finish_before_the_accumulators_leave(task: Task) -> None:
    """A task that has succeeded reports its times, and then sends its accumulators."""
    report = worker.report_times

    def report_times(*args: Any, **kwargs: Any) -> Any:
        task.finish()
        return report(*args, **kwargs)

    worker.report_times = report_times


def _serve_the_session_route(task: Task) -> None:
    if not hasattr(accumulators, "SpecialAccumulatorIds"):
        return  # PySpark 3.5 has the older route alone.

    def wrap_memory_profiler(f: Callable[..., Any], *arguments: int) -> Any:
        result_id = arguments[-1]
        with tolerating("cannot profile a UDF"):
            udf = Udf(f)
            send = functools.partial(_send_to_the_session, result_id)
            task.add(Entry(udf, "session", f"udf_{result_id}", send))
            return udf.call
        return f

    # PySpark 4.0 passes no `eval_type`, and asks first whether memory_profiler is installed.
    _expect(worker.wrap_memory_profiler, "f eval_type result_id", "f result_id")
    worker.wrap_memory_profiler = wrap_memory_profiler
    worker.has_memory_profiler = True


def _send_to_the_session(result_id: int, udf: Udf) -> None:
    from pyspark.sql import profiler as results_of

    def results() -> dict[int | str, CodeMap]:
        found: dict[int | str, CodeMap] = {}
        if own := udf.own_code_map():
            found[result_id] = own
        # Under a key of its own, a file cannot be missing from another task's map.
        for other in udf.other_code_maps():
            (file,) = other
            checksum = zlib.crc32(ascii(file).encode())
            found[f"{result_id}-{PurePath(file).stem}-{checksum:08x}"] = other
        return found

    # Clients before 4.2 read the first. The two share no map, since adding changes one in place.
    ids, find = accumulators.SpecialAccumulatorIds, accumulators._deserialize_accumulator
    find(ids.SQL_UDF_PROFIER, None, results_of.ProfileResultsParam).add(
        {key: (None, maps) for key, maps in results().items()}
    )
    if hasattr(ids, "SQL_UDF_PROFIER_V2"):
        find(ids.SQL_UDF_PROFIER_V2, {}, results_of.ProfileResultsParamV2).add(
            {key: {"memory": maps} for key, maps in results().items()}
        )


def _serve_the_older_route(task: Task) -> None:
    """The driver wraps each UDF in a call of this method, on an object that it sends along."""
    lock = threading.Lock()

    def profile(
        self: Any,
        sub_lines: list[str] | None,
        start_line: int | None,
        func: Callable[..., Any],
        /,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        call = task.calls.get(self)
        if call is None:
            source = Source(sub_lines, start_line) if sub_lines and start_line else None
            with lock:
                call = task.calls[self] = task.calls.get(self) or begin(self, func, source)
        return call(*args, **kwargs)

    def begin(owner: Any, func: Callable[..., Any], source: Source | None) -> Callable[..., Any]:
        with tolerating("cannot profile a UDF"):
            udf, total = Udf(func, source), owner._accumulator
            label = f"accumulator_{total.aid}"
            task.add(Entry(udf, "older", label, lambda udf: total.add(udf.own_code_map())))
            return udf.call
        return func

    _expect(profiler.MemoryProfiler.profile, "self sub_lines start_line func args kwargs")
    profiler.MemoryProfiler.profile = profile


def _expect(function: Callable[..., Any], *known_parameters: str) -> None:
    found = " ".join(inspect.signature(function).parameters)
    if found not in known_parameters:
        raise TypeError(f"{function.__name__} takes {found.split()}, which is new to jitkit")
