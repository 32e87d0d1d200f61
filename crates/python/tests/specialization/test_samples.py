"""What `python -m jitkit.stats` finds. Programs run for a set CPU time, so for enough samples."""

import dis
import json
import sys
import sysconfig

import pytest

PRELUDE = """
import time

class Plain:
    def __init__(self): self.x = 1

class Slotted:
    __slots__ = ["x"]
    def __init__(self): self.x = 1

def spin(function, *arguments, seconds=0.8):
    end = time.process_time() + seconds
    while time.process_time() < end:
        function(*arguments)

def work(objects):
    total = 0
    for _ in range(2000):
        for item in objects:
            total = total + item.x  # attribute
            total = total % 1000  # remainder
"""
POLYMORPHIC = PRELUDE + "spin(work, [Plain(), Slotted()])"
MONOMORPHIC = PRELUDE + "spin(work, [Plain(), Plain()])"


@pytest.fixture
def sample(python, tmp_path):
    def run(source, *options, dump="dump"):
        child = python("-m", "jitkit.stats", "-o", dump, *options, "app.py", app=source)
        assert (child.returncode, child.stderr) == (0, "")
        return child.stdout, json.loads((tmp_path / dump).read_text())

    return run


def findings(dump):
    """Those with over 3 samples and 1% of all, by the comment that ends their line."""
    rows = [row for family in dump["families"].values() for row in family["detailed"]]
    rows = sorted(rows, key=lambda row: row["count"])
    rows = [row for row in rows if row["count"] > max(dump["samples"] / 100, 3)]
    rows = [row for row in rows if "process_time" not in row["name"]]
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        # There, the guard of a loop over a list fails too.
        rows = [row for row in rows if row["type"] != "FOR_ITER"]
    return {row["name"].partition("# ")[2]: f"{row['type']} {row['reason']}" for row in rows}


def test_the_worst_families_are_those_that_a_pystats_build_counts(sample):
    """For this loop, 3.13 with --enable-pystats loses executions in these two families alone."""
    output, dump = sample(POLYMORPHIC)
    families = output.partition("Samples by family")[2].strip().splitlines()[1:]
    names = [line.split()[0] for line in families]
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        names.remove("for_iter")
    assert set(names[:2]) == {"binary_op", "load_attr"}
    found = findings(dump)
    assert set(found) == {"attribute", "remainder"}
    assert found["attribute"].startswith("LOAD_ATTR (x) keeps falling back from LOAD_ATTR_")
    reason = ": this Python has no specialized form of %" * (sys.version_info < (3, 15))
    assert found["remainder"] == f"BINARY_OP (%) not specialized{reason}"
    assert "app.py:20  total = total + item.x" in output


def test_a_site_that_seldom_misses_is_not_listed(sample):
    source = PRELUDE + "spin(lambda: [work(it) for it in sites])"
    sites = "sites = [[Plain()] * 50, [Slotted()]]\n"
    _, dump = sample(source.replace("spin(lambda", sites + "spin(lambda"))
    assert set(findings(dump)) == {"remainder"}


def test_diff_sees_a_site_turn_polymorphic(sample, python):
    assert set(findings(sample(MONOMORPHIC, dump="before")[1])) == {"remainder"}
    sample(POLYMORPHIC, dump="after")
    gate = ["--threshold=30", "--family=load_attr"]
    child = python("-m", "jitkit", "stats", "diff", "before", "after", *gate)
    assert (child.returncode, "The figures are samples" in child.stdout) == (1, True)


def test_threads_and_code_that_is_gone_are_sampled(sample):
    source = """
import gc, threading
names = {}
exec(compile(open(__file__).read().partition("#" + "END")[0], __file__, "exec"), names)
thread = threading.Thread(target=spin, args=(names.pop("work"), [Plain(), Slotted()]))
thread.start(); thread.join()
del thread, names; gc.collect()
"""
    assert set(findings(sample(PRELUDE + "#END" + source)[1])) == {"attribute", "remainder"}


def test_time_in_a_call_that_ran_once_is_no_finding(sample):
    _, dump = sample("sum(range(20_000_000))  # once")
    assert (dump["samples"] > 5, findings(dump)) == (True, {})


def test_a_while_loop_is_cold_only_in_python_3_11(sample):
    source = "def f():\n    n = 0\n    while n < 8_000_000:\n        n = n + 1  # step\nf()"
    state = findings(sample(source)[1]).get("step", "")
    assert ("while loop does not warm" in state) == (sys.version_info < (3, 12))


def test_a_warm_while_loop_is_not_blamed_for_a_comparison_before_a_long_jump(sample):
    source = f"""
def compare(n, left, right):
    while n:
        n -= 1
        if left != right:  # far
            {"n = -n; " * 200}
spin(compare, 5, [0] * 9999, [0] * 9999, seconds=0.3)
"""
    state = findings(sample(PRELUDE + source)[1])["far"]
    assert ("while loop" in state, "long jump" in state) == (False, sys.version_info < (3, 12))


def test_a_tuple_or_a_list_is_never_said_to_be_neither():
    """Python 3.11 runs the generic form for a while each time that it has fallen back."""
    from jitkit._specialization import instructions

    code = compile("first, second = pair", "app.py", "exec")
    offset = next(it.offset for it in dis.get_instructions(code) if it.opname == "UNPACK_SEQUENCE")
    ((*_, finding),) = instructions.rows([(code, offset, [0, 0, 1, 0], b"")])
    assert ("not exactly" in finding[-1]) == ((3, 12) <= sys.version_info < (3, 15))


@pytest.mark.parametrize(
    ("hits", "misses", "is_listed"), [(0, 1, False), (0, 2, True), (31, 10, False), (30, 10, True)]
)
def test_falling_back_takes_two_misses_and_a_quarter_of_the_samples(hits, misses, is_listed):
    from jitkit._specialization import instructions

    code = compile("item.x", "app.py", "exec")
    offset = next(it.offset for it in dis.get_instructions(code) if it.opname == "LOAD_ATTR")
    rows = instructions.rows([(code, offset, [hits, misses, 0, 0], b"")])
    assert any(finding for *_, finding in rows) == is_listed


def test_sampling_changes_no_instruction(python):
    source = (
        POLYMORPHIC.replace("Slotted()]", "Plain()], seconds=0.2")
        + """
import dis
print([it.opname for it in dis.get_instructions(work, adaptive=True) if "CONST" not in it.opname])
"""
    )
    plain = python("app.py", app=source).stdout
    assert "LOAD_ATTR_INSTANCE_VALUE" in plain
    assert python("-m", "jitkit.stats", "app.py").stdout.startswith(plain)


def test_source_stays_text_on_the_page_and_in_the_terminal(sample, tmp_path):
    source = MONOMORPHIC.replace("# remainder", "# <script>\x1b[2J")
    output, _ = sample(source, "--html", "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "total % 1000  # &lt;script&gt;" in page
    assert not any(it in page + output.replace("<script>", "") for it in ("<script", "\x1b"))
