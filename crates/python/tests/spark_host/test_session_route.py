"""`spark.sql.pyspark.udf.profiler=memory`, with the daemon and its reused workers.

The UDFs are local, so that they travel whole: the executors cannot import this module.
"""

import functools
import importlib
import linecache
import time
import zipfile
from collections.abc import Iterator

import pytest

pytest.importorskip("pyspark")
np = pytest.importorskip("numpy")
pd = pytest.importorskip("pandas")
pa = pytest.importorskip("pyarrow")

from pyspark.errors import PythonException  # noqa: E402
from pyspark.sql import Window  # noqa: E402
from pyspark.sql.functions import arrow_udf, col, pandas_udf, udf  # noqa: E402

from .cluster import MIB, ROWS, SLACK, TASKS, assert_blocks, figures  # noqa: E402

PROFILER = "spark.sql.pyspark.udf.profiler"
SETTINGS = {PROFILER: "memory"}
IDS = list(range(ROWS))
GROUPS = 5


def values(frame):
    return sorted(row[-1] for row in frame.collect())


def only(cluster):
    (code_map,) = cluster.results().values()
    return code_map


def plain(function):
    return udf(function, "long", useArrow=False)


def identity():
    def keep(x):
        block = bytes(MIB)  # block
        return x + block[0]

    return keep


@pytest.fixture
def setting(cluster):
    """Sets an option of the session for one test."""
    conf, before = cluster.spark.conf, {}

    def change(name, value):
        before.setdefault(name, conf.get(name, None))
        conf.unset(name) if value is None else conf.set(name, value)

    yield change
    for name, value in list(before.items()):
        change(name, value)


@pytest.fixture
def shipped(cluster, tmp_path):
    """Makes a module of which each executor has its own copy."""

    def ship(name, source, *, zipped=False):
        path = tmp_path / f"{name}.{'zip' if zipped else 'py'}"
        if zipped:
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr(f"{name}.py", source)
        else:
            path.write_text(source)
        cluster.spark.sparkContext.addPyFile(str(path))
        return importlib.import_module(name)

    return ship


MODULE = """
def keep(x):
    block = bytes(1 << 20)  # shipped
    return x + block[0]

def stream(batches):
    for batch in batches:
        block = bytes(1 << 20)  # streamed
        yield batch

def home(x):
    return __file__
"""


def test_show_and_dump_give_allocated_net_and_hits(cluster, tmp_path):
    def work(x):
        kept = bytes(MIB)
        size = len(bytes(2 * MIB))
        if x < 0:
            return None
        return size + kept[0]

    assert values(cluster.rows().select(plain(work)("id"))) == [2 * MIB] * ROWS
    shown = cluster.shown()
    table = [" ".join(line.split()[1:]) for line in shown.replace("-0.0", "0.0").splitlines()]
    assert "def work(x):" in table
    assert "40.0 MiB 40.0 MiB 40 kept = bytes(MIB)" in table
    assert "80.0 MiB 0.0 MiB 40 size = len(bytes(2 * MIB))" in table
    assert "return None" in table
    cluster.spark.profile.dump(str(tmp_path))
    (dumped,) = tmp_path.glob("udf_*_memory.txt")
    assert "kept = bytes(MIB)" in dumped.read_text()
    assert dumped.read_text() in shown


def test_figures_add_up_over_executors_tasks_and_actions(cluster):
    def where(x):
        import os

        block = bytes(MIB)  # summed
        return os.getpid() + block[0]

    frame = cluster.rows().select(plain(where)("id"))
    workers = values(frame) + values(frame.where("true"))
    assert len(set(workers)) == 2, "eight tasks should have reused one worker of each executor"
    assert_blocks(only(cluster), "summed", 2 * ROWS)


def test_our_files_are_one_for_each_task_and_hold_the_peak(cluster):
    def spike(x):
        return len(bytes(3 * MIB))

    cluster.rows().select(plain(spike)("id")).collect()
    assert len(cluster.files()) == TASKS
    (line,) = [it for it in cluster.merged() if it.hits]
    assert line.hits == ROWS
    assert 3 * MIB <= line.peak <= 3 * MIB + SLACK


@pytest.mark.parametrize("threads", [None, "3"])
def test_an_arrow_optimized_udf(cluster, setting, threads):
    setting("spark.sql.execution.pythonUDF.arrow.concurrency.level", threads)
    assert values(cluster.rows().select(udf(identity(), "long", useArrow=True)(x=col("id")))) == IDS
    assert_blocks(only(cluster), "block", ROWS)


def test_a_pandas_udf_is_charged_for_numpy(cluster):
    @pandas_udf("long")
    def work(ids: pd.Series) -> pd.Series:
        block = np.zeros(MIB, "u1")  # numpy
        return ids + int(block[0])

    assert values(cluster.rows().select(work("id"))) == IDS
    assert_blocks(only(cluster), "numpy", TASKS)


