"""Reading what has been registered with Numba."""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from numba.core import imputils
from numba.core.datamodel import default_manager
from numba.core.registry import cpu_target
from numba.core.rewrites import rewrite_registry
from numba.core.typing import templates
from numba.core.typing.asnumbatype import as_numba_type
from numba.core.typing.typeof import typeof_impl

from jitkit.numba import internals

#: The lists of each kind of registry.
LISTS = {
    templates.Registry: ("functions", "attributes", "globals"),
    imputils.Registry: ("functions", "getattrs", "setattrs", "casts", "constants"),
}


@dataclass(slots=True, eq=False)
class Registration:
    #: Which of Numba's tables it is in. Order matters within a table, and not across them.
    table: str
    #: The template, function or class that does the work.
    worker: Any
    #: The function and the types that it is for.
    subjects: tuple[Any, ...]
    attribute: str | None = None
    #: How many came before it for the same subject, Numba's own included. The first one wins.
    rank: int = 0

    @property
    def parts(self) -> tuple[object, ...]:
        return (self.table, self.worker, self.subjects, self.attribute, self.rank)


class Reader:
    """Goes through Numba's registries, which only ever grow, and gives each registration once."""

    def __init__(self) -> None:
        #: Those that went around the registries, straight into a context.
        self.inserted: list[Registration] = []
        self._lists: dict[int, tuple[Any, str, list[Any]]] = {}
        self._lengths: dict[int, int] = {}
        self._ranks = Counter[tuple[int, str, object]]()
        self._tables: dict[str, dict[object, object]] = {}
        self._searched: object = None

    def new_registrations(self) -> Iterator[Registration]:
        """What has been registered since the last call."""
        self._find_lists()
        for registry, name, items in tuple(self._lists.values()):
            if len(items) != self._lengths.get(id(items), 0):
                for item in self._tail(items):
                    yield from (
                        self._ranked(registry, found) for found in read(registry, name, item)
                    )
        for stage, rewrites in rewrite_registry.rewrites.items():
            yield from (Registration(stage, rewrite, ()) for rewrite in self._tail(rewrites))
        yield from self._tail(self.inserted)
        for table, workers in _tables():
            if workers != (known := self._tables.get(table, {})):
                self._tables[table] = dict(workers)
                for subject, worker in self._tables[table].items():
                    if known.get(subject) is not worker:
                        yield Registration(table, worker, (subject,))

    def _find_lists(self) -> None:
        """Those that the contexts have or will get, in an order that a refresh does not change."""
        contexts = (cpu_target.typing_context, cpu_target.target_context)
        installed = [internals.installed_registries(context) for context in contexts]
        if self._searched == (now := (len(sys.modules), *map(len, installed))):
            return
        self._searched, self._lists = now, {}
        for registry in (*_own_registries(), *installed[0], *installed[1]):
            for name in LISTS.get(type(registry), ()):
                items = getattr(registry, name)
                # It may be watched, while the refresh is put off.
                items = getattr(items, "data", items)
                self._lists.setdefault(id(items), (registry, name, items))

    def _ranked(self, registry: object, registration: Registration) -> Registration:
        subject = registration.attribute or id(registration.subjects[0])
        place = id(registry), registration.table, subject
        registration.rank = self._ranks[place]
        self._ranks[place] += 1
        return registration

    def _tail(self, items: list[Any]) -> list[Any]:
        start = self._lengths.get(id(items), 0)
        tail = items[start:]
        self._lengths[id(items)] = start + len(tail)
        return tail


def read(registry: object, name: str, item: Any) -> Iterator[Registration]:
    """What an item in the list `name` of a registry stands for."""
    if type(registry) is templates.Registry and name == "functions":
        yield Registration("function", item, (item.key,))
    elif name == "attributes":
        attribute = getattr(item, internals.overloaded_attribute.name, None)
        yield Registration("attribute", item, (item.key,), attribute)
    elif name == "globals":
        value, type_ = item
        yield from (
            Registration("global", template, (value,))
            for template in getattr(type_, "templates", (type_,))
        )
    elif "._init_once." in getattr(item[0], "__qualname__", ""):
        # An overloaded attribute files this at the next refresh. Its template counts already.
        return
    elif name == "functions":
        worker, function, argument_types = item
        # An intrinsic files its own code generator like this, each time it is typed.
        if worker is not function:
            yield Registration("lowering", worker, (function, *argument_types))
    elif name in ("getattrs", "setattrs"):
        worker, attribute, subjects = item
        yield Registration(name, worker, tuple(subjects), attribute)
    else:
        yield Registration(name, item[0], tuple(item[1]))


def _own_registries() -> list[Any]:
    prefixes = tuple(
        f"numba.{package}." for package in ("core", "cpython", "experimental", "misc", "np")
    )
    names = sorted([name for name in sys.modules.copy() if name.startswith(prefixes)])
    namespaces = [getattr(sys.modules[name], "__dict__", {}) for name in names]
    return [
        templates.builtin_registry,
        imputils.builtin_registry,
        *(namespace.get("registry") for namespace in namespaces),
        *(
            getattr(namespace.get("ClassBuilder"), "class_impl_registry", None)
            for namespace in namespaces
        ),
    ]


def _tables() -> Iterator[tuple[str, Any]]:
    yield "model", internals.model_classes(default_manager)
    yield "box", internals.boxers
    yield "unbox", internals.unboxers
    yield "reflect", internals.reflectors
    yield "typeof", typeof_impl.registry
    yield "annotation", as_numba_type.lookup
