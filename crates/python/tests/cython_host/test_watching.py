"""A report reaches those who watch for it, whatever state Python is in when it is made."""

import pytest


@pytest.mark.parametrize(
    "fault",
    [
        "null()",
        "os.chdir(folder := tempfile.mkdtemp()); os.rmdir(folder); null()",
        "with mock.patch('json.loads'): null()",
        "at_the_recursion_limit()",
    ],
    ids=["plainly", "in a deleted folder", "with json mocked", "at the recursion limit"],
)
def test_a_watcher_gets_the_report(faults, fault):
    output = faults.run(f"""
        import os, tempfile
        from unittest import mock
        def at_the_recursion_limit():
            try: at_the_recursion_limit()
            except RecursionError: null()
        with refnanny.watch() as reports:
            {fault}
        print("watched", sorted({{it["function"] for it in reports}}))
    """)
    assert "watched ['null']\n" in output


def test_looking_for_the_c_file_runs_no_lazy_module(faults):
    output = faults.run("""
        class Lazy(type(sys)):
            def __getattribute__(self, name): print("it ran")
        sys.modules["lazy"] = Lazy("lazy")
        null()
        del sys.modules["lazy"]
    """)
    assert output.startswith("faults.pyx: null()")


def test_a_forked_child_does_not_answer_for_its_parents_faults(faults):
    program = """
        import os
        null(); null()
        sys.stdout.flush()
        if not os.fork(): sys.exit(0)
        print("child", os.wait()[1])
    """
    output = faults.run(program, JITKIT_REFNANNY="fail", status=1)
    assert ("child 0\n" in output, output.count("in 2 calls")) == (True, 1)


def test_a_fault_in_a_forked_worker_fails_its_parent(faults):
    program = """
        import multiprocessing
        worker = multiprocessing.get_context("fork").Process(target=null)
        worker.start(); worker.join()
    """
    assert "NULL" in faults.run(program, JITKIT_REFNANNY="fail", status=1)


def test_a_context_does_not_mistake_a_new_object_for_one_that_is_gone(faults):
    program = "c = refnanny.Context('f'); c.regref(object(), 2); print(c.delref(object(), 3))"
    assert faults.run(program) == "False\n"
