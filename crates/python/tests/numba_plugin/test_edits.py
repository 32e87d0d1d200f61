"""Every edit that changes the code is a miss, and no other is."""

import pytest

from .edits import CHANGES, HARMLESS
from .project import choose

BATCH = 8


def batches(programs):
    """Several programs share each child process, since starting Numba costs more than they do."""
    names = list(programs)
    return [pytest.param(names[i : i + BATCH], id=names[i]) for i in range(0, len(names), BATCH)]


def run(project, programs, names, edited, **variables):
    for name in names:
        project.write(f"{name}_/m", choose(programs[name], edited))
    code = f"""
        import importlib
        for name in {names}: report(lambda: importlib.import_module(name + "_.m").run())
    """
    return dict(zip(names, project.run(code, **variables).reports, strict=True))


def values(reports):
    return {name: report.value for name, report in reports.items()}


def not_loaded(reports):
    return {name: it.warnings for name, it in reports.items() if "f" in it.compiled or it.warnings}


@pytest.mark.parametrize("names", batches(CHANGES))
def test_an_edit_gives_the_result_of_a_run_without_a_cache_and_both_versions_load(project, names):
    before = values(run(project, CHANGES, names, edited=False))
    after = values(run(project, CHANGES, names, edited=True))
    stock = run(project, CHANGES, names, edited=True, JITKIT_CACHE="off")
    assert after == values(stock)
    assert [name for name in names if before[name] == after[name]] == []

    for edited, expected in [(True, after), (False, before)]:
        warm = run(project, CHANGES, names, edited)
        assert (values(warm), not_loaded(warm)) == (expected, {})


@pytest.mark.parametrize("names", batches(HARMLESS))
def test_an_edit_that_leaves_the_code_alone_is_a_hit(project, names):
    before = run(project, HARMLESS, names, edited=False)
    after = run(project, HARMLESS, names, edited=True)
    assert (values(after), not_loaded(after)) == (values(before), {})
    assert list(not_loaded(before)) == names
