"""What a leak is, and how it reads."""

import reprlib
from dataclasses import dataclass
from typing import Literal

#: A leaked container brings all that it holds, so a report can be long.
_MAX_SHOWN = 12
_MAX_LINES = 3


@dataclass(frozen=True)
class Leak:
    """Something that moved the same way at every repeat."""

    #: New `objects` stay, an old object gains `references`, or it is `released` too often.
    kind: Literal["objects", "references", "released"]
    #: The name of the objects' type.
    type: str
    #: The change at each repeat.
    changes: tuple[int, ...]
    #: For new objects, the files and lines that made them, the commonest first.
    made_at: tuple[tuple[str, int], ...] = ()
    #: For an old object, a short `repr`.
    value: str | None = None
    #: A global variable that leads to the object, if there is one.
    reached_from: str | None = None

    def __str__(self) -> str:
        least, most = min(map(abs, self.changes)), max(map(abs, self.changes))
        number = f"{least:,}" if least == most else f"{least:,} to {most:,}"
        plural = "" if most == 1 else "s"
        head = {
            "objects": f"{number} new object{plural} left behind by each run",
            "references": f"{number} more reference{plural} after each run, to {self.value}",
            "released": f"{number} reference{plural} too many released by each run, "
            f"of {self.value}",
        }[self.kind]
        lines = [f"{self.type}: {head}"]
        lines += [f"    made at {file}:{line}" for file, line in self.made_at[:_MAX_LINES]]
        if self.reached_from:
            lines.append(f"    reached from {self.reached_from}")
        return "\n".join(map(printable, lines))


class LeakError(AssertionError):
    """The code under check leaks. `leaks` has the findings."""

    def __init__(self, leaks: list[Leak]) -> None:
        super().__init__(leaks)
        self.leaks = leaks

    def __str__(self) -> str:
        lines = list(map(str, self.leaks[:_MAX_SHOWN]))
        if len(self.leaks) > _MAX_SHOWN:
            lines.append(f"and {len(self.leaks) - _MAX_SHOWN} more")
        return "\n".join(lines)


def printable(text: str) -> str:
    """Spell out what could steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def short_repr(value: object) -> str:
    limits = reprlib.Repr()
    limits.maxlevel, limits.maxstring, limits.maxother = 2, 60, 60
    try:
        return limits.repr(value)
    except Exception:
        return object.__repr__(value)
