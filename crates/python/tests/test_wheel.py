"""The installed wheel: what it holds, what it needs, and what it imports at start-up."""

import os
import re
import subprocess
import sys
from importlib import machinery, metadata
from pathlib import Path

import pytest

import jitkit


def run(code, *options, **variables):
    command = [sys.executable, *options, "-c", code]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def modules_after(code, **variables):
    return set(run(f"{code}\nimport sys; print(*sys.modules)", **variables).stdout.split())


@pytest.fixture
def wheel():
    try:
        return metadata.distribution("jitkit")
    except metadata.PackageNotFoundError:
        pytest.skip("jitkit is imported from its source, not installed")


def test_the_wheel_holds_the_hook_the_types_and_one_native_module(wheel):
    files = {file.as_posix() for file in wheel.files}
    assert files >= {"jitkit.pth", "jitkit/py.typed", "jitkit/_native.pyi"}
    assert len([it for it in files if it.endswith(tuple(machinery.EXTENSION_SUFFIXES))]) == 1


def test_the_wheel_requires_other_packages_only_for_extras(wheel):
    assert [it for it in wheel.requires if not re.search(r";.*\bextra ==", it)] == []


def test_jitkit_works_with_the_standard_library_alone(tmp_path):
    (tmp_path / "jitkit").symlink_to(Path(jitkit.__file__).parent)
    code = """if True:
        import importlib.util, jitkit.cache, jitkit.numba
        assert importlib.util.find_spec("numba") is None
        jitkit.numba.install()
        print(jitkit.cache.Cache().get_or_compile("unit", {}, lambda: b"code"))
    """
    done = run(code, "-S", PYTHONPATH=str(tmp_path))
    assert (done.stdout, done.stderr) == ("b'code'\n", "")


def test_importing_jitkit_imports_no_tool():
    assert {it for it in modules_after("import jitkit") if "jitkit" in it} == {"jitkit"}


@pytest.mark.parametrize("tool", ["cache", "leaks", "memprof", "numba", "stats"])
def test_a_tool_is_imported_on_first_use(tool):
    assert f"jitkit.{tool}" in modules_after(f"import jitkit; jitkit.{tool}")


@pytest.mark.parametrize("variables", [{}, {"JITKIT_NUMBA": ""}], ids=["unset", "empty"])
def test_the_hook_imports_nothing_without_the_variable(wheel, variables):
    # With `-S` no `.pth` file runs, so ours can be run alone.
    code = f"""if True:
        import site, sys
        before = set(sys.modules)
        exec(open({str(wheel.locate_file("jitkit.pth"))!r}).read())
        print(*sys.modules.keys() - before)
    """
    assert run(code, "-S", **variables).stdout.split() == []


@pytest.mark.parametrize("value", ["on", "all", " ON\r"])
def test_the_hook_imports_neither_numba_nor_native_code_at_start_up(value):
    added = modules_after("", JITKIT_NUMBA=value) - modules_after("")
    assert "jitkit.numba" in added
    assert added.isdisjoint({"numba", "llvmlite", "numpy", "jitkit._native"})


@pytest.mark.parametrize(("value", "cached"), [("on", True), ("off", False)])
def test_the_variable_decides_whose_cache_a_later_import_of_numba_gets(value, cached, tmp_path):
    pytest.importorskip("numba")
    (tmp_path / "m.py").write_text("import numba\nnumba.njit(cache=True)(lambda: 1)()\n")
    run("import m", JITKIT_NUMBA=value, PYTHONPATH=str(tmp_path), NUMBA_CACHE_DIR=str(tmp_path))
    ours = any(Path(os.environ["JITKIT_CACHE_DIR"]).glob("jitkit-cache/*-*/*"))
    stock = any(tmp_path.rglob("*.nbi"))
    assert (ours, stock) == (cached, not cached)


def test_a_misspelt_value_gives_a_warning_and_the_program_runs():
    done = run("print('ran')", JITKIT_NUMBA="onn")
    assert done.stdout == "ran\n"
    assert "JITKIT_NUMBA is 'onn', but it takes `on`, `all` or `off`" in done.stderr
