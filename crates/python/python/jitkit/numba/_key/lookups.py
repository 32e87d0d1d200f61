"""Repeating the lookups of a function's code, as Numba or Python would make them now."""

import builtins
import importlib
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from types import CellType, FunctionType, ModuleType
from typing import Any

from numba.core import config
from numba.core.dispatcher import Dispatcher
from numba.np.ufunc import parallel

from jitkit.numba import _refresh
from jitkit.numba._key.bytecode import Lookup, summarize
from jitkit.numba._key.origin import label, module_name
from jitkit.numba._key.parts import Named, Opaque


class Absent:
    """What a lookup gives that finds nothing. Defining the name later must be a miss."""


ABSENT = Absent()


def resolve(function: FunctionType, jitted: bool, frozen: Mapping[str, object]) -> Iterator[Named]:
    """What each lookup of `function` finds. `frozen` has the names that Numba has read already."""
    for lookup in summarize(function.__code__).lookups:
        name, value = _root(function, lookup)
        if lookup.scope != "import":
            value = frozen.get(lookup.name, value)
        # A module stands for the attributes that are taken from it. Anything else counts whole.
        for attribute in lookup.attributes:
            if isinstance(value, ModuleType):
                name, value = (
                    f"{module_name(vars(value))}.{attribute}",
                    _attribute(value, attribute),
                )
            elif Dispatcher in type(value).__mro__ and attribute in vars(value):
                name, value = f"{name}.{attribute}", vars(value)[attribute]
            else:
                break
        if value is os.environ or value is os.getenv:
            if lookup.argument is None:
                name, value = "the environment", sorted(os.environ.items())
            else:
                name, value = f"${lookup.argument}", os.environ.get(lookup.argument)
        elif value is importlib.import_module or value is builtins.__import__:
            if lookup.argument is None or lookup.argument.startswith("."):
                raise Opaque("an import whose name is computed")
            _import(function, Lookup("import", lookup.argument))
            name, value = lookup.argument, sys.modules.get(lookup.argument, ABSENT)
        elif value is builtins.globals:
            yield from members(function.__globals__)
        elif value is parallel.get_num_threads and not jitted:
            # Asking starts the threads, so the setting stands in until something else has.
            count = value() if parallel._is_initialized else config.NUMBA_NUM_THREADS
            yield Named("the number of threads", count)
        yield Named(name, value)


def members(namespace: Mapping[str, object]) -> Iterator[Named]:
    """All that a module defines, for code that could ask it for any name."""
    for name, value in list(namespace.items()):
        if not name.startswith("__") or name == "__version__":
            yield Named(f"{module_name(namespace)}.{name}", (name, value))


def _root(function: FunctionType, lookup: Lookup) -> tuple[str, Any]:
    name, namespace = lookup.name, function.__globals__
    if lookup.scope == "import":
        return name, _import(function, lookup)
    if lookup.scope == "global":
        value = namespace[name] if name in namespace else vars(builtins).get(name, ABSENT)
        return f"{module_name(namespace)}.{name}", value
    cell = (function.__closure__ or ())[function.__code__.co_freevars.index(name)]
    return f"{label(function)}'s {name}", cell_content(cell)


def cell_content(cell: CellType) -> object:
    """What a closure cell holds."""
    try:
        return cell.cell_contents
    except ValueError:
        return ABSENT


def _import(function: FunctionType, lookup: Lookup) -> object:
    """Import what the compile may import, since only then can its content be seen."""
    try:
        return __import__(lookup.name, function.__globals__, {}, lookup.from_list, lookup.level)
    except ImportError:
        return ABSENT
    except SystemExit:
        raise Opaque(f"which imports {lookup.name}, a module that ends the program") from None


def _attribute(module: ModuleType, name: str) -> object:
    if name in vars(module):
        return vars(module)[name]
    # The name may stand in a dead branch, so its deprecation is not ours to announce.
    with warnings.catch_warnings(action="ignore"):
        value = getattr(module, name, ABSENT)
    # A refresh imports submodules, such as `numba.typed`.
    return _attribute(module, name) if value is ABSENT and _refresh.catch_up() else value
