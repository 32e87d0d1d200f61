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
    send = worker.send_accumulator_updates

    def send_accumulator_updates(*args: Any, **kwargs: Any) -> Any:
        task.finish()
        return send(*args, **kwargs)

    worker.send_accumulator_updates = send_accumulator_updates


def _serve_the_session_route(task: Task) -> None:
    def wrap_memory_profiler(f: Callable[..., Any], eval_type: int, result_id: int) -> Any:
        with tolerating("cannot profile a UDF"):
            udf = Udf(f)
            send = functools.partial(_send_to_the_session, result_id)
            task.add(Entry(udf, "session", f"udf_{result_id}", send))
            return udf.call
        return f

    _expect_the_same_parameters(worker.wrap_memory_profiler, wrap_memory_profiler)
    worker.wrap_memory_profiler = wrap_memory_profiler


def _send_to_the_session(result_id: int, udf: Udf) -> None:
    from pyspark.sql.profiler import ProfileResultsParam, ProfileResultsParamV2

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
    find(ids.SQL_UDF_PROFIER, None, ProfileResultsParam).add(
        {key: (None, it) for key, it in results().items()}
    )
    find(ids.SQL_UDF_PROFIER_V2, {}, ProfileResultsParamV2).add(
        {key: {"memory": it} for key, it in results().items()}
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
            task.add(Entry(udf, "older", label, lambda it: total.add(it.own_code_map())))
            return udf.call
        return func

    _expect_the_same_parameters(profiler.MemoryProfiler.profile, profile)
    profiler.MemoryProfiler.profile = profile


def _expect_the_same_parameters(theirs: Callable[..., Any], ours: Callable[..., Any]) -> None:
    found, expected = (list(inspect.signature(it).parameters) for it in (theirs, ours))
    if found != expected:
        raise TypeError(f"{ours.__name__} takes {found}, not {expected}")
