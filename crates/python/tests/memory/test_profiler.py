"""What a `Profiler` takes, how it decorates, and what it gives back."""

import asyncio
import functools
import inspect
import io
import pickle
from unittest import mock

import pytest

from jitkit.memprof import Profile, Profiler, profile

from .measure import M, about, by_line, net


def make(size=M):
    """Makes bytes."""
    return bytes(size)


class Maker:
    def __init__(self, size=0):
        self.made = bytes(size)

    def __call__(self):
        return bytes(M)

    def method(self):
        return bytes(M)

    @classmethod
    def of_class(cls):
        return bytes(M)


def wrapped(function):
    return functools.wraps(function)(lambda: function())


@pytest.mark.parametrize(
    "target",
    [
        Maker(),
        Maker().method,
        Maker.of_class,
        functools.partial(Maker, M),
        functools.partial(functools.partial(make), M),
        wrapped(wrapped(make)),
        functools.lru_cache(0)(make),
    ],
)
def test_any_callable_leads_to_its_code(target):
    with Profiler(target) as profiler:
        target()
    assert [line.net for line in profiler.lines()] == [about(M)]


@pytest.mark.parametrize("target", [len, 5, functools.partial(print), mock.sentinel.nothing])
def test_an_object_with_no_code_gets_a_warning(target):
    with pytest.warns(UserWarning, match="has no Python code") as caught:
        assert Profiler(target).lines() == []
    assert caught[0].filename == __file__


def test_adding_twice_changes_nothing_and_works_while_running():
    with Profiler() as profiler:
        profiler.add_function(make)
        profiler.add_code(make.__code__, sub_lines=["other"] * 9, start_line=1)
        make()
    assert [(line.file, line.hits) for line in profiler.lines()] == [(__file__, 1)]


@pytest.mark.parametrize("sub_lines", [None, ["def f(x):", " if x:", "  x = 0", " return x"]])
def test_a_stated_range_needs_no_file_and_shows_unvisited_lines(sub_lines):
    scope = {}
    exec(compile("\n\ndef f(x):\n if x:\n  x = 0\n return x", "/no/such/file.py", "exec"), scope)
    profiler, text = Profiler(), io.StringIO()
    profiler.add_function(scope["f"], sub_lines=sub_lines, start_line=3)
    with profiler:
        scope["f"](0)
    assert [(it.line, it.hits) for it in profiler.lines()] == [(3, 0), (4, 1), (5, 0), (6, 1)]
    profiler.show(text)
    assert ("x = 0" in text.getvalue()) == bool(sub_lines)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"include_children": True}, "needs backend='rss'"),
        ({"backend": "posix"}, "one of allocations, rss, psutil"),
        ({"precision": -1}, "0 to 12 digits"),
    ],
)
@pytest.mark.parametrize("maker", [Profiler, profile])
def test_wrong_options_are_refused_at_once(maker, options, cause):
    with pytest.raises(ValueError, match=cause):
        maker(**options)


DECORATORS = [lambda: Profiler, Profiler, lambda: Profiler(precision=3)]


@pytest.mark.parametrize("decorator", [*DECORATORS, lambda: profile, lambda: profile(precision=2)])
def test_a_decorated_function_is_the_same_to_look_at(decorator, monkeypatch):
    monkeypatch.setattr(make, "tag", "kept", raising=False)
    decorated = decorator()(make)
    for name in ["__name__", "__qualname__", "__module__", "__doc__", "tag"]:
        assert getattr(decorated, name) == getattr(make, name)
    assert inspect.signature(decorated) == inspect.signature(make)
    assert decorated(size=3) == bytes(3)


@pytest.mark.parametrize("decorator", DECORATORS)
def test_methods_are_decorated_and_calls_add_up(decorator):
    class Owner:
        @decorator()
        def method(self):
            return self, bytes(M)

        @decorator()
        @classmethod
        def of_class(cls):
            return cls

        @decorator()
        @staticmethod
        def static():
            return 1

    owner = Owner()
    assert [owner.method()[0], owner.method()[0]] == [owner, owner]
    assert [owner.of_class(), owner.static()] == [Owner, 1]
    assert [(it.hits, it.net) for it in Owner.method.profiler.lines()] == [(2, about(2 * M))]


@Profiler
def at_top_level():
    pass


def test_a_decorated_function_pickles_by_name():
    assert pickle.loads(pickle.dumps(at_top_level)) is at_top_level


@pytest.mark.parametrize("decorator", DECORATORS)
def test_generators_and_coroutines_stay_what_they_are(decorator):
    @decorator()
    def generator():
        page = bytes(M)
        sent = yield
        del page
        return sent

    @decorator()
    async def stream():
        try:
            yield bytes((yield))
        except ValueError:
            yield "caught"

    @decorator()
    async def coroutine():
        items = stream()
        await anext(items)
        found = len(await items.asend(M)), await items.athrow(ValueError())
        await items.aclose()
        return found

    assert inspect.isgeneratorfunction(generator)
    assert inspect.isasyncgenfunction(stream)
    assert inspect.iscoroutinefunction(coroutine)
    running = generator()
    next(running)
    with pytest.raises(StopIteration, match="sent"):
        running.send("sent")
    assert [it.net for it in generator.profiler.lines()] == about([M, 0, -M, 0])
    assert asyncio.run(coroutine()) == (M, "caught")
    assert max(it.peak for it in stream.profiler.lines()) == about(M)


def test_profile_prints_each_call_once_and_alone():
    text = io.StringIO()

    @profile(stream=text, precision=2)
    def function(depth):
        _level = bytes(M)
        return depth and function(depth - 1)

    function(2)
    function(0)
    rows = [row.split()[1:4] for row in text.getvalue().splitlines() if "    _level" in row]
    assert rows == [["3", "3.00", "MiB"], ["1", "1.00", "MiB"]]


def test_a_report_fits_a_stream_that_has_only_ascii():
    def function():
        return "é" * M

    stream = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    with Profiler(function) as profiler:
        function()
    profiler.show(stream)
    assert rb'##########          return "\xe9" * M' in stream.buffer.getvalue()


def test_files_merge_by_sums_and_by_the_highest_peak(tmp_path):
    paths = [tmp_path / "a.json", tmp_path / "b.json"]
    for size, path in zip([M, 2 * M], paths, strict=True):
        with Profiler(make) as profiler:
            make(size)
        profiler.dump(path)
    paths[1].write_text(paths[1].read_text(), encoding="utf-16", newline="\r\n")
    [line] = by_line(Profile.load(*paths)).values()
    assert (line.hits, line.net, line.peak) == (2, about(3 * M), about(2 * M))
    assert sorted(tmp_path.iterdir()) == paths

    paths[0].write_text("{")
    with pytest.raises(ValueError, match=r"a\.json: not a whole jitkit profile: it is cut off"):
        Profile.load(*paths)


def test_an_exception_passes_through_and_its_line_is_kept():
    @Profiler()
    def function():
        raise ValueError(bytes(M))

    with pytest.raises(ValueError, match="x00"):
        function()
    assert net(function.profiler) == about(M)
    with pytest.raises(RuntimeError, match="not running"):
        function.profiler.stop()
