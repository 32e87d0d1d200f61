"""Functions load wherever their source lives, and get this process's own objects."""

import shutil
import zipfile

import pytest

from .project import PRELUDE

SOURCE = "@njit(cache=True)\ndef f(x): return x + 1\n"


def test_a_moved_tree_and_a_zip_file_hit(project):
    project.write("m", SOURCE)
    project.call("m.f(1)")
    shutil.move(project.source, project.root / "moved")
    project.source.mkdir()
    with zipfile.ZipFile(project.root / "app.zip", "w") as archive:
        archive.write(project.root / "moved/m.py", "m.py")
    for path in ("moved", "app.zip"):
        run = project.call("m.f(1)", PYTHONPATH=project.root / path)
        assert (run.value, run.compiled) == (2, [])


def test_a_frozen_application_has_no_source(project):
    code = f"""
        import marshal, sys, types as modules
        sys.frozen = True
        m = sys.modules["m"] = modules.ModuleType("m")
        exec(marshal.loads(marshal.dumps(compile({PRELUDE + SOURCE!r}, "m.py", "exec"))), vars(m))
        report(lambda: m.f(1))
    """
    assert [project.run(code).compiled for _ in range(2)] == [["f"], []]


def test_a_notebook_cell_that_is_run_again_or_edited(project):
    code = f"""
        for number, cell in enumerate([{SOURCE!r}] * 2 + [{SOURCE.replace("1", "2")!r}]):
            exec(compile(cell, f"<ipython-input-{{number}}>", "exec"))
            report(lambda: f(1))
    """
    reports = project.run(code).reports
    assert [(it.value, it.compiled) for it in reports] == [(2, ["f"]), (2, []), (3, ["f"])]


def test_classes_of_the_main_module_are_this_processs_own(project):
    code = """
        import collections
        Point = collections.namedtuple("Point", "x y")
        class Refused(Exception): pass
        @njit("i8(i8)", cache=True)
        def check(x):
            if x < 0: raise Refused("negative")
            return x
        @njit(cache=True)
        def f(p): return Point(check(p.y), p.x)
        def run():
            try: f(Point(1, -2))
            except Refused: return type(f(Point(1, 2))) is Point
        report(run)
    """
    runs = [project.run(code) for _ in range(2)]
    assert [(it.value, it.compiled) for it in runs] == [(True, ["f"]), (True, [])]


@pytest.mark.parametrize(
    "factory",
    [
        "def make():\n class Own(Exception): pass\n"
        " @njit(cache=True)\n def f(): raise Own()\n"
        " try: f()\n except Own: return 1",
        "def make():\n seen = []\n"
        " numba.jit(cache=True, forceobj=True)(lambda: seen.append(1))()\n return len(seen)",
        "def make():\n g = njit(lambda: 1)\n return int(njit(cache=True)(lambda: g)() is g)",
    ],
    ids=["exception class", "list in object mode", "jitted function"],
)
def test_closures_with_equal_content_keep_their_own_objects(project, factory):
    project.write("m", factory)
    for _ in range(2):
        assert project.call("[m.make(), m.make()]").value == [1, 1]


def test_equal_classes_from_one_factory_are_not_confused(project):
    source = """
        import collections
        def make():
            P = collections.namedtuple("P", "a b")
            return P, njit(cache=True)(lambda: P(1, 2))
        (P, f), (Q, g) = make(), make()
    """
    project.write("m", source)
    for _ in range(2):
        assert project.call("[type(m.f()) is m.P, type(m.g()) is m.Q]").value == [True, True]


def test_a_loaded_generator_can_be_called_from_new_code(project):
    project.write("m", "@njit(cache=True)\ndef g(n):\n for i in range(n): yield i")
    project.call("list(m.g(3))")
    run = project.call("njit(lambda n: sum(list(m.g(n))))(4)")
    assert (run.value, "g" in run.compiled) == (6, False)


def test_a_removed_type_does_not_break_other_signatures(project):
    project.write("m", "@njit(cache=True)\ndef f(t): return t[0]")
    project.write("geo", "import collections\nP = collections.namedtuple('P', 'x y')")
    project.call("m.f(__import__('geo').P(1, 2))")
    (project.source / "geo.py").unlink()
    assert project.call("m.f((5, 6))").value == 5
