"""Our figures in Spark's three columns. The driver sums each, so a peak has no place there."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jitkit.memprof import Line

#: Spark's "Increment", "Mem usage" and "Occurrences": net and allocated in MiB, and hits.
Figures = tuple[float, float, int]
#: The lines of each file. One that never ran has no figures.
CodeMap = dict[str, list[tuple[int, Figures | None]]]

# A power of two, so the driver's sums of floats are exact.
_MIB = 1 << 20


def code_map(
    lines: Iterable["Line"], names: Mapping[str, str], shown: Mapping[str, set[int]]
) -> CodeMap:
    """Lay out `lines` for the driver. `names` gives its name for each file that it should get.

    Every such file is in the result, with at least its `shown` lines, whether or not they ran.
    """
    tables: dict[str, dict[int, Figures | None]] = {}
    for file, name in names.items():
        tables.setdefault(name, {}).update(dict.fromkeys(shown[file]))
    for line in lines:
        if line.hits and line.file in names:
            table = tables[names[line.file]]
            net, allocated, hits = table.get(line.line) or (0.0, 0.0, 0)
            table[line.line] = (
                net + line.net / _MIB,
                allocated + line.allocated / _MIB,
                hits + line.hits,
            )
    return {name: sorted(table.items()) for name, table in tables.items()}
