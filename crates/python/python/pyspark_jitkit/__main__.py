"""The worker that Spark starts when `spark.python.use.daemon` is false, as on Windows."""

import runpy

from pyspark import worker_util

from pyspark_jitkit import main
from pyspark_jitkit._log import warn

if hasattr(worker_util, "get_sock_file_to_executor"):
    with worker_util.get_sock_file_to_executor() as connection:
        main(connection, connection)
else:
    warn("this PySpark connects its workers in an unknown way, so its own worker runs instead")
    runpy.run_module("pyspark.worker", run_name="__main__", alter_sys=True)
