"""PySpark's worker, with jitkit as its memory profiler. `docs/spark.md` is the manual.

Name it in `spark.python.worker.module`. Spark's daemon takes only a module whose name starts with
`pyspark`, which is why this one is not inside `jitkit`.
"""

from typing import BinaryIO

__all__ = ["main"]


def main(infile: BinaryIO, outfile: BinaryIO) -> None:
    """Run one task. A reused worker calls this again for each."""
    from pyspark import worker

    from pyspark_jitkit import _seams

    task = _seams.install()
    try:
        worker.main(infile, outfile)
    finally:
        task.abandon()
