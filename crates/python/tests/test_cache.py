"""`jitkit.cache.Cache`: hits, keys, bad input, trouble, waiting and settings."""

import collections
import contextlib
import enum
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path
from unittest.mock import Mock

import pytest

from jitkit.cache import Cache

PRELUDE = """\
import faulthandler, signal, sys, threading
from jitkit.cache import Cache
faulthandler.dump_traceback_later(120, exit=True)  # Ends a deadlock, and needs no GIL to do it.
"""


@contextlib.contextmanager
def child(code, **variables):
    """Another process that uses the same cache."""
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env=os.environ | variables, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def output(process):
    stdout, stderr = process.communicate()
    assert process.returncode == 0, stderr
    return stdout.strip()


def await_waiter(process):
    """Return once the process logs that one more of its threads waits for a compile."""
    assert any("waiting for another" in line for line in process.stderr), "nobody waited"


def compiles(inputs, unit="unit", directory=None):
    """Whether a new `Cache` has to call the compiler."""
    compiler = Mock(return_value=b"code")
    assert Cache(directory).get_or_compile(unit, inputs, compiler) == b"code"
    return compiler.called


@pytest.fixture
def folder():
    return Path(os.environ["JITKIT_CACHE_DIR"])


def records(root):
    return list(root.glob("jitkit-cache/*-*/*"))


class TestHits:
    def test_a_second_process_hits_whatever_its_hash_seed(self):
        code = """
            inputs = {"flags": set("abcdefgh")}
            print(Cache().get_or_compile("unit", inputs, lambda: %r).decode())
        """
        for seed, result in [("1", b"first"), ("2", b"second")]:
            with child(code % result, PYTHONHASHSEED=seed) as process:
                assert output(process) == "first"

    @pytest.mark.parametrize("code", [b"", bytes(range(256)) * 8192], ids=["empty", "large"])
    @pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
    def test_any_buffer_comes_back_as_the_same_bytes(self, kind, code):
        compiler = Mock(return_value=kind(code))
        results = [Cache().get_or_compile("unit", {}, compiler) for _ in range(2)]
        assert [(type(it), it) for it in results] == [(bytes, code)] * 2
        compiler.assert_called_once_with()

    def test_a_compile_may_use_the_cache_even_for_its_own_key(self):
        cache = Cache()

        def outer():
            return cache.get_or_compile("unit", {}, lambda: b"code")

        assert cache.get_or_compile("unit", {}, outer) == b"code"
        assert not compiles({})

    def test_the_log_names_the_input_that_changed(self, monkeypatch, capfd):
        monkeypatch.setenv("JITKIT_LOG", "info")
        compiles({"version": "1.0"})
        compiles({"version": "1.1"})
        assert 'recompiled, version changed from "1.0" to "1.1"' in capfd.readouterr().err


class TestKeys:
    @pytest.mark.parametrize(
        "values",
        [
            pytest.param([1, 1.0, True, "1", "0x1", b"1", bytearray(b"1")], id="ones"),
            pytest.param([None, "None", False, 0, "", b"", [], (), {}, set()], id="nothings"),
            pytest.param([0.0, -0.0, float("inf"), float("nan"), 0.3, 0.1 + 0.2], id="floats"),
            pytest.param([-1, -2, 2**64, 2**65, 10**5000, 10**5000 + 1], id="integers"),
            pytest.param([[1], (1,), {1}, frozenset({1}), {1: None}], id="containers"),
            pytest.param([[1, 2], [2, 1], [[1], 2], [[1, 2]], [1, [2]]], id="shapes"),
            pytest.param([{1: 2}, {2: 1}, {(1, 2)}, [(1, 2)]], id="pairs"),
            pytest.param([{"x": 1, "y": 2}, {"y": 2, "x": 1}], id="orders"),
            pytest.param([["ab", "c"], ["a", "bc"], ["abc"]], id="boundaries"),
            pytest.param(["\udc80", "\udc81", "\\udc80", "?"], id="surrogates"),
            pytest.param(["x" * 5000 + "a", "x" * 5000 + "b"], id="long texts"),
        ],
    )
    def test_values_that_look_alike_are_kept_apart(self, values):
        assert [compiles({"x": it}) for it in values] == [True] * len(values)
        assert [compiles({"x": it}) for it in values] == [False] * len(values)

    @pytest.mark.parametrize(
        "names",
        [
            pytest.param(["f", "F", "f ", "", "a/b", "a.b", "..", "\0", "é"], id="punctuation"),
            pytest.param(["a" + "x" * 5000, "b" + "x" * 5000], id="long"),
            pytest.param(["\udc80", "\udc81", "\\udc80"], id="surrogates"),
        ],
    )
    def test_any_text_names_a_unit_or_an_input_of_its_own(self, names):
        for expected in [True, False]:
            assert [compiles({}, unit=it) for it in names] == [expected] * len(names)
            assert [compiles({it: 1}) for it in names] == [expected] * len(names)

    def test_the_order_of_the_inputs_does_not_matter(self):
        assert compiles({"a": 1, "b": 2})
        assert not compiles({"b": 2, "a": 1})
        assert compiles({"a": 2, "b": 1})

    def test_a_value_that_is_changed_in_place_misses(self):
        cache, flags = Cache(), ["-O1"]
        assert cache.get_or_compile("unit", {"flags": flags}, lambda: b"old") == b"old"
        flags.append("-g")
        assert cache.get_or_compile("unit", {"flags": flags}, lambda: b"new") == b"new"


