"""Faults as a report's JSON has them, with the labels of their lines in place of numbers."""

from typing import Any

from .extension import LINE


def leak(type_name: str, *acquired: str, count: int = 1) -> dict[str, Any]:
    lines = [LINE[label] for label in acquired]
    return {"kind": "leak", "type": type_name, "acquired": lines, "count": count}


def over_release(
    at: str, *, acquired: str | None = None, released: str | None = None, count: int = 1
) -> dict[str, Any]:
    return {
        "kind": "over_release",
        "line": LINE[at],
        "acquired": [LINE[acquired]] if acquired else [],
        "released": LINE[released] if released else None,
        "count": count,
    }


def null(at: str, *, count: int = 1) -> dict[str, Any]:
    return {"kind": "null", "line": LINE[at], "count": count}
