"""Starts one cluster for each module, since a process can hold only one at a time."""

import importlib.util
import os
import shutil

import pytest

pytest.register_assert_rewrite(f"{__package__}.cluster")


@pytest.fixture(scope="session")
def java():
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java 17 or later")


@pytest.fixture(scope="module")
def running(java, request, tmp_path_factory):
    """The cluster, with the module's `SETTINGS`."""
    from .cluster import Cluster

    assert not importlib.util.find_spec("memory_profiler"), "these tests show that it is not needed"
    cluster = Cluster(tmp_path_factory.mktemp("spark"), request.module.SETTINGS)
    yield cluster
    cluster.close()


@pytest.fixture
def cluster(running):
    """The cluster, with no profile from an earlier test."""
    if hasattr(running.spark, "profile"):  # From PySpark 4.0.
        running.spark.profile.clear()
    shutil.rmtree(running.profiles, ignore_errors=True)
    yield running
    if collector := running.spark.sparkContext.profiler_collector:
        # It would print them at exit.
        collector.profilers.clear()
