"""What each supported PySpark must do, with the daemon and without it."""

import pytest

pytest.importorskip("pyspark")
pytest.importorskip("pandas")
pytest.importorskip("pyarrow")

import numpy as np
from pyspark.sql.functions import pandas_udf, udf

from .cluster import MIB, ROWS, TASKS, Cluster, assert_blocks, version


@pytest.fixture(scope="module", params=["true", "false"], ids=["daemon", "no-daemon"])
def running(java, request, tmp_path_factory):
    route = {"spark.sql.pyspark.udf.profiler": "memory"}
    if version() < (4,):
        route = {"spark.python.profile.memory": "true"}
    settings = {**route, "spark.python.use.daemon": request.param}
    cluster = Cluster(tmp_path_factory.mktemp("spark"), settings)
    yield cluster
    cluster.close()


def on_the_driver(cluster, capsys):
    """The one UDF's figures, and what a user is shown."""
    if version() < (4,):
        context = cluster.spark.sparkContext
        context.show_profiles()
        ((_, profiler, _),) = context.profiler_collector.profilers
        return profiler.stats(), capsys.readouterr().out
    (code_map,) = cluster.results().values()
    return code_map, cluster.shown()


def test_a_plain_udf(cluster, capsys):
    @udf("long")
    def work(x):
        block = bytes(MIB)  # plain
        return x + block[0]

    assert [it[0] for it in cluster.rows().select(work("id")).collect()] == list(range(ROWS))
    code_map, shown = on_the_driver(cluster, capsys)
    assert_blocks(code_map, "plain", ROWS)
    assert "40.0 MiB" in shown
    assert len(cluster.files()) == TASKS


def test_a_pandas_udf(cluster, capsys):
    @pandas_udf("long")
    def work(batch):
        block = np.zeros(MIB, "u1")  # pandas
        return batch + block[0]

    assert len(cluster.rows().select(work("id")).collect()) == ROWS
    assert_blocks(on_the_driver(cluster, capsys)[0], "pandas", TASKS)
