"""What was measured: as lines, as a report and as a file."""

from __future__ import annotations

import contextlib
import json
import os
import secrets
import sys
from pathlib import Path
from typing import NamedTuple, TextIO

from jitkit import _native

MAX_PRECISION = 12


class Line(NamedTuple):
    """What one line did, its callees included. Sizes are in bytes."""

    file: str
    line: int
    hits: int
    allocated: int
    freed: int
    net: int
    peak: int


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
        return [Line(*line) for line in self._native.lines()]

    def show(self, stream: TextIO | None = None, precision: int = 1) -> None:
        """Print annotated source, by default to standard output."""
        stream = sys.stdout if stream is None else stream
        encoding = getattr(stream, "encoding", None) or "utf-8"
        has_blocks = bool("█".encode(encoding, "ignore"))
        report = self._native.report(checked_precision(precision), ascii=not has_blocks)
        stream.write(report.encode(encoding, "backslashreplace").decode(encoding))

    def dump(self, path: str | os.PathLike[str]) -> None:
        """Write a profile file, whole or not at all."""
        target = Path(path)
        data = self._native.to_json().encode()
        if target.exists() and not target.is_file():
            target.write_bytes(data)  # A device or a pipe must not be replaced.
            return
        target = target.resolve()
        temporary = target.with_name(f".{secrets.token_hex(8)}.tmp")
        try:
            temporary.write_bytes(data)
            temporary.replace(target)
        except OSError as error:
            with contextlib.suppress(OSError):
                temporary.unlink()
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def checked_precision(precision: int) -> int:
    if not isinstance(precision, int) or not 0 <= precision <= MAX_PRECISION:
        raise ValueError(f"precision is {precision!r}, but it takes 0 to {MAX_PRECISION} digits")
    return precision
