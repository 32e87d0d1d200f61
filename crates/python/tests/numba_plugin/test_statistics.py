"""One command over the dumps says what recompiled, and why."""

import json
import subprocess
import sys

SOURCE = """
K = {}
@njit
def g(x): return x + K
@njit(cache=True)
def f(x): return g(x)
@njit(cache=True)
def broken(x): return x.missing
def run():
    try: broken(1)
    except numba.TypingError: return f(1)
"""


def test_each_function_is_a_family(project):
    dumps = project.root / "dumps"
    for k in (1, 1, 2):
        project.write("m", SOURCE.format(k))
        # The pool kills its worker when it is done.
        pool = "__import__('multiprocessing').get_context('fork').Pool(1)"
        assert project.call(f"{pool}.apply(m.run)", JITKIT_STATS_DIR=dumps).value == 1 + k

    command = [sys.executable, "-m", "jitkit", "stats", "show", dumps]
    families = json.loads(subprocess.check_output([*command, "--json"]))["families"]
    assert sorted(families) == ["m.broken", "m.f", "m.g"]
    assert [families["m.f"][it] for it in ("hit", "miss", "deopt")] == [1, 2, 1]
    assert families["m.g"]["unquickened"] == 2
    assert families["m.broken"]["failure_kinds"] == {"TypingError": 3}
    assert "m.K changed" in subprocess.check_output(command, text=True)
