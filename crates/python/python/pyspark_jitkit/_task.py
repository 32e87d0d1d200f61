"""The UDFs that one task profiles, and where their figures go when it ends."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from pyspark_jitkit import _files
from pyspark_jitkit._log import tolerating
from pyspark_jitkit._udf import Udf


class Entry(NamedTuple):
    udf: Udf
    route: Literal["session", "older"]
    #: Starts the name of its profile file.
    label: str
    #: Passes its figures to the driver.
    send: Callable[[Udf], None]


class Task:
    """Empty between tasks, so that a reused worker counts nothing twice."""

    def __init__(self) -> None:
        self._entries: list[Entry] = []
        #: The older route gives no hook before the first row, so it finds its UDFs again here.
        self.calls: dict[object, Callable[..., Any]] = {}

    def add(self, new: Entry) -> None:
        # Across routes the two are one UDF, and both should count its calls.
        for other in (entry.udf for entry in self._entries if entry.route == new.route):
            new.udf.keep_apart_from(other)
            other.keep_apart_from(new.udf)
        self._entries.append(new)

    def finish(self) -> None:
        entries = self._take()
        for entry in entries:
            with tolerating("cannot send a profile to the driver"):
                if entry.udf.ran():
                    entry.send(entry.udf)
        _write(entries)

    def abandon(self) -> None:
        """Put aside what `finish` did not take. Spark drops the figures of a task that failed."""
        _write(self._take(), "failed")

    def _take(self) -> list[Entry]:
        entries, self._entries = self._entries, []
        self.calls.clear()
        for entry in entries:
            entry.udf.stop()
        return entries


def _write(entries: list[Entry], subfolder: str = "") -> None:
    # With both routes on, files from both would double each figure in the merged profile.
    for entry in [entry for entry in entries if entry.route == "session"] or entries:
        _files.write(entry.udf, entry.label, subfolder)
