"""A real cluster of two executors, and what a user can read from it."""

import contextlib
import io
import linecache
import os
import sys
from pathlib import Path
from unittest import mock

from jitkit.memprof import Profile

MIB = 1 << 20
ROWS = 40
TASKS = 4
#: What a line that makes one large block may allocate beside it, in each hit.
SLACK = 2048


def version():
    import pyspark

    return tuple(map(int, pyspark.__version__.split(".")[:2]))


class Cluster:
    def __init__(self, folder, settings):
        from pyspark import SparkContext
        from pyspark.sql import SparkSession

        self.folder = folder
        self.profiles = folder / "profiles"
        settings = {
            "spark.python.worker.module": "pyspark_jitkit",
            **({"spark.python.daemon.module": "pyspark_jitkit.daemon"} if version() < (4,) else {}),
            "spark.executorEnv.JITKIT_MEMPROF_DIR": str(self.profiles),
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": str(TASKS),
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
            "spark.task.maxFailures": "1",
            # Both executors must be there before the first query, or one takes all its tasks.
            "spark.cores.max": "2",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
            **settings,
        }
        builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
        with mock.patch.dict(os.environ, _environment(folder)):
            self.spark = builder.getOrCreate()
        self._gateway = SparkContext._gateway

    def close(self):
        from pyspark import SparkContext

        self.spark.stop()
        # The JVM keeps the first cluster's settings and folders, so the next gets a new one.
        self._gateway.shutdown()
        self._gateway.proc.stdin.close()
        self._gateway.proc.wait()
        SparkContext._gateway = SparkContext._jvm = None

    def rows(self):
        return self.spark.range(ROWS, numPartitions=TASKS)

    def results(self):
        """What the driver holds, by UDF."""
        return self.spark._profiler_collector._memory_profile_results

    def shown(self):
        with contextlib.redirect_stdout(io.StringIO()) as text:
            self.spark.profile.show(type="memory")
        return text.getvalue()

    def files(self, subfolder=""):
        return sorted((self.profiles / subfolder).glob("*.json"))

    def merged(self):
        """The lines of our own files."""
        return Profile.load(*self.files()).lines()

    def log(self):
        return "".join(it.read_text() for it in self.folder.glob("home/work/*/*/stderr"))


def _environment(folder):
    import pyspark

    # A local cluster works under SPARK_HOME, which would otherwise be the installed package.
    home = folder / "home"
    home.mkdir()
    for part in ["bin", "jars", "python"]:
        (home / part).symlink_to(Path(pyspark.__file__).parent / part)
    return {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "SPARK_SCALA_VERSION": "2.12" if version() < (4,) else "2.13",
        # Three JVMs start at once, and none lives long enough to gain from optimizing.
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "PYSPARK_PYTHON": sys.executable,
    }


def figures(code_map, mark):
    """Allocated bytes, net bytes and hits of the one line that ends with the comment `mark`."""
    ((net, allocated, hits),) = [
        row
        for file, lines in code_map.items()
        for line, row in lines
        if linecache.getline(file, line).rstrip().endswith(f"# {mark}")
    ]
    return allocated * MIB, net * MIB, hits


def assert_blocks(code_map, mark, hits, size=MIB):
    """The line made, and kept, one block of `size` in each of its `hits`."""
    allocated, net, counted = figures(code_map, mark)
    assert counted == hits
    assert hits * size <= allocated <= hits * (size + SLACK)
    assert hits * (size - SLACK) <= net <= allocated
