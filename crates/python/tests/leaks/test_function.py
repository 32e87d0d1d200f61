"""`jitkit.leaks`, outside pytest."""

import sys
import textwrap


def output_of(suite, program):
    imports = "import gc, sys, planted\nfrom jitkit import leaks\n"
    child = suite.python("-c", imports + textwrap.dedent(program))
    assert child.returncode == 0, child.stdout
    return child.stdout


def test_findings_are_data(suite):
    program = """
        (leak,) = leaks.find(lambda: planted.forget_floats(2), repeats=3)
        print(leak.kind, leak.type, leak.changes, leak.made_at, leaks.find(lambda: planted.pair(1)))
    """
    assert output_of(suite, program) == "objects float (2, 2, 2) (('<string>', 4),) []\n"


def test_references_to_none_are_counted_exactly_until_it_is_immortal(suite):
    program = "print([it.changes for it in leaks.find(lambda: planted.keep(None), repeats=20)])"
    expected = [(1,) * 20] if sys.version_info < (3, 12) else []
    assert output_of(suite, program) == f"{expected}\n"


def test_check_raises_and_the_released_object_lives_on(suite):
    program = """
        doomed = {"key": "value"}
        try:
            leaks.check(lambda: planted.release(doomed))
        except leaks.LeakError as error:
            print(error.leaks[0].kind, doomed)
    """
    assert output_of(suite, program) == "released {'key': 'value'}\n"


def test_the_heap_is_left_as_it_was_even_after_an_exception(suite):
    program = """
        old = []
        before = sys.getrefcount(old)
        try:
            leaks.check(lambda: 1 / 0)
        except ZeroDivisionError:
            print(sys.getrefcount(old) - before, gc.get_freeze_count())
    """
    assert output_of(suite, program) == "0 0\n"


def test_an_old_string_that_its_owner_resizes_is_not_read_again(suite):
    """In Python 3.12 and 3.13, a `StringIO` does so. One of this size is unmapped once freed."""
    tests = """
import io
STREAM = io.StringIO()
STREAM.write("x" * 35_000_000), STREAM.write("y")
def test_grows(): STREAM.tell() > 40_000_000 or STREAM.write("x" * 10_000_000)
def test_frees(): STREAM.close()
"""
    run = suite.run(tests)
    assert (run.status, "2 tests checked" in run.output) == (0, True), run.output


def test_it_works_in_a_test_that_is_itself_being_checked(suite):
    tests = """
import planted
from jitkit import leaks
def test_it(): assert leaks.find(lambda: planted.keep(set()))[0].type == "set"
"""
    run = suite.run(tests)
    assert (run.status, "it runs a leak check of its own" in run.output) == (0, True), run.output
