"""Giving code a table: a function's, a whole file's, or that of a `with` block."""

import linecache
from collections import Counter
from collections.abc import Sequence
from types import CodeType, FrameType
from weakref import WeakValueDictionary

from jitkit._text import readable
from jitkit.memprof import _code
from jitkit.memprof._scope import PICKLED, Scope
from jitkit.memprof._switch import Session

MAX_LINE = 2**32 - 1


class Tables:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._namesakes: dict[tuple[str, str, int], list[CodeType]] = {}
        #: The code that has a table for good, by id.
        self._assigned = WeakValueDictionary[int, CodeType]()
        self._files: dict[str, int] = {}
        #: By the id of the code and the line: the table, and the code that the block holds.
        self._blocks: dict[tuple[int, int], tuple[int, list[CodeType]]] = {}
        self._open_blocks = Counter[int]()
        self.takes_blocks = True

    def add_function(
        self,
        code: CodeType,
        lines: Sequence[object] | None = None,
        start: int | None = None,
        original: CodeType | None = None,
    ) -> None:
        self._give_up_blocks()
        if id(code) in self._assigned:
            return
        shown = original or code
        first = code.co_firstlineno if start is None else start
        if lines is None:
            last = None if start is None else _code.last_line(code)
            source = _code.source(shown, first)
        else:
            last = min(first + len(lines) - 1, MAX_LINE) if lines else None
            source = [line if isinstance(line, str) else "" for line in lines]
        self._assign(code, self._table(self._name(shown, first), shown, first, source, last))
        if self._session.workers:
            self._session.workers.add_function(_place(shown))

    def discover(self, scope: Scope, code: CodeType) -> bool:
        """Measure `code` if it is in the scope. Returns whether more from its file could be."""
        original = scope.original_of(code)
        file = original.co_filename
        if scope.covers(file):
            if file not in self._files:
                linecache.checkcache(file)
                source, abridged = linecache.getlines(file), file != scope.main
                self._files[file] = self._table("<module>", original, 1, source, abridged=abridged)
            if id(code) not in self._assigned:
                self._assign(code, self._files[file])
            return True
        if list(_place(original)) in scope.functions:
            self.add_function(code, original=original)
        return file == PICKLED or any(place[0] == file for place in scope.functions)

    def prepare_block(self, frame: FrameType) -> None:
        """Make a table for the `with` statement that `frame` is at, before anything is counted."""
        code, line = frame.f_code, frame.f_lineno
        if (id(code), line) not in self._blocks:
            first, last = _code.block_at(code, line)
            source = _code.source(code, first)[: last - first + 1]
            nested = [
                inner for inner in _code.nested_in(code) if first <= inner.co_firstlineno <= last
            ]
            table = self._table(code.co_qualname, code, first, source)
            self._blocks[id(code), line] = table, [code, *nested]

    def open_block(self, frame: FrameType) -> None:
        code, line = frame.f_code, frame.f_lineno
        self._open_blocks[id(code)] += 1
        if self._open_blocks[id(code)] == 1:
            table, codes = self._blocks[id(code), line]
            self._session.recorder.assign(codes, table)
            self._session.watch(codes)
            self._session.recorder.begin(code, line)

    def close_block(self, frame: FrameType) -> None:
        if self._open_blocks[id(frame.f_code)]:
            self._open_blocks[id(frame.f_code)] -= 1
            if not self._open_blocks[id(frame.f_code)]:
                self._session.recorder.unassign(frame.f_code)

    def _give_up_blocks(self) -> None:
        """A profiler that is given functions measures those alone, whenever it gets them."""
        self.takes_blocks = False
        while self._blocks:
            self._session.recorder.discard(self._blocks.popitem()[1][0])

    def _table(
        self,
        name: str,
        code: CodeType,
        first: int,
        source: list[str],
        last: int | None = None,
        abridged: bool = False,
    ) -> int:
        place = (readable(name), readable(code.co_filename), first)
        text = [readable(line) for line in source] if any(source) else []
        return self._session.recorder.add_table(place, last, text, abridged)

    def _assign(self, code: CodeType, table: int) -> None:
        codes = [code, *_code.nested_in(code)]
        self._session.recorder.assign(codes, table)
        self._session.watch(codes)
        self._assigned.update({id(it): it for it in codes})

    def _name(self, code: CodeType, line: int) -> str:
        """Two lambdas on one line, or two functions from `exec`, must not be taken for one."""
        namesakes = self._namesakes.setdefault((code.co_qualname, code.co_filename, line), [])
        if code not in namesakes:
            namesakes.append(code)
        number = namesakes.index(code) + 1
        return code.co_qualname if number == 1 else f"{code.co_qualname} ({number})"


def _place(code: CodeType) -> tuple[str, int, str]:
    return code.co_filename, code.co_firstlineno, code.co_qualname
