"""Naming objects and lines by their place in a trace, which is the same in every process."""

import functools
import os
from collections import defaultdict
from typing import Any

import numba

from jitkit.fingerprint.code import nested
from jitkit.numba.constants import Place
from jitkit.numba.trace import Trace

_NUMBA = os.path.dirname(numba.__file__) + os.sep

#: The way to a callee's trace; a place among its objects or arguments; and `object`, `argument`, or
#: `globals` for those of the function that is there.
Handle = tuple[tuple[int, ...], int, str]
#: The offsets of some instructions, by their function and the number of its nested code.
_Anchors = dict[tuple[Handle, int], set[int]]


class Handles:
    """The handles of one trace and its callees."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    @functools.cached_property
    def by_id(self) -> dict[int, Handle]:
        # A copy of an argument's type may not equal it, as when a default is NaN.
        arguments = enumerate(self._trace.request.arguments)
        handles: dict[int, Handle] = {id(type_): ((), i, "argument") for i, type_ in arguments}
        for path, trace in self._trace.with_callees():
            for index, obj in enumerate(trace.objects):
                handles.setdefault(id(obj), (path, index, "object"))
            for function in trace.bodies:
                way, index, _ = handles[id(function)]
                handles.setdefault(id(function.__globals__), (way, index, "globals"))
        return handles

    def resolve(self, handle: Handle) -> Any:
        path, index, kind = handle
        if kind == "argument":
            return self._trace.request.arguments[index]
        obj = functools.reduce(lambda trace, i: trace.callees()[i], path, self._trace).objects[
            index
        ]
        return obj.__globals__ if kind == "globals" else obj

    def anchor(self, place: Place) -> tuple[Any, ...]:
        """A place by the instructions that stand there, since those move with it."""
        function, filename, line = place
        if filename.startswith(_NUMBA) and (filename, line) not in self._lines:
            return function, filename.removeprefix(_NUMBA), line, None
        return function, filename, line, self._lines.get((filename, line), {})

    def place(self, function: str, filename: str, line: int, anchors: _Anchors | None) -> Place:
        """Where the place that `anchor` has described is now."""
        if not anchors:
            return Place(function, _NUMBA + filename if anchors is None else filename, line)
        found = set()
        for (handle, number), offsets in anchors.items():
            code = list(nested(self.resolve(handle).__code__))[number]
            for start, end, now in code.co_lines():
                if not offsets.isdisjoint(range(start, end, 2)):
                    found.add((code.co_filename, now or 0))
        if len(found) != 1:
            raise ValueError("a line that can raise has been split")
        return Place(function, *found.pop())

    @functools.cached_property
    def _lines(self) -> dict[tuple[str, int | None], _Anchors]:
        """The instructions on each line of the code that was compiled or run."""
        lines = defaultdict[tuple[str, int | None], _Anchors](dict)
        bodies = {body for _, trace in self._trace.with_callees() for body in trace.bodies}
        for function in bodies:
            for number, code in enumerate(nested(function.__code__)):
                home = self.by_id[id(function)], number
                for start, _, line in code.co_lines():
                    lines[code.co_filename, line].setdefault(home, set()).add(start)
        return dict(lines)
