"""A block, decorators in any order, greenlets, and a notebook."""

import contextlib
import functools
import io
import sys
import threading

import pytest

from jitkit.memprof import Profiler, profile

from .measure import M, about, check, net


def shown(profiler):
    profiler.show(text := io.StringIO())
    return text.getvalue()


def test_with_no_functions_a_profiler_measures_its_block():
    _before = bytes(8 * M)
    profiler = Profiler()
    for _ in range(2):
        with profiler:
            _first = bytes(M)
    _between = bytes(8 * M)
    with profiler:
        _second = [bytes(M) for _ in range(4)]
    assert [round(it.allocated / M) for it in profiler.lines()] == [0, 2, 0, 4]
    assert "_first" in shown(profiler)
    assert "_between" not in shown(profiler)


def test_the_peak_is_the_blocks_own_whatever_was_there_before():
    older = bytes(16 * M)
    with Profiler() as profiler:
        del older
        len(bytes(M // 8))
    assert profiler.lines()[2].at_peak == about(M // 8)


def test_a_block_may_be_one_line_or_the_rest_of_an_exit_stack():
    with Profiler() as one_line: _kept = bytes(M)  # noqa: E701  # fmt: skip
    with contextlib.ExitStack() as stack:
        stacked = stack.enter_context(Profiler())
        _kept = bytes(2 * M), _kept
    assert (net(one_line), net(stacked)) == (about(M), about(2 * M))


def hiding(function):
    return lambda *args: function(*args)


@pytest.mark.parametrize("kind", ["bare", "called", "profile"])
def test_decorators_come_in_any_order(kind, capsys):
    measured = {"bare": Profiler, "called": Profiler(), "profile": profile}[kind]

    class Owner:
        @measured
        @property
        def above(self):
            return bytes(M)  # getter

        @measured
        @above.setter
        def above(self, size):
            self.made = bytes(size)  # setter

        @property
        @measured
        def below(self):
            return bytes(M)  # below

        @measured
        @functools.cached_property
        def cached(self):
            return bytes(M)  # cached

        @measured
        @hiding
        def hidden(self):
            return bytes(M)  # hidden

    owner = Owner()
    owner.above = M
    assert owner.above == owner.below == owner.hidden() == owner.made
    assert owner.cached is owner.cached
    if kind != "profile":
        for function in [Owner.above.fget, Owner.above.fset, Owner.below.fget, Owner.cached.func]:
            function.profiler.show()
        Owner.hidden.profiler.show()
    rows = [row for row in capsys.readouterr().out.splitlines() if " 1.0 MiB " in row]
    marks = {row.rpartition("# ")[2] for row in rows}
    assert marks >= {"getter", "setter", "below", "cached", "hidden"}


@pytest.mark.parametrize("in_a_thread", [False, True])
def test_a_greenlet_is_charged_only_for_its_own(in_a_thread):
    greenlet, kept = pytest.importorskip("greenlet"), []

    def polite(other):
        other.switch(greenlet.getcurrent())  # want: allocated=0 retained=0
        kept.append(bytes(M))  # want: net=M

    def greedy(caller):
        kept.append(bytes(8 * M))
        caller.switch()

    def run():
        polite(greenlet.greenlet(greedy))

    thread = threading.Thread(target=run)
    check(polite, (lambda: (thread.start(), thread.join())) if in_a_thread else run)
    assert greenlet.gettrace() is None


@pytest.fixture
def shell(tmp_path, monkeypatch):
    interactive = pytest.importorskip("IPython.core.interactiveshell")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    # A shell takes over these two.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setattr("sys.excepthook", sys.excepthook)
    shell = interactive.InteractiveShell.instance()
    shell.run_cell("%load_ext jitkit.memprof")
    shell.run_cell("def load(size):\n    return bytes(size)", store_history=True)
    yield shell
    shell.clear_instance()


def test_the_line_magic_measures_the_notebooks_functions(shell):
    shell.run_cell("found = %memprof kept = load(4 << 20)").raise_error()
    assert len(shell.user_ns["kept"]) == 4 * M
    assert sorted(it.retained for it in shell.user_ns["found"].lines()) == about([0, 4 * M])


def test_the_cell_magic_gives_a_table_whose_source_stays_text(shell):
    result = shell.run_cell("%%memprof\nkept = bytes(1 << 20)  # <script>\ndel kept").result
    forms, _ = shell.display_formatter.format(result)
    assert "-1.0 MiB" in forms["text/plain"]
    assert "<td>-1.0 MiB</td>" in forms["text/html"]
    assert "# &lt;script>" in forms["text/html"]
