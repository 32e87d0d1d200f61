"""A suite in which every test leaks. Each docstring is a pattern for the whole report.

`HERE` stands for the test's line that is marked `# here`.
"""

import threading

import planted
import pytest

SHARED, TEXT, DOOMED, LENDER, REGISTRY = ["lives on"], "x" * 50 + str(id(int)), [1], [[2]], []
LAZY, LATEST = {}, {}


class Point:
    def __init__(self):
        self.x = None
        del self.x


@pytest.fixture(scope="module")
def lasting():
    return bytearray(b"lasting")


@pytest.fixture(scope="module")
def doomed():
    return {"doomed": True}


@pytest.fixture
def forgetful():
    yield
    planted.keep(SHARED)


def test_untracked_object():
    "bytearray: 1 new object left behind by each run\n    made at HERE"
    planted.keep(bytearray())  # here


def test_objects_from_a_free_list():
    "float: 3 new objects left behind by each run\n    made at HERE"
    warm = [it + 0.5 for it in range(9)]
    del warm
    planted.forget_floats(3)  # here


def test_container():
    "list: 1 new object left behind by each run\n    made at HERE"
    planted.keep([SHARED, TEXT])  # here


def test_instance():
    "Point: 1 new object left behind by each run\n    made at HERE"
    planted.call_and_forget(Point)  # here


def test_error_path():
    "bytes: 1 new object left behind by each run\n    made at HERE"
    with pytest.raises(ValueError, match="no good"):
        planted.forget_on_error("some text")  # here


def test_exception_comes_before_the_frames_that_it_holds():
    "ValueError: 1 new object left behind by each run\n    made at HERE(\n.*)+"
    try:
        raise ValueError(SHARED)  # here
    except ValueError as error:
        planted.keep(error)


def test_variable_that_has_only_the_latest_is_not_blamed():
    "bytearray: 1 new object left behind by each run\n    made at HERE"
    LATEST["value"] = bytearray()  # here
    planted.keep(LATEST["value"])


def test_in_a_thread():
    "set: 1 new object left behind by each run\n    made at HERE"
    thread = threading.Thread(target=lambda: planted.call_and_forget(set))  # here
    thread.start()
    thread.join()


def test_beside_what_pytest_keeps(tmp_path, caplog, monkeypatch):
    "complex: 1 new object left behind by each run\n    made at HERE"
    monkeypatch.syspath_prepend(tmp_path)
    planted.keep(complex(len(SHARED), 2))  # here


def test_growing_global():
    "object: 1 new object left behind by each run\n    made at HERE\n    reached from .*REGISTRY"
    REGISTRY.append(object())  # here


def test_old_object():
    r"list: 2 more references after each run, to \['lives on'\]\n    reached from .*SHARED"
    planted.keep(SHARED)
    planted.keep(SHARED)


def test_old_untracked_object():
    "str: 1 more reference after each run, to 'xxx.*\n    reached from .*TEXT"
    planted.keep(TEXT)


def test_object_that_only_c_holds():
    "bytes: 1 more reference after each run, to b'only C holds this'"
    planted.keep_secret()


def test_object_that_the_first_run_made():
    "bytearray: 1 more reference after each run, to .*lazy.*\n    reached from .*LAZY"
    planted.keep(LAZY.setdefault("key", bytearray(b"lazy")))


def test_value_of_a_fixture(lasting):
    "bytearray: 1 more reference after each run, to .*lasting.*(\n.*)?"
    planted.keep(lasting)


def test_teardown_of_a_fixture(forgetful):
    "list: 1 more reference after each run, to .*\n.*SHARED"


def test_type_of_an_instance():
    "type: 1 more reference after each run, to <class 'planted.Careless'>\n.*planted.Careless"
    planted.Careless()


def test_last_reference_released():
    r"list: 1 reference too many released by each run, of \[1\]\n    reached from .*DOOMED"
    planted.release(DOOMED)


def test_borrowed_reference_returned():
    r"list: 1 reference too many released by each run, of \[2\]\n    reached from .*LENDER"
    planted.borrow(LENDER)


def test_value_of_a_fixture_released(doomed):
    "dict: 4 references too many released by each run, of {'doomed': True}(\n.*)?"
    for _ in range(4):
        planted.release(doomed)


def test_object_that_the_first_run_made_released():
    "list: 1 reference too many released by each run, of .*late.*\n    reached from .*LAZY"
    if "late" not in LAZY:
        LAZY["late"] = [["late"]] * 2
    planted.borrow(LAZY["late"])
