"""Spark's daemon with our worker, for PySpark 3.5, whose own daemon takes no other.

Name it in `spark.python.daemon.module`.
"""

from pyspark import daemon

from pyspark_jitkit import main

if __name__ == "__main__":
    daemon.worker_main = main
    daemon.manager()
