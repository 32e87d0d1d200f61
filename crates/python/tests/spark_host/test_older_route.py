"""`spark.python.profile.memory`, with no daemon: each task starts `python -m pyspark_jitkit`."""

import pytest

pytest.importorskip("pyspark")
pytest.importorskip("pandas")
pytest.importorskip("pyarrow")

from pyspark.sql.functions import col, udf

from .cluster import MIB, ROWS, assert_blocks

SETTINGS = {"spark.python.profile.memory": "true", "spark.python.use.daemon": "false"}


def rows(cluster):
    # One task for each executor: starting a worker takes a second.
    return cluster.spark.range(ROWS, numPartitions=2)


def results(cluster):
    return [it.stats() for _, it, _ in cluster.spark.sparkContext.profiler_collector.profilers]


def adder():
    def add(x):
        block = bytes(MIB)  # add
        if x < 0:
            return None
        return x + 1 + block[0]

    return udf(add, "long", useArrow=False)


def test_each_link_of_a_chain_has_its_figures_shown_and_dumped(cluster, capsys, tmp_path):
    add = adder()
    found = rows(cluster).select(add(add("id"))).collect()
    assert [it[0] for it in found] == list(range(2, ROWS + 2))
    first, second = results(cluster)
    assert_blocks(first, "add", ROWS)
    assert_blocks(second, "add", ROWS)
    assert len(cluster.files()) == 4

    cluster.spark.sparkContext.show_profiles()
    assert capsys.readouterr().out.count("return None") == 2
    cluster.spark.sparkContext.dump_profiles(str(tmp_path))
    assert [it.read_text().count("40.0 MiB") for it in tmp_path.iterdir()] == [2, 2]


def test_a_grouped_map_is_charged_for_each_group(cluster):
    def work(group):
        block = bytes(MIB)  # group
        return group if block else None

    frame = rows(cluster).groupBy(col("id") % 5).applyInPandas(work, "id long")
    assert len(frame.collect()) == ROWS
    (code_map,) = results(cluster)
    assert_blocks(code_map, "group", 5)


def test_with_both_routes_on_each_counts_every_row_once(cluster):
    cluster.spark.conf.set("spark.sql.pyspark.udf.profiler", "memory")
    try:
        rows(cluster).select(adder()(x=col("id"))).collect()
    finally:
        cluster.spark.conf.unset("spark.sql.pyspark.udf.profiler")
    older, session = [*results(cluster), *cluster.results().values()]
    assert_blocks(older, "add", ROWS)
    assert_blocks(session, "add", ROWS)
    assert {it.hits for it in cluster.merged()} - {0} == {ROWS}
