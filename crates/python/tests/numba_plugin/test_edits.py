"""Every edit that changes the code is a miss, and no other is."""

import pytest

from .edits import CHANGES, HARMLESS
from .project import batches, not_loaded, values


@pytest.mark.parametrize("programs", batches(CHANGES))
def test_an_edit_gives_the_result_of_a_run_without_a_cache_and_both_versions_load(
    project, programs
):
    before = values(project.run_packages(programs))
    after = values(project.run_packages(programs, edited=True))
    assert after == values(project.run_packages(programs, edited=True, JITKIT_CACHE="off"))
    assert [name for name in programs if before[name] == after[name]] == []

    for edited, expected in [(True, after), (False, before)]:
        warm = project.run_packages(programs, edited)
        assert (values(warm), not_loaded(warm)) == (expected, {})


@pytest.mark.parametrize("programs", batches(HARMLESS))
def test_an_edit_that_leaves_the_code_alone_is_a_hit(project, programs):
    before = project.run_packages(programs)
    after = project.run_packages(programs, edited=True)
    assert (values(after), not_loaded(after)) == (values(before), {})
    assert list(not_loaded(before)) == list(programs)
