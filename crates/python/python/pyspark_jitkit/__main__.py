"""The worker that Spark starts when `spark.python.use.daemon` is false, as on Windows."""

import os
import runpy

from pyspark import worker

from pyspark_jitkit import main
from pyspark_jitkit._log import warn

if hasattr(worker, "get_sock_file_to_executor"):
    with worker.get_sock_file_to_executor() as connection:
        main(connection, connection)
elif hasattr(worker, "local_connect_and_auth"):  # Up to PySpark 4.1.
    socket = os.environ.get("PYTHON_WORKER_FACTORY_SOCK_PATH")
    address = socket or int(os.environ["PYTHON_WORKER_FACTORY_PORT"])
    secret = os.environ.get("PYTHON_WORKER_FACTORY_SECRET")
    with worker.local_connect_and_auth(address, secret)[0] as connection:
        # The executor waits for the worker's process id.
        worker.write_int(os.getpid(), connection)
        connection.flush()
        main(connection, connection)
else:
    warn("this PySpark connects its workers in an unknown way, so its own worker runs instead")
    runpy.run_module("pyspark.worker", run_name="__main__", alter_sys=True)
