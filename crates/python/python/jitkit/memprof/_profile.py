"""What was measured: as lines, as a report and as a file."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from jitkit import _native
from jitkit._text import encodable

MAX_PRECISION = 12


class _Totals(NamedTuple):
    file: str
    line: int
    hits: int
    allocated: int
    freed: int
    net: int
    peak: int


class Line(_Totals):
    """What one line did, in bytes. The items of the tuple include its callees."""

    #: What it allocated that was still alive at the end.
    retained = 0
    #: What it allocated that was alive at the process's peak.
    at_peak = 0
    #: Growth of the resident size that was not counted, where libraries cannot be hooked.
    uncounted = 0

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, retained={self.retained}, at_peak={self.at_peak})"


class Profile:
    """The result of a run, or of several that were merged."""

    def __init__(self) -> None:
        self._native = _native.MemoryProfile()

    @classmethod
    def load(cls, *paths: str | os.PathLike[str]) -> Profile:
        """Read profile files and merge them: sums, and peaks by maximum."""
        profile = cls()
        for path in paths:
            data = Path(path).read_bytes()
            try:
                profile._native.merge_json(data.decode(json.detect_encoding(data)))
            except ValueError as error:
                raise ValueError(f"{os.fspath(path)}: {error}") from None
        return profile

    def lines(self) -> list[Line]:
        """The lines, function by function."""
        lines = []
        for totals, alive in self._native.lines():
            lines.append(line := Line(*totals))
            line.retained, line.at_peak, line.uncounted = alive
        return lines

    def show(self, stream: TextIO | None = None, precision: int = 1) -> None:
        """Print annotated source, by default to standard output."""
        stream = sys.stdout if stream is None else stream
        report = self._native.report(checked_precision(precision), ascii=not has_blocks(stream))
        stream.write(encodable(report, stream))

    def dump(self, path: str | os.PathLike[str]) -> None:
        """Write a profile file, whole or not at all."""
        self._native.dump(path)

    def _repr_html_(self) -> str:
        return self._native.html(1)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self._native.report(1, ascii=False))


def has_blocks(stream: object) -> bool:
    """Whether the stream can carry the character that bars are drawn with."""
    return encodable("█", stream) == "█"


def checked_precision(precision: int) -> int:
    if not isinstance(precision, int) or not 0 <= precision <= MAX_PRECISION:
        raise ValueError(f"precision is {precision!r}, but it takes 0 to {MAX_PRECISION} digits")
    return precision
