"""The suites of real packages with extensions. They take minutes, and run only when named."""

import sys

import pytest

#: Plain loops confirm that NumPy 2.4 leaks a reference to this dtype in these tests.
NUMPY_LEAK = "Float64DType: "


def run_suite(suite, module, *options):
    pytest.importorskip(module.partition(".")[0])
    run = suite.pytest("--leaks", "--pyargs", module, *options)
    assert len(run.failures) > 10, run.output
    return run.failed


def test_simplejson_raises_no_alarm(suite):
    assert run_suite(suite, "simplejson.tests") == {}


def test_bitarray_raises_no_alarm(suite):
    assert run_suite(suite, "bitarray.test_bitarray") == {}


def test_numpy_has_only_its_known_leak(suite):
    pytest.importorskip("hypothesis")
    failed = run_suite(suite, "numpy.lib.tests.test_arraysetops")
    assert all(text.startswith(NUMPY_LEAK) for text in failed.values()), failed
    # From 3.12, NumPy may make its dtypes immortal.
    assert failed or sys.version_info >= (3, 12)
