import gc

import pytest


@pytest.fixture(autouse=True)
def no_garbage_of_earlier_tests():
    """A line that sets off the collector is credited with all that it frees."""
    gc.collect()
