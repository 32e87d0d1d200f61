"""Reports give `.pyx` lines when those can be known, and never wrong ones."""

from .expected import leak
from .extension import HERE, cythonize


def assert_is_in_c_lines(report, c_file):
    [fault] = report["faults"]
    [line] = fault["acquired"]
    assert report["file"] == "faults.c"
    assert "__Pyx_INCREF(" in c_file.read_text().splitlines()[line - 1]


def test_without_the_c_file_the_lines_are_those_of_c(faults, tmp_path):
    [report] = faults.installed_in(tmp_path).findings("leak([])")
    assert_is_in_c_lines(report, faults.folder / "faults.c")


def test_a_c_file_from_an_edited_source_is_not_believed(faults, tmp_path):
    source = (HERE / "faults.pyx").read_text()
    edited = source.replace("def clean(", "def added():\n    return [1]\n\n\ndef clean(")
    (tmp_path / "faults.pyx").write_text(edited)
    cythonize(tmp_path / "faults.pyx")
    [report] = faults.installed_in(tmp_path).findings("leak([])")
    assert_is_in_c_lines(report, faults.folder / "faults.c")


def test_line_directives_need_no_c_file(build, tmp_path):
    built = build("faults", cython=("--line-directives",))
    for extension in built, built.installed_in(tmp_path):
        [report] = extension.findings("leak([])")
        assert (report["file"], report["faults"]) == ("faults.pyx", [leak("list", "leak")])
