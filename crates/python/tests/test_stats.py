"""`jitkit.stats`, and the way from a Python program's dumps to the command."""

import json
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from jitkit import stats


@pytest.fixture
def family(request):
    yield stats.Family(request.node.name, ["property", "not found"])
    stats.set_details("on")
    stats.set_detail_limit(1000)


def test_a_delta_holds_just_what_its_block_counted(family):
    idle = stats.Family("idle")
    family.miss(5)
    with stats.delta() as counted:
        family.hit(3)
        family.miss()
        family.fail("property", "Point", "x")
    assert counted[family.name] == {
        **dict.fromkeys(["deferred", "deopt", "unquickened", "specialization_success"], 0),
        "hit": 3,
        "miss": 1,
        "specialization_failure": 1,
        "failure_kinds": {"property": 1},
        "detailed": {("Point", "x", "property"): 1},
    }
    assert counted[idle.name]["miss"] == 0
    assert stats.get_specialization_stats()[family.name]["miss"] == 6


def test_counts_are_exact_across_threads(family):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: [family.hit() for _ in range(10_000)], range(8)))
    assert stats.get_specialization_stats()[family.name]["hit"] == 80_000


def test_details_can_be_off_have_sites_and_are_bounded(family):
    stats.set_detail_limit(2)
    for level, name in [("off", "a"), ("on", "b"), ("sites", "c"), ("on", "d"), ("on", "\udc80")]:
        stats.set_details(level)
        family.fail("not found", "T", name, site=("m.py", 7))
    counted = stats.get_specialization_stats()[family.name]
    assert counted["sites"] == {("T", "c", "not found", "m.py", 7): 1}
    assert counted["detailed"] == {
        ("T", "b", "not found"): 1,
        ("T", "c", "not found"): 1,
        ("other", "other", "other"): 2,
    }


def test_wrong_use_is_an_error_that_names_the_choices(family):
    with pytest.raises(ValueError, match="not found"):
        family.fail("typo")
    with pytest.raises(ValueError, match="sites"):
        stats.set_details("all")


def test_forked_workers_dump_their_own_counts_and_the_command_sums_them(tmp_path):
    program = """
        import multiprocessing, os
        from jitkit.stats import Family
        os.chdir("..")
        call = Family("call")
        call.hit(100)
        for _ in range(2):
            worker = multiprocessing.get_context("fork").Process(target=call.miss)
            worker.start()
            worker.join()
    """
    environment = os.environ | {"JITKIT_STATS_DIR": "."}
    subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)], env=environment, cwd=tmp_path, check=True
    )
    command = [sys.executable, "-m", "jitkit", "stats", "show", tmp_path, "--json"]
    call = json.loads(subprocess.check_output(command))["families"]["call"]
    assert (len(list(tmp_path.iterdir())), call["hit"], call["miss"]) == (3, 100, 2)
