"""Repeating a lookup of some code, as the compiler or Python would make it now."""

import builtins
import importlib.util
import sys
from collections.abc import Callable, Mapping
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

from jitkit.fingerprint.code import Lookup
from jitkit.fingerprint.origin import label, module_name


class Absent:
    """What a lookup gives that finds nothing. Defining the name later must be a miss."""


ABSENT = Absent()

#: Where a global or a cell lives: the id of the globals with the name, or the id of the cell.
Slot = tuple[int, str]
#: Gives an attribute that a module lacks, or else the module itself.
OnMissing = Callable[[ModuleType, str], object]


class Found(NamedTuple):
    """The result of a lookup."""

    label: str
    slot: Slot
    #: What the slot holds.
    root: Any
    #: The attributes that were followed, each of a module.
    path: tuple[str, ...]
    value: Any


def look_up(
    lookup: Lookup,
    namespace: dict[str, Any],
    function: FunctionType | None,
    frozen: Mapping[Slot, object],
    on_missing: OnMissing,
) -> Found:
    """Repeat `lookup`, importing nothing. `frozen` has the values to take instead of the present.

    A module stands for the attributes that are taken from it. Anything else ends the lookup.
    """
    scope, name, attributes = lookup
    slot = (id(namespace), name)
    if scope == "global":
        value = namespace[name] if name in namespace else vars(builtins).get(name, ABSENT)
        place = f"{module_name(namespace)}.{name}"
    elif scope == "import":
        place = importlib.util.resolve_name(name, namespace.get("__package__") or "__main__")
        slot, value = (0, place), sys.modules.get(place, ABSENT)
    elif function is None:
        return Found(name, (0, name), ABSENT, (), ABSENT)
    else:
        cell = (function.__closure__ or ())[function.__code__.co_freevars.index(name)]
        slot, value, place = (id(cell), ""), cell_content(cell), f"{label(function)}'s {name}"
    if frozen:
        value = frozen.get(slot, value)

    root, followed = value, 0
    for attribute in attributes:
        if not issubclass(type(value), ModuleType):
            break
        module, members = value, vars(value)
        value = members[attribute] if attribute in members else on_missing(module, attribute)
        if value is module and attribute not in members:
            break
        place, followed = f"{module_name(members)}.{attribute}", followed + 1
    return Found(place, slot, root, attributes[:followed], value)


def cell_content(cell: CellType) -> object:
    """What a closure cell holds."""
    try:
        return cell.cell_contents
    except ValueError:
        return ABSENT
