"""The profile of one UDF during one task."""

import threading
from collections.abc import Callable, Iterator
from types import CodeType, GeneratorType
from typing import TYPE_CHECKING, Any, NamedTuple

from pyspark_jitkit._columns import CodeMap, code_map
from pyspark_jitkit._functions import functions_of
from pyspark_jitkit._log import tolerating, warn
from pyspark_jitkit._sources import is_imported, name_among_executors, name_on_driver

if TYPE_CHECKING:
    from jitkit.memprof import Profiler


class Source(NamedTuple):
    """A function's text, as the driver read it."""

    lines: list[str]
    start: int


class Udf:
    """Calls a function under a profiler, which stays on from the first call to `stop`."""

    def __init__(self, function: Callable[..., Any], source: Source | None = None) -> None:
        # Not at the top: a task that is not profiled loads no native code.
        from jitkit.memprof import Profiler

        self.profiler = Profiler()
        # By id, since code from two files can be equal.
        self._codes: dict[int, CodeType] = {}
        self._function = function
        self._names: dict[str, str | None] = {}
        self._shown: dict[str, set[int]] = {}
        # Spark may call an Arrow-optimized UDF from a pool of threads.
        self._lock = threading.Lock()
        self._begun = self._is_imported = self._shares_code = False
        self._kept_on: Profiler | None = None

        for inner in functions_of(function):
            self._add(inner.__code__, inner.__globals__, source if inner is function else None)
        if not self._codes:
            warn(f"a UDF of type {type(function).__name__} has no Python code to profile")
        # Every task finds these, whatever its rows.
        self._own_files = set(self._names)

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        """Call the function. This runs for every row."""
        if not self._begun:
            self._begin()
        if self._shares_code:
            result = self._call_alone(args, kwargs)
        else:
            result = self._function(*args, **kwargs)
        if type(result) is GeneratorType:
            self._follow(result)
        return result

    def keep_apart_from(self, other: "Udf") -> None:
        """Measure only during our own calls, which is slower, if `other` might run our code."""
        if self._is_imported or not self._codes.keys().isdisjoint(other._codes):
            self._shares_code = True
            self.stop()

    def stop(self) -> None:
        with self._lock:
            kept, self._kept_on, self._begun = self._kept_on, None, False
            if kept is not None:
                _stop(kept)

    def ran(self) -> bool:
        return any(line.hits for line in self.profiler.lines())

    def shared_name(self, file: str) -> str:
        """What every executor calls `file`."""
        return self._names.get(file) or name_among_executors(file)

    def own_code_map(self) -> CodeMap:
        """The files that every task of this UDF names."""
        return self._code_map(self._own_files)

    def other_code_maps(self) -> list[CodeMap]:
        """A map for each further file that this task came upon, and another may not."""
        maps = [self._code_map({file}) for file in self._names.keys() - self._own_files]
        return [found for found in maps if found]

    def _code_map(self, files: set[str]) -> CodeMap:
        names = {file: name for file, name in self._names.items() if name and file in files}
        return code_map(self.profiler.lines(), names, self._shown)

    def _add(self, code: CodeType, namespace: dict[str, Any], source: Source | None = None) -> None:
        if source:
            self.profiler.add_code(code, sub_lines=source.lines, start_line=source.start)
        else:
            self.profiler.add_code(code)
        self._codes[id(code)] = code
        self._is_imported |= is_imported(namespace)
        file = code.co_filename
        self._shown.setdefault(file, set()).update(_lines_of(code))
        if file not in self._names:
            self._names[file] = name_on_driver(file, namespace, read_there=source is not None)
            if self._names[file] is None:
                warn(
                    f"the driver may lack the source of {file}, so it gets no figures for"
                    f" {code.co_qualname}; set JITKIT_MEMPROF_DIR to have them in profile files"
                )

    def _begin(self) -> None:
        with self._lock:
            if not self._begun:
                # An empty profiler keeps the hooks in place, which makes each call's start cheap.
                kept = type(self.profiler)() if self._shares_code else self.profiler
                self._kept_on = kept if _start(kept) else None
                self._begun = True

    def _call_alone(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        on = _start(self.profiler)
        try:
            return self._function(*args, **kwargs)
        finally:
            if on:
                _stop(self.profiler)

    def _follow(self, generator: "GeneratorType[Any, Any, Any]") -> None:
        """A UDF that returns another function's generator does its work there."""
        frame = generator.gi_frame
        if frame is not None and id(generator.gi_code) not in self._codes:
            with tolerating("cannot profile the generator that a UDF returned"):
                self._add(generator.gi_code, frame.f_globals)


def _lines_of(code: CodeType) -> Iterator[int]:
    yield code.co_firstlineno
    yield from (line for _, _, line in code.co_lines() if line)


def _start(profiler: "Profiler") -> bool:
    try:
        profiler.start()
    except Exception as error:
        warn(f"cannot start the profiler: {type(error).__name__}: {error}")
        return False
    return True


def _stop(profiler: "Profiler") -> None:
    try:
        profiler.stop()
    except Exception as error:
        warn(f"cannot stop the profiler: {type(error).__name__}: {error}")
