"""The Python examples of the docs, today's and each release's, run unchanged."""

import pytest
from doc_examples import examples, run


@pytest.mark.parametrize("code", examples(spark=False))
def test_an_example_runs_with_an_empty_cache_and_again_with_a_warm_one(code, tmp_path):
    for _ in range(2):
        done = run(code, tmp_path)
        assert (done.returncode, done.stderr) == (0, "")
