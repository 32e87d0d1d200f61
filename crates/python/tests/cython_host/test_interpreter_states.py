"""The checker is called at awkward times: while raising, in finalizers, and during shutdown."""

import pytest

from .expected import leak, over_release


@pytest.mark.parametrize("loglevel", [0, 1])
def test_a_pending_exception_is_untouched(faults, loglevel):
    found = faults.faults(f"""
        refnanny.loglevel = {loglevel}
        error, caught = KeyError("mine"), None
        try:
            fault_while_raising(error)
        except KeyError as it:
            caught = it
        assert caught is error and error.__context__ is None
    """)
    assert found == [over_release("while_pending")]


def test_a_pending_exception_outlives_a_report_that_cannot_be_printed(faults):
    output = faults.run("""
        import io
        sys.stdout = io.StringIO()
        sys.stdout.close()
        try:
            fault_while_raising(KeyError("mine"))
        except KeyError as error:
            sys.stdout = sys.__stdout__
            print("caught", error)
    """)
    assert "caught 'mine'" in output
    assert "REFNANNY: Too many decrefs" in output


def test_finalizers_that_reenter_have_their_own_faults(faults):
    [report] = faults.findings("""
        x, depth = [], 0

        class Reenters:
            def __del__(self):
                global depth
                depth += 1
                leak(x)
                if depth < 20:
                    assert drop(Reenters, x)

        assert drop(Reenters, x)
    """)
    assert (report["function"], report["faults"]) == ("leak", [leak("list", "leak", count=20)])


def test_a_stdout_that_runs_faulty_code_does_not_recurse_forever(faults):
    reports = faults.findings("""
        class Faulty:
            def write(self, text):
                null()

        sys.stdout = Faulty()
        leak([])
        sys.stdout = sys.__stdout__
    """)
    assert sorted(report["function"] for report in reports) == ["leak", "null"]


AT_SHUTDOWN = {
    "atexit": "import atexit; atexit.register(leak, [])",
    "main's globals": "last = LeaksWhenFreed()",
    "the globals of sys": "sys.last = LeaksWhenFreed()",
    "while tracing": "refnanny.loglevel = 1; sys.last = LeaksWhenFreed()",
}


@pytest.mark.parametrize("program", AT_SHUTDOWN.values(), ids=AT_SHUTDOWN)
def test_a_fault_during_shutdown_is_printed_and_fails_the_run(faults, program):
    output = faults.run(program, JITKIT_REFNANNY="fail", status=1)
    assert output.count("REFNANNY: References leaked:") == 1
