"""What scripts written for Cython's checker use: `Context`, `loglevel`, `reflog` and the output."""

import json

import pytest

from .expected import null
from .extension import LINE


def test_a_context_keeps_an_account_and_prints_nothing(faults):
    output = faults.run("""
        x, context = [], refnanny.Context("f", 1, "f.c")
        before = sys.getrefcount(x)
        context.regref(x, 2, False)
        assert context.delref(x, 3, False)
        assert not context.delref(x, 4, False)
        context.regref(None, 5, True)
        context.regref(x, 6, False)
        print(context.end())
        assert sys.getrefcount(x) == before
        assert refnanny.Context(b"clean").end() is None
    """)
    assert output.splitlines() == [
        "REFNANNY: NULL argument on line 5",
        "REFNANNY: Too many decrefs on line 4, reference acquired on lines [2], released on line 3",
        "REFNANNY: References leaked:",
        "  (1) acquired on lines: 6 [list]",
    ]


def test_events_are_traced_only_while_loglevel_is_up(faults):
    output = faults.run("""
        x = []
        double_release(x)
        assert refnanny.reflog == []
        refnanny.loglevel = refnanny.LOG_ALL
        double_release(x)
        refnanny.loglevel = refnanny.LOG_NONE
        double_release(x)
        print("trace:", *(action for _, action, it in refnanny.reflog if it == id(x)))
    """)
    assert "trace: regref delref delref\n" in output


def test_a_replaced_reflog_gets_the_events(faults):
    program = """
        old, refnanny.reflog, refnanny.loglevel = refnanny.reflog, [], 1
        clean([])
        print(bool(old), bool(refnanny.reflog))
    """
    assert faults.run(program) == "False True\n"


def test_checking_goes_on_when_reflog_is_none(faults):
    assert faults.faults("refnanny.reflog, refnanny.loglevel = None, 1; null()") == [null("null")]


def test_reports_go_to_whatever_sys_stdout_is_then(faults):
    output = faults.run("""
        import contextlib, io
        with contextlib.redirect_stdout(io.StringIO()) as captured:
            null()
        print(repr(captured.getvalue()))
    """)
    report = f"faults.pyx: null()\nREFNANNY: NULL argument on line {LINE['null']}\n"
    assert output == f"{report!r}\n"


@pytest.mark.parametrize(
    ("setting", "program", "status"),
    [("", "null()", 0), ("json", "null()", 0), ("fail", "null()", 1), ("fail", "clean([])", 0)],
)
def test_a_run_fails_only_if_asked_to_and_faulty(faults, setting, program, status):
    output = faults.run(f"{program}; print('went on')", JITKIT_REFNANNY=setting, status=status)
    assert output.endswith("went on\n")


def test_json_prints_a_report_on_each_line(faults):
    output = faults.run("null(); null()", JITKIT_REFNANNY="fail,json", status=1)
    first, total = map(json.loads, output.splitlines())
    assert (first["file"], first["calls"], first["faults"]) == ("faults.pyx", 1, [null("null")])
    assert (total["calls"], total["faults"]) == (2, [null("null", count=2)])


def test_a_misspelt_setting_is_warned_of_and_checking_goes_on(faults):
    child = faults.python("-c", "import faults; faults.null()", JITKIT_REFNANNY="fial")
    assert "JITKIT_REFNANNY is 'fial'" in child.stderr
    assert child.stdout.startswith("faults.pyx: null()")
