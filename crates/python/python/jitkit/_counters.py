"""A method for each counter. `_counters.pyi` spells them out for type checkers."""

from collections.abc import Callable
from typing import Any

from jitkit import _native

FamilyStats = dict[str, Any]


class Counting:
    _family: _native.Family


def _method(index: int) -> Callable[[Counting, int], None]:
    def add(self: Counting, count: int = 1) -> None:
        self._family.add(index, count)

    return add


for _index, _name in enumerate(_native.counters()):
    # A failure is counted through its reason.
    if _name != "specialization_failure":
        setattr(Counting, _name, _method(_index))