class TestBadInput:
    @pytest.mark.parametrize(
        "value",
        [object(), len, 1j, Path("a"), enum.IntEnum("Level", "LOW").LOW, collections.OrderedDict()],
        ids=lambda value: type(value).__name__,
    )
    def test_an_unknown_type_or_a_subclass_is_refused_by_name_at_any_depth(self, value):
        for holder in [value, [{"key": (value,)}]]:
            with pytest.raises(TypeError, match=f"'flags' holds .* {type(value).__name__};"):
                Cache().get_or_compile("unit", {"flags": holder}, pytest.fail)

    def test_a_value_that_contains_itself_is_refused(self):
        loop = []
        loop.append(loop)
        with pytest.raises(ValueError, match="'loop' contains itself"):
            Cache().get_or_compile("unit", {"loop": loop}, pytest.fail)

    def test_names_must_be_text(self):
        with pytest.raises(TypeError, match="unit must be a str or a Unit, not bytes"):
            Cache().get_or_compile(b"unit", {}, pytest.fail)
        with pytest.raises(TypeError, match="name of each input must be a str, not 1"):
            Cache().get_or_compile("unit", {1: 1}, pytest.fail)

    @pytest.mark.parametrize("result", ["text", None, 3, [1, 2]], ids=repr)
    def test_a_result_that_is_not_bytes_is_refused_and_not_saved(self, result):
        with pytest.raises(TypeError, match=f"must return bytes, not {type(result).__name__}"):
            Cache().get_or_compile("unit", {}, lambda: result)
        assert compiles({})


class TestTrouble:
    @pytest.mark.parametrize("kind", [SyntaxError, OSError, KeyboardInterrupt, SystemExit])
    def test_an_error_of_the_compiler_passes_through_and_is_not_saved(self, kind):
        error = kind("from the compiler")
        with pytest.raises(kind) as raised:
            Cache().get_or_compile("unit", {}, Mock(side_effect=error))
        assert raised.value is error
        assert compiles({})

    @pytest.mark.parametrize(
        "damage",
        [
            pytest.param(lambda data: bytes([data[0] ^ 1]) + data[1:], id="flipped"),
            pytest.param(lambda data: data[:-1], id="truncated"),
            pytest.param(lambda data: b"", id="emptied"),
            pytest.param(lambda data: b"foreign" * 100, id="foreign"),
        ],
    )
    def test_a_damaged_entry_gives_one_warning_and_is_replaced(self, damage, folder, capfd):
        compiles({})
        (record,) = records(folder)
        record.write_bytes(damage(record.read_bytes()))
        assert [compiles({}), compiles({})] == [True, False]
        assert capfd.readouterr().err.count("jitkit: warning:") == 1

    def test_a_folder_that_vanishes_is_made_again(self, folder):
        cache = Cache()
        cache.get_or_compile("unit", {}, lambda: b"old")
        shutil.rmtree(folder)
        assert cache.get_or_compile("unit", {}, lambda: b"code") == b"code"
        assert not compiles({})

    def test_a_file_in_place_of_the_folder_gives_a_warning(self, tmp_path, monkeypatch, capfd):
        for fallback in ["HOME", "XDG_CACHE_HOME"]:
            monkeypatch.setenv(fallback, str(tmp_path))
        file = tmp_path / "file"
        file.touch()
        assert compiles({}, directory=file)
        assert str(file) in capfd.readouterr().err


