"""How often each specialization hits, and why it fails. `docs/stats.md` has the counters.

As a program, it samples a script on a stock CPython: see `docs/specialization.md`.
"""

# This comes before the imports, which a file in the current folder could shadow.
if __name__ == "__main__":
    from jitkit._specialization import main

    main()

import contextlib
import os
from collections.abc import Iterable, Iterator
from typing import Literal

from jitkit import _native
from jitkit._counters import Counting, FamilyStats
from jitkit._text import readable

__all__ = [
    "Family",
    "FamilyStats",
    "delta",
    "dump",
    "get_specialization_stats",
    "set_detail_limit",
    "set_details",
]


class Family(Counting):
    """An instruction family, with a method for each counter. Families of one name are summed.

    If `reasons` are given, failing for any other raises `ValueError`.
    """

    def __init__(self, name: str, reasons: Iterable[str] | None = None) -> None:
        if isinstance(reasons, str):
            raise TypeError("reasons must be a list of strings, not one string")
        self.name = name
        self._reasons = None if reasons is None else frozenset(reasons)
        self._family = _native.Family(readable(name))
        # It shows, with zeros, before it has counted anything.
        self._family.add(0, 0)

    def fail(
        self,
        reason: str,
        type: str | None = None,
        name: str = "",
        *,
        site: tuple[str, int] | None = None,
    ) -> None:
        """Count a failure to specialize; with a `type`, also a row of the `detailed` table."""
        if self._reasons is not None and reason not in self._reasons:
            raise ValueError(f"{reason!r} is no reason of {self.name}: {sorted(self._reasons)}")
        self._family.fail(readable(reason))
        if type is not None:
            self.note(reason, type, name, site=site)

    def note(
        self, reason: str, type: str, name: str = "", *, site: tuple[str, int] | None = None
    ) -> None:
        """Count a row of the `detailed` table, and nothing else. A `site` is a file and a line."""
        site = site and (readable(site[0]), site[1])
        self._family.note(readable(type), readable(name), readable(reason), site)


def get_specialization_stats() -> dict[str, FamilyStats]:
    """What all threads have counted so far, by family."""
    return _native.Snapshot().to_dict()


@contextlib.contextmanager
def delta() -> Iterator[dict[str, FamilyStats]]:
    """Give a dict that, once the block ends, holds what all threads counted during it.

    Every known family is in it, with zeros if it counted nothing.
    """
    counted: dict[str, FamilyStats] = {}
    before = _native.Snapshot()
    try:
        yield counted
    finally:
        counted.update(_native.Snapshot().since(before).to_dict())


def set_details(level: Literal["off", "on", "sites"]) -> None:
    """Set how much detail is kept. With `sites`, a family also has its rows under `sites`."""
    _native.set_details(level)


def set_detail_limit(rows: int) -> None:
    """Set how many rows a `detailed` table may have. The rest is counted as `other`."""
    _native.set_detail_limit(rows)


def dump() -> str | None:
    """Write this process's dump now, if `JITKIT_STATS_DIR` is set, and return its path.

    It happens by itself at exit, but not when the process is killed or calls `os._exit`.
    """
    return _native.dump()


def _dump_when_a_worker_ends() -> None:
    """The workers that `multiprocessing` forks leave through `os._exit`."""
    from multiprocessing import util

    def arrange(_: object = None) -> None:
        util.Finalize(None, _dump_quietly, exitpriority=-100)

    arrange()
    util.register_after_fork(_native, arrange)


def _dump_quietly() -> None:
    # The dump at exit gives the warning.
    with contextlib.suppress(OSError):
        _native.dump()


if os.environ.get("JITKIT_STATS_DIR"):
    # Fix the folder now, for this process and its children: a test may change directory.
    os.environ["JITKIT_STATS_DIR"] = os.path.abspath(os.environ["JITKIT_STATS_DIR"].strip())
    _dump_when_a_worker_ends()
