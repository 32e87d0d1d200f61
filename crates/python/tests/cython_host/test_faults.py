"""What is reported for each kind of fault, and what happens to the real count."""

import pytest

from .expected import leak, null, over_release
from .extension import LINE


def test_correct_code_prints_nothing_and_keeps_the_count(faults):
    program = """
        x = object()
        before = sys.getrefcount(x)
        print(clean(x), sys.getrefcount(x) - before, refnanny.findings())
    """
    assert faults.run(program) == "2 0 []\n"


@pytest.mark.parametrize(
    ("call", "fault", "change"),
    [
        ("leak(x)", leak("list", "leak"), 1),
        ("leak_many(x, 5)", leak("list", "leak_many", count=5), 5),
        ("over_release(x)", over_release("over_release"), 0),
        ("over_release(x, 500)", over_release("over_release", count=500), 0),
        ("give_away(x)", over_release("give_away"), 0),
        (
            "double_release(x)",
            over_release("second_release", acquired="acquisition", released="first_release"),
            0,
        ),
        ("null()", null("null"), 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_reported_and_only_a_leak_changes_the_count(faults, call, fault, change):
    [report] = faults.findings(f"""
        x = []
        before = sys.getrefcount(x)
        {call}
        assert sys.getrefcount(x) - before == {change}
    """)
    assert (report["function"], report["file"]) == (call.partition("(")[0], "faults.pyx")
    assert (report["calls"], report["faults"]) == (1, [fault])


def test_repeats_are_printed_once_and_then_totalled_at_exit(faults):
    assert faults.run("for _ in range(1000): null()\nprint('end')").splitlines() == [
        "faults.pyx: null()",
        f"REFNANNY: NULL argument on line {LINE['null']}",
        "end",
        "faults.pyx: null(), in 1000 calls",
        f"REFNANNY: NULL argument on line {LINE['null']} (1000 times)",
    ]


def test_leaks_of_different_types_are_not_folded_together(faults):
    found = faults.faults("leak([]); leak({}); leak([])")
    assert found == [leak("dict", "leak"), leak("list", "leak", count=2)]


def test_the_report_of_a_long_loop_is_short(faults):
    assert faults.run("leak_before_loop([], 100_000)").splitlines() == [
        "faults.pyx: leak_before_loop()",
        "REFNANNY: References leaked:",
        f"  (1) acquired on lines: {LINE['before_loop']}, {LINE['in_loop']} [list]",
    ]


def test_a_leak_names_a_type_that_is_gone(faults):
    [fault] = faults.faults("""
        import gc, weakref

        def make():
            global watched
            mayfly = type("Mayfly", (), {})
            watched = weakref.ref(mayfly)
            return mayfly()

        def bury():
            gc.collect()
            assert watched() is None
            # Something else takes over the memory of the name.
            return [type("Heir%02d" % n, (), {}) for n in range(100)]

        leak_what_dies(make, bury)
    """)
    assert (fault["kind"], fault["type"], fault["count"]) == ("leak", "Mayfly", 1)