class TestWaiting:
    WAITER = """
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        def compile():
            print("compiled")
            return b"the waiter's"
        try:
            print(Cache().get_or_compile("unit", {}, compile).decode())
        except KeyboardInterrupt:
            print("interrupted")
    """

    @pytest.fixture
    def start_waiter(self):
        """Starts a process, and returns it once it waits for the compile that calls this."""
        with contextlib.ExitStack() as stack:

            def start():
                process = stack.enter_context(child(self.WAITER, JITKIT_LOG="debug"))
                await_waiter(process)
                return process

            yield start

    def test_threads_compile_once_and_wait_without_the_gil(self):
        # A waiter that kept the GIL would stop both the other waiters and the compile.
        code = """
            cache, calls, results = Cache(), [], []
            def compile():
                calls.append(sys.stdin.read())
                return b"code"
            def work():
                results.append(cache.get_or_compile("unit", {}, compile))
            threads = [threading.Thread(target=work) for _ in range(4)]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
            print(len(calls), "compiled,", results.count(b"code"), "served")
        """
        with child(code, JITKIT_LOG="debug") as process:
            for _ in range(3):
                await_waiter(process)
            assert output(process) == "1 compiled, 4 served"

    def test_a_process_waits_and_then_loads(self, start_waiter):
        waiters = []

        def compile():
            waiters.append(start_waiter())
            return b"the holder's"

        Cache().get_or_compile("unit", {}, compile)
        assert output(*waiters) == "the holder's"

    def test_a_waiter_takes_over_from_a_compile_that_fails(self, start_waiter):
        waiters = []

        def compile():
            waiters.append(start_waiter())
            raise SyntaxError

        with pytest.raises(SyntaxError):
            Cache().get_or_compile("unit", {}, compile)
        assert output(*waiters) == "compiled\nthe waiter's"

    def test_waiters_compile_side_by_side_once_the_overload_is_refused(self):
        code = """
            with Cache().lookup("unit", {}) as found:
                print(found.miss, flush=True)
                sys.stdin.read()
        """
        with contextlib.ExitStack() as stack:
            with Cache().lookup("unit", {}) as found:
                waiters = [stack.enter_context(child(code, JITKIT_LOG="debug")) for _ in range(2)]
                for waiter in waiters:
                    await_waiter(waiter)
                found.refuse("it holds an address")
            assert [it.stdout.readline() for it in waiters] == [
                "it could not be cached before\n"
            ] * 2

    @pytest.mark.parametrize("place", ["compile", "resolve", "wait"])
    def test_a_program_exits_cleanly_while_a_daemon_thread_is_in_the_cache(self, place):
        code = f"""
            import json, time
            cache, is_in = Cache(), threading.Event()
            def linger(*_):
                is_in.set()
                while True:
                    time.sleep(0.001)
            def wait():
                is_in.set()
                cache.lookup("held", {{}})
            with cache.lookup("dependent", {{}}, resolve=str) as found:
                found.save(b"", {{"name": 1}})
            held = cache.lookup("held", {{}})
            places = dict(
                compile=lambda: cache.get_or_compile("unit", {{}}, linger),
                resolve=lambda: cache.lookup("dependent", {{}}, resolve=linger),
                wait=wait,
            )
            threading.Thread(target=places[{place!r}], daemon=True).start()
            is_in.wait()
            class SlowShutdown:
                def __del__(self, sleep=time.sleep):
                    sleep(0.1)
            json.slow = SlowShutdown()
        """
        with child(code) as process:
            assert output(process) == ""

    @pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
    def test_ctrl_c_ends_a_wait_without_compiling(self, start_waiter):
        def compile():
            waiter = start_waiter()
            waiter.send_signal(signal.SIGINT)
            return output(waiter).encode()

        assert Cache().get_or_compile("unit", {}, compile) == b"interrupted"


class TestSettings:
    @pytest.mark.parametrize("kind", [str, Path])
    def test_a_directory_takes_the_place_of_the_variable(self, kind, folder, tmp_path):
        compiles({}, directory=kind(tmp_path))
        assert (len(records(tmp_path)), len(records(folder))) == (1, 0)

    def test_a_directory_must_be_a_path(self):
        with pytest.raises(TypeError, match="PathLike"):
            Cache(3)

    def test_off_compiles_every_time_and_writes_nothing(self, folder, monkeypatch):
        monkeypatch.setenv("JITKIT_CACHE", "off")
        monkeypatch.setenv("JITKIT_CACHE_MAX_SIZE", "lots")
        assert [compiles({}), compiles({})] == [True, True]
        assert list(folder.iterdir()) == []

    def test_a_read_only_folder_serves_hits_and_gets_no_entries(self, tmp_path, monkeypatch):
        compiles({"x": 1}, directory=tmp_path)
        monkeypatch.setenv("JITKIT_CACHE_READ_ONLY", str(tmp_path))
        assert [compiles({"x": 1}), compiles({"x": 2})] == [False, True]
        assert len(records(tmp_path)) == 1

    @pytest.mark.parametrize(
        ("variable", "value"),
        [
            ("JITKIT_CACHE", "maybe"),
            ("JITKIT_CACHE_MAX_SIZE", "lots"),
            ("JITKIT_CACHE_SHARING", "world"),
            ("JITKIT_LOG", "inof"),
        ],
    )
    def test_a_bad_setting_is_an_error_that_names_it(self, variable, value, monkeypatch):
        monkeypatch.setenv(variable, value)
        with pytest.raises(ValueError, match=f'{variable} is "{value}", but it takes'):
            Cache()
