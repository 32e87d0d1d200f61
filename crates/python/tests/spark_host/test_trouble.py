"""A PySpark or a profiler that is not as expected. Each case has a process, and needs no Java."""

import subprocess
import sys
import textwrap

import pytest

pytest.importorskip("pyspark")

# Stands in for the task that the JVM would send, and prints the UDF's result.
TASK = """
import io, sys
from pyspark import worker

def task(infile, outfile):
    {call}
    worker.report_times(outfile, 0, 0, 0, 0)

worker.main = task
{damage}
import pyspark_jitkit
pyspark_jitkit.main(io.BytesIO(), io.BytesIO())
"""
PROFILED = "print(worker.wrap_memory_profiler(lambda x: x + 1, 100, 7)(41))"


def run(damage, call=PROFILED):
    code = TASK.format(damage=textwrap.dedent(damage), call=call)
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", code], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def broken(method):
    return f"from jitkit.memprof import Profiler; Profiler.{method} = lambda *_, **__: 1 / 0"


@pytest.mark.parametrize(
    ("damage", "warning"),
    [
        ("sys.modules['jitkit.memprof'] = None", "cannot profile a UDF: ModuleNotFoundError"),
        (broken("add_code"), "cannot profile a UDF: ZeroDivisionError"),
        (broken("start"), "cannot start the profiler: ZeroDivisionError"),
        (broken("stop"), "cannot stop the profiler: ZeroDivisionError"),
        (broken("lines"), "cannot send a profile to the driver: ZeroDivisionError"),
        (
            "worker.wrap_memory_profiler = lambda f, kind, key: f",
            "cannot serve spark.sql.pyspark.udf.profiler in this PySpark",
        ),
        (
            "from pyspark import profiler; del profiler.MemoryProfiler",
            "cannot serve spark.python.profile.memory in this PySpark",
        ),
    ],
    ids=["import", "add_code", "start", "stop", "lines", "session route", "older route"],
)
def test_a_failure_costs_a_warning_and_no_result(damage, warning):
    done = run(damage)
    assert done.stdout == "42\n"
    assert warning in done.stderr


def test_with_no_way_to_send_figures_nothing_is_replaced():
    damage = "del worker.report_times"
    done = run(damage, "return print(worker.wrap_memory_profiler.__module__)")
    assert done.stdout == "pyspark.worker\n"
    assert "so jitkit profiles nothing" in done.stderr


def test_a_task_that_is_not_profiled_loads_no_profiler_and_says_nothing():
    done = run("", "print([it for it in sys.modules if it.startswith('jitkit')])")
    assert (done.stdout, done.stderr) == ("[]\n", "")
