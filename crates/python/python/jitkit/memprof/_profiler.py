"""`Profiler`: which code is measured, and when."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from types import CodeType, MethodType
from typing import Any, Literal, Self, TextIO, TypeGuard

from jitkit import _native
from jitkit._text import readable
from jitkit.memprof import _code, _switch
from jitkit.memprof._profile import Line, Profile, checked_precision
from jitkit.memprof._wrapping import wrap

Backend = Literal["allocations", "rss", "psutil"]
BACKENDS = ("allocations", "rss", "psutil")
_MAX_LINE = 2**32 - 1


class Profiler:
    """Counts what each line of the given functions allocates, on every thread.

    It measures inside a `with` block, or during the calls of a function that it decorates. Counts
    add up over all of them.

    `backend` is `"allocations"`, which counts Python's allocators, NumPy and Arrow; or `"rss"`
    (also spelled `"psutil"`), which reads the resident size. `include_children` adds that of child
    processes. `precision` is the digits that `show` prints after the point.
    """

    def __init__(
        self,
        *functions: object,
        backend: Backend = "allocations",
        include_children: bool = False,
        precision: int = 1,
    ) -> None:
        if backend not in BACKENDS:
            raise ValueError(f"backend is {backend!r}, but it takes one of {', '.join(BACKENDS)}")
        if include_children and backend == "allocations":
            raise ValueError("include_children needs backend='rss': only our own allocations count")
        if include_children and sys.platform != "linux":
            raise ValueError("include_children works on Linux only")
        self._precision = checked_precision(precision)
        resident = backend != "allocations"
        recorder = _native.MemoryRecorder(resident, bool(include_children))
        self._session = _switch.Session(recorder, counts_allocations=not resident)
        self._namesakes: dict[tuple[str, str, int], list[CodeType]] = {}
        for function in functions:
            self._add(function, None, None)
        # A bare `@Profiler` leaves this object in the function's place.
        self._stand_in: Callable[..., Any] | None = None
        if len(functions) == 1 and _is_function(only := functions[0]):
            self._stand_in = wrap(only, self)
            self._is_decorator = _code.is_being_defined(only, sys._getframe().f_back)
            self.__doc__, self.__module__ = only.__doc__, getattr(only, "__module__", __name__)

    def add_function(
        self,
        function: object,
        *,
        sub_lines: Sequence[object] | None = None,
        start_line: int | None = None,
    ) -> None:
        """Measure a function, a method, a `partial`, a callable object or a wrapped function.

        `sub_lines` is its source, one item a line, and `start_line` the number of the first. With
        either, the table has that whole range, visited or not, and needs no source file.
        """
        self._add(function, sub_lines, start_line)

    def add_code(
        self,
        code: CodeType,
        *,
        sub_lines: Sequence[object] | None = None,
        start_line: int | None = None,
    ) -> None:
        """As `add_function`, for a code object."""
        if not isinstance(code, CodeType):
            raise TypeError(f"expected a code object, not {type(code).__name__}")
        self._add(code, sub_lines, start_line)

    def _add(self, target: object, lines: Sequence[object] | None, start: int | None) -> None:
        if start is not None and not (isinstance(start, int) and 0 <= start <= _MAX_LINE):
            raise ValueError(f"start_line is {start!r}, which is no line number")
        if isinstance(lines, str):
            lines = lines.splitlines()
        codes = _code.codes_of(target)
        if not codes:
            warnings.warn(
                f"{target!r} has no Python code to call, so it is not profiled", stacklevel=3
            )
        for code in codes:
            first = code.co_firstlineno if start is None else start
            if lines is None:
                last = None if start is None else _code.last_line(code)
                source = _code.source(code, first)
            else:
                last = min(first + len(lines) - 1, _MAX_LINE) if lines else None
                source = [line if isinstance(line, str) else "" for line in lines]
            place = (readable(self._name(code, first)), readable(code.co_filename), first)
            text = [readable(line) for line in source] if any(source) else []
            nested = _code.nested_in(code)
            self._session.recorder.register(code, nested, place, last, text)
            self._session.watch([code, *nested])

    def _name(self, code: CodeType, line: int) -> str:
        """Two lambdas on one line, or two functions from `exec`, must not be taken for one."""
        namesakes = self._namesakes.setdefault((code.co_qualname, code.co_filename, line), [])
        if code not in namesakes:
            namesakes.append(code)
        number = namesakes.index(code) + 1
        return code.co_qualname if number == 1 else f"{code.co_qualname} ({number})"

    def start(self) -> None:
        """Start measuring. Calls nest: it goes on until `stop` has been called as often."""
        self._session.start()

    def stop(self) -> None:
        """Undo one `start`."""
        self._session.stop()

    def __enter__(self) -> Self:
        self._session.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._session.stop()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Decorate a function. The result has this profiler as its attribute `profiler`.

        After a bare `@Profiler`, this is the call of the function that was decorated.
        """
        is_one_function = len(args) == 1 and not kwargs and _is_function(args[0])
        if self._stand_in is not None and (self._is_decorator or not is_one_function):
            return self._stand_in(*args, **kwargs)
        if not is_one_function:
            raise TypeError("a Profiler is called with the one function to decorate")
        wrapper = wrap(args[0], self)
        self._add(args[0], None, None)
        getattr(wrapper, "__func__", wrapper).profiler = self
        return wrapper

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if isinstance(self._stand_in, staticmethod | classmethod):
            return self._stand_in.__get__(instance, owner)
        return self if self._stand_in is None or instance is None else MethodType(self, instance)

    def __getattr__(self, name: str) -> Any:
        if (stand_in := vars(self).get("_stand_in")) is None:
            raise AttributeError(f"'Profiler' object has no attribute {name!r}")
        return self if name == "profiler" else getattr(stand_in, name)

    def __reduce__(self) -> str:
        if self._stand_in is None:
            raise TypeError("a Profiler cannot be pickled; `dump` saves what it has measured")
        return self._stand_in.__qualname__

    def lines(self) -> list[Line]:
        """The lines so far, function by function."""
        return self._profile().lines()

    def show(self, stream: TextIO | None = None) -> None:
        """Print annotated source, by default to standard output."""
        self._profile().show(stream, self._precision)

    def dump(self, path: str | os.PathLike[str]) -> None:
        """Write a profile file, for `jitkit memprof show` or `Profile.load`."""
        self._profile().dump(path)

    def _profile(self) -> Profile:
        profile = Profile()
        profile._native = self._session.recorder.profile()
        return profile


def _is_function(target: object) -> TypeGuard[Callable[..., Any]]:
    return isinstance(target, classmethod) or (callable(target) and not isinstance(target, type))
