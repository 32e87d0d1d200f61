"""`Profiler`: which code is measured, and when."""

from __future__ import annotations

import functools
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from types import CodeType, MethodType
from typing import Any, Literal, Self, TextIO, TypeGuard

from jitkit import _native
from jitkit.memprof import _code, _switch
from jitkit.memprof._profile import Line, Profile, checked_precision
from jitkit.memprof._scope import Scope
from jitkit.memprof._tables import MAX_LINE, Tables
from jitkit.memprof._wrapping import ATTRIBUTES, wrap

Backend = Literal["allocations", "rss", "psutil"]
BACKENDS = ("allocations", "rss", "psutil")


class Profiler:
    """Counts what each line of the given functions allocates, on every thread.

    It measures inside a `with` block, or during the calls of a function that it decorates. Counts
    add up over all of them. With no functions, it measures the lines of its `with` block.

    `backend` is `"allocations"`, which counts what is asked of every allocator; or `"rss"` (also
    spelled `"psutil"`), which reads the resident size. `include_children` adds that of child
    processes. `precision` is the digits that `show` prints after the point.
    """

    def __new__(cls, *functions: object, **options: Any) -> Self:
        # A bare `@Profiler` must leave a property in a property's place.
        if len(functions) == 1 and isinstance(functions[0], ATTRIBUTES) and _code.being_decorated():
            return cls(**options)(functions[0])  # type: ignore[no-any-return]
        return super().__new__(cls)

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
            raise ValueError("include_children needs backend='rss'; workers count without it")
        if include_children and sys.platform != "linux":
            raise ValueError("include_children works on Linux only")
        self._precision = checked_precision(precision)
        resident = backend != "allocations"
        recorder = _native.MemoryRecorder(resident, bool(include_children))
        self._session = _switch.Session(recorder, counts_allocations=not resident)
        self._tables = Tables(self._session)
        decorated = _code.being_decorated() if len(functions) == 1 else []
        for function in functions:
            self._add(function, None, None, decorated)
        # A bare `@Profiler` leaves this object in the function's place.
        self._stand_in: Callable[..., Any] | None = None
        if len(functions) == 1 and _is_function(only := functions[0]):
            self._stand_in = wrap(only, self)
            self._is_decorator = bool(decorated)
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

    def _add(
        self,
        target: object,
        lines: Sequence[object] | None,
        start: int | None,
        decorated: Sequence[CodeType] = (),
    ) -> None:
        if start is not None and not (isinstance(start, int) and 0 <= start <= MAX_LINE):
            raise ValueError(f"start_line is {start!r}, which is no line number")
        if isinstance(lines, str):
            lines = lines.splitlines()
        codes = _code.codes_meant(target, decorated)
        if not codes:
            self._tables.takes_blocks = False
            warnings.warn(
                f"{target!r} has no Python code to call, so it is not profiled", stacklevel=3
            )
        for code in codes:
            self._tables.add_function(code, lines, start)

    def _cover(self, scope: Scope) -> None:
        """Measure what is in `scope` as it turns up. This comes before `start`."""
        if scope.project or scope.functions:
            self._session.discover = functools.partial(self._tables.discover, scope)
        if self._session.workers:
            self._session.workers.cover(scope)

    def start(self) -> None:
        """Start measuring. Calls nest: it goes on until `stop` has been called as often."""
        self._session.start()

    def stop(self) -> None:
        """Undo one `start`."""
        self._session.stop()

    def __enter__(self) -> Self:
        caller = _code.caller() if self._tables.takes_blocks else None
        if caller:
            self._tables.prepare_block(caller)
        self._session.start()
        if caller:
            self._tables.open_block(caller)
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            if self._tables.takes_blocks:
                self._tables.close_block(_code.caller())
        finally:
            self._session.stop()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Decorate a function. The result has this profiler as its attribute `profiler`.

        After a bare `@Profiler`, this is the call of the function that was decorated.
        """
        is_one = len(args) == 1 and not kwargs
        is_one_function = is_one and (_is_function(args[0]) or isinstance(args[0], ATTRIBUTES))
        if self._stand_in is not None and (self._is_decorator or not is_one_function):
            return self._stand_in(*args, **kwargs)
        if not is_one_function:
            raise TypeError("a Profiler is called with the one function to decorate")
        decorated = _code.being_decorated()
        wrapper = wrap(args[0], self, decorated, profiler=self)
        self._add(args[0], None, None, decorated)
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

    def _repr_html_(self) -> str:
        return self._profile()._native.html(self._precision)

    def _profile(self) -> Profile:
        profile = Profile()
        profile._native = self._session.recorder.profile()
        return profile


def _is_function(target: object) -> TypeGuard[Callable[..., Any]]:
    return isinstance(target, classmethod) or (callable(target) and not isinstance(target, type))
