"""The Spark examples of the docs, today's and each release's, run unchanged."""

import sys

import pytest
from doc_examples import examples, run


@pytest.mark.usefixtures("java")
@pytest.mark.parametrize("code", examples(spark=True))
def test_an_example_shows_a_profile(code, tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    done = run(code, tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Profile of UDF" in done.stdout