def test_an_arrow_udf_is_charged_for_arrow(cluster):
    @arrow_udf("long")
    def work(ids: pa.Array) -> pa.Array:
        block = pa.allocate_buffer(MIB)  # arrow
        return ids[: block.size]

    assert values(cluster.rows().select(work("id"))) == IDS
    assert_blocks(only(cluster), "arrow", TASKS)


def grouped(rows):
    return rows.groupBy(col("id") % GROUPS)


def streams():
    def stream(batches):
        for batch in batches:
            block = bytes(MIB)  # streaming
            del block
            yield batch

    def series(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        return stream(batches)

    def arrays(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        return stream(batches)

    def frames(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        return stream(batches)

    return {
        "pandas": lambda rows: rows.select(pandas_udf(series, "long")("id")),
        "arrow": lambda rows: rows.select(arrow_udf(arrays, "long")("id")),
        "mapInPandas": lambda rows: rows.mapInPandas(stream, "id long"),
        "mapInArrow": lambda rows: rows.mapInArrow(stream, "id long"),
        "applyInPandas": lambda rows: rows.groupBy(col("id") % TASKS).applyInPandas(
            frames, "id long"
        ),
    }


@pytest.mark.parametrize("kind", streams())
def test_an_iterator_udf_is_charged_for_each_batch(cluster, setting, kind):
    setting("spark.sql.execution.arrow.maxRecordsPerBatch", "5")
    assert values(streams()[kind](cluster.rows())) == IDS
    assert_blocks(only(cluster), "streaming", ROWS // 5)


@pytest.mark.parametrize("method", ["applyInPandas", "applyInArrow"])
@pytest.mark.parametrize("cogrouped", [False, True], ids=["grouped", "cogrouped"])
def test_a_grouped_map_is_charged_for_each_group(cluster, method, cogrouped):
    # Spark counts the parameters: these are a key and a group, or two groups.
    def work(first, group):
        block = bytes(MIB)  # group
        return group if block else first

    groups = grouped(cluster.rows())
    groups = groups.cogroup(grouped(cluster.rows())) if cogrouped else groups
    assert values(getattr(groups, method)(work, "id long")) == IDS
    assert_blocks(only(cluster), "group", GROUPS)


@pytest.mark.parametrize("windowed", [False, True], ids=["aggregate", "window"])
def test_an_aggregate_is_charged_for_each_group(cluster, windowed):
    @pandas_udf("long")
    def least(ids: pd.Series) -> int:
        block = bytes(MIB)  # aggregate
        return ids.min() + block[0]

    if windowed:
        frame = cluster.rows().select(least("id").over(Window.partitionBy(col("id") % GROUPS)))
    else:
        frame = grouped(cluster.rows()).agg(least("id"))
    assert set(values(frame)) == set(range(GROUPS))
    assert_blocks(only(cluster), "aggregate", GROUPS)


def test_an_iterator_that_is_no_generator(cluster):
    def work(batches):
        block = bytes(MIB)  # eager
        return iter(list(batches) * (1 + block[0]))

    assert values(cluster.rows().mapInPandas(work, "id long")) == IDS
    assert_blocks(only(cluster), "eager", TASKS)


def callables():
    def add(amount, x):
        block = bytes(MIB)  # inner
        return x + amount + block[0]

    class Adder:
        def __call__(self, x):
            block = bytes(MIB)  # object
            return x + block[0]

    @functools.wraps(add)
    def wrapper(x):
        return add(0, x)

    return {
        "partial": (functools.partial(add, 0), "inner"),
        "wrapped": (wrapper, "inner"),
        "object": (Adder(), "object"),
        "method": (Adder().__call__, "object"),
    }


@pytest.mark.parametrize("kind", callables())
def test_a_callable_that_is_no_plain_function(cluster, kind):
    function, mark = callables()[kind]
    assert values(cluster.rows().select(plain(function)("id"))) == IDS
    assert_blocks(only(cluster), mark, ROWS)


def test_a_builtin_runs_and_the_log_says_why_it_has_no_profile(cluster):
    assert values(cluster.rows().select(plain(abs)("id"))) == IDS
    assert cluster.results() == {}
    assert "builtin_function_or_method has no Python code" in cluster.log()


def test_a_chain_of_udfs_shows_each_link_in_its_file(cluster, shipped):
    module = shipped("links", MODULE)
    chain = plain(identity())(plain(module.keep)(plain(lambda x: x)("id")))
    assert values(cluster.rows().select(chain)) == IDS
    assert only(cluster).keys() == {__file__, "links.py"}
    assert_blocks(only(cluster), "block", ROWS)
    assert_blocks(only(cluster), "shipped", ROWS)


def test_a_module_at_another_path_on_each_executor_is_one_file(cluster, shipped):
    module = shipped("copied", MODULE)
    assert len(set(values(cluster.rows().select(udf(module.home, useArrow=False)("id"))))) == 2
    assert "return __file__" in cluster.shown()
    assert [row[2] for _, row in only(cluster)["copied.py"] if row] == [ROWS]
    assert [it.hits for it in cluster.merged() if it.hits] == [ROWS]


def test_two_udfs_of_one_function_count_their_own_calls(cluster, shipped):
    keep = plain(shipped("twice", MODULE).keep)
    cluster.rows().select(keep("id"), keep(col("id") + 1)).collect()
    first, second = cluster.results().values()
    assert_blocks(first, "shipped", ROWS)
    assert_blocks(second, "shipped", ROWS)


def test_a_udf_is_not_charged_when_another_calls_its_function(cluster, shipped):
    keep = shipped("called", MODULE).keep
    cluster.rows().select(plain(keep)("id"), plain(lambda x: keep(x))("id")).collect()
    (code_map,) = [it for it in cluster.results().values() if "called.py" in it]
    assert_blocks(code_map, "shipped", ROWS)


def test_tasks_that_run_different_files_add_up(cluster, shipped):
    choices = [shipped(name, MODULE).stream for name in ["even", "odd"]]

    def choose(batches):
        from pyspark import TaskContext

        return choices[TaskContext.get().partitionId() % 2](batches)  # choice

    assert values(cluster.rows().mapInArrow(choose, "id long")) == IDS
    by_file = {file: it for it in cluster.results().values() for file in it}
    assert figures(by_file[__file__], "choice")[2] == TASKS
    assert_blocks(by_file["even.py"], "streamed", TASKS // 2)
    assert_blocks(by_file["odd.py"], "streamed", TASKS // 2)
    assert cluster.shown().count("# streamed") == 2


def test_tasks_with_no_rows_add_nothing(cluster):
    frame = cluster.spark.range(1, numPartitions=TASKS).select(plain(identity())("id"))
    assert values(frame) == [0]
    assert_blocks(only(cluster), "block", 1)
    assert len(cluster.files()) == 1


@pytest.mark.parametrize("origin", ["<string>", "made_up.py", "archive"])
def test_a_function_with_no_source_is_in_our_files_only(cluster, shipped, origin, tmp_path):
    if origin == "archive":
        function = shipped("zipped", MODULE, zipped=True).keep
    else:
        exec(compile(MODULE, origin, "exec"), namespace := {})
        function = namespace["keep"]
    assert values(cluster.rows().select(plain(identity())(plain(function)("id")))) == IDS
    assert only(cluster).keys() == {__file__}
    assert "# block" in cluster.shown()
    cluster.spark.profile.dump(str(tmp_path))
    (line,) = [it for it in cluster.merged() if it.file != __file__ and it.line == 3]
    assert line.hits == ROWS
    assert ROWS * MIB <= line.allocated <= ROWS * (MIB + SLACK)


def test_a_notebooks_cell_is_shown_though_no_executor_has_it(cluster, monkeypatch):
    name = "<ipython-input-1-0123456789ab>"
    entry = (len(MODULE), None, MODULE.splitlines(keepends=True), name)
    monkeypatch.setitem(linecache.cache, name, entry)
    exec(compile(MODULE, name, "exec"), namespace := {})
    cluster.rows().select(plain(namespace["keep"])("id")).collect()
    assert_blocks(only(cluster), "shipped", ROWS)
    assert "# shipped" in cluster.shown()


def test_an_unwritable_folder_costs_a_warning(cluster):
    cluster.profiles.write_text("a file, where the folder should be")
    try:
        assert values(cluster.rows().select(plain(identity())("id"))) == IDS
    finally:
        cluster.profiles.unlink()
    assert_blocks(only(cluster), "block", ROWS)
    assert f"cannot write a profile into {cluster.profiles}" in cluster.log()


@pytest.mark.parametrize("profiler", [None, "perf"])
def test_nothing_is_measured_unless_memory_is_asked_for(cluster, setting, profiler):
    def hooks(x):
        import sys

        return int(sys.gettrace() is not None)

    cluster.rows().select(plain(identity())("id")).collect()
    cluster.spark.profile.clear()
    files = cluster.files()
    setting(PROFILER, profiler)
    assert values(cluster.rows().select(plain(hooks)("id"))) == [0] * ROWS
    assert (cluster.results(), cluster.files()) == ({}, files)
    assert len(cluster.spark._profiler_collector._perf_profile_results) == bool(profiler)


def test_a_udfs_error_is_its_own_and_its_profile_is_put_aside(cluster):
    def fail(x):
        raise ValueError("the user's own")

    with pytest.raises(PythonException, match="ValueError: the user's own"):
        cluster.spark.range(1, numPartitions=1).select(plain(fail)("id")).collect()
    # The worker reports the error first, and writes the file on its way out.
    deadline = time.monotonic() + 120
    while not cluster.files("failed") and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(cluster.files("failed")) == 1
    assert (cluster.results(), cluster.files()) == ({}, [])
