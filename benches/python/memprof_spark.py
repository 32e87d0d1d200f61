"""Times a Spark job through a plain UDF: unprofiled, under jitkit, and under Spark's own profiler.

It needs PySpark and Java, and memory_profiler for the last.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import time

from figures import report

PROFILER = "spark.sql.pyspark.udf.profiler"


def measure(worker: str, rows: int, rounds: int) -> list[float]:
    """The least seconds without and with profiling, in a cluster whose workers run `worker`."""
    from pyspark.sql import SparkSession, functions

    def digits(x: int) -> int:
        text = str(x)
        parts = [text, text]
        return len(parts[0])

    settings = {
        "spark.python.worker.module": worker,
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    udf = functions.udf(digits, "long", useArrow=False)

    def job(count: int, *, profiled: bool) -> float:
        spark.profile.clear()
        if profiled:
            spark.conf.set(PROFILER, "memory")
        else:
            spark.conf.unset(PROFILER)
        frame = spark.range(count, numPartitions=2).select(functions.sum(udf("id")))
        start = time.perf_counter()
        ((total,),) = frame.collect()
        seconds = time.perf_counter() - start
        assert total == sum(len(str(it)) for it in range(count))
        assert len(spark._profiler_collector._memory_profile_results) == profiled
        return seconds

    # A cold JVM would lengthen the unprofiled job, and flatter both profilers.
    job(1000, profiled=True)
    for _ in range(5):
        job(rows, profiled=False)
    # In turns, so that a drift in the machine's speed falls on both.
    turns = [[job(rows, profiled=it) for it in (False, True)] for _ in range(rounds)]
    spark.stop()
    return [min(it) for it in zip(*turns, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=400_000)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        print(json.dumps(measure(options.worker, options.rows, options.rounds)))
        return

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    sides = [
        ("jitkit", "pyspark_jitkit", options.rows, options.rounds),
        # It would take minutes over all the rows.
        ("own", "pyspark.worker", options.rows // 10, 1),
    ]
    for name, worker, rows, rounds in sides:
        if worker == "pyspark.worker" and not importlib.util.find_spec("memory_profiler"):
            print(f"{name}: not run, since memory_profiler is not installed")
            continue
        # A process for each, since the worker's module is fixed when Spark starts.
        arguments = [f"--worker={worker}", f"--rows={rows}", f"--rounds={rounds}"]
        plain, profiled = json.loads(
            subprocess.check_output([sys.executable, __file__, *arguments])
        )
        report(f"{name}/plain", plain)
        report(f"{name}/profiled", profiled)
        report(f"{name}/added", (profiled - plain) / rows * 1e6)


if __name__ == "__main__":
    main()
