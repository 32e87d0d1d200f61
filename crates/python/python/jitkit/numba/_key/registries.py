"""Reading what has been registered with Numba, and telling what of it is foreign."""

import functools
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from numba.core import imputils, pythonapi, types
from numba.core.datamodel import default_manager
from numba.core.registry import cpu_target
from numba.core.rewrites import rewrite_registry
from numba.core.typing import templates
from numba.core.typing.asnumbatype import as_numba_type
from numba.core.typing.typeof import typeof_impl

from jitkit.numba import _refresh
from jitkit.numba._key.lookups import cell_content
from jitkit.numba._key.origin import has_pinned_code, is_pinned_module
from jitkit.numba._key.parts import Called

# The lists of each kind of registry.
_TYPING = ("functions", "attributes", "globals")
_LOWERING = ("functions", "getattrs", "setattrs", "casts", "constants")


@dataclass(slots=True)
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
        return (
            self.table,
            self.worker,
            tuple(map(Called, self.subjects)),
            self.attribute,
            self.rank,
        )


class Reader:
    """Goes through Numba's registries, which only ever grow, and gives each registration once."""

    def __init__(self) -> None:
        self._lengths: dict[int, int] = {}
        self._ranks = Counter[tuple[int, str, object]]()
        self._table_items: dict[tuple[str, object], object] = {}

    def news(self) -> Iterator[Registration]:
        """What has been registered since the last call."""
        _keep_the_order_of_a_refresh()
        for context, kind, lists in (
            (cpu_target.typing_context, templates.Registry, _TYPING),
            (cpu_target.target_context, imputils.Registry, _LOWERING),
        ):
            for registry in _registries(context, kind):
                for name in lists:
                    for item in self._tail(getattr(registry, name)):
                        yield from (self._ranked(registry, it) for it in _read(kind, name, item))

        for stage, rewrites in rewrite_registry.rewrites.items():
            yield from (Registration(stage, rewrite, ()) for rewrite in self._tail(rewrites))
        for table, items in _tables():
            for subject, worker in list(items.items()):
                if self._table_items.get((table, subject)) is not worker:
                    self._table_items[table, subject] = worker
                    yield Registration(table, worker, (subject,))

    def _ranked(self, registry: object, registration: Registration) -> Registration:
        subject = registration.attribute or id(registration.subjects[0])
        place = id(registry), registration.table, subject
        registration.rank = self._ranks[place]
        self._ranks[place] += 1
        return registration

    def _tail(self, items: list[Any]) -> list[Any]:
        # It may be watched.
        items = getattr(items, "data", items)
        start = self._lengths.get(id(items), 0)
        tail = items[start:]
        self._lengths[id(items)] = start + len(tail)
        return tail


def _read(kind: type, name: str, item: Any) -> Iterator[Registration]:
    """What an item in the list `name` of a registry stands for."""
    if kind is templates.Registry and name == "functions":
        yield Registration("function", item, (item.key,))
    elif name == "attributes":
        yield Registration("attribute", item, (item.key,), getattr(item, "_attr", None))
    elif name == "globals":
        value, type_ = item
        yield from (
            Registration("global", it, (value,)) for it in getattr(type_, "templates", (type_,))
        )
    elif _follows_from_a_template(item[0]):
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


@functools.cache
def _keep_the_order_of_a_refresh() -> None:
    """Without a cache, Numba's own would be there by now, and come before any rival."""

    def is_rival(kind: type, name: str, item: Any) -> bool:
        return any(
            is_foreign_worker(it.worker) and not anchors_of(it) for it in _read(kind, name, item)
        )

    for registry, lists in (
        (templates.builtin_registry, _TYPING),
        (imputils.builtin_registry, _LOWERING),
    ):
        for name in lists:
            _refresh.catch_up_before(
                registry, name, functools.partial(is_rival, type(registry), name)
            )


def _registries(context: Any, kind: type) -> Iterable[Any]:
    """Those that `context` has or will get, in an order that a refresh does not change."""
    own = (it for it in _own_registries(len(sys.modules)) if type(it) is kind)
    return dict.fromkeys([*own, *context._registries])


@functools.lru_cache(maxsize=1)
def _own_registries(_modules: int) -> list[Any]:
    packages = ("core.", "cpython.", "experimental.", "misc.", "np.")
    prefixes = tuple(f"numba.{it}" for it in packages)
    names = sorted(name for name in sys.modules.copy() if name.startswith(prefixes))
    namespaces = [getattr(sys.modules[name], "__dict__", {}) for name in names]
    return [
        templates.builtin_registry,
        imputils.builtin_registry,
        *(it.get("registry") for it in namespaces),
        *(getattr(it.get("ClassBuilder"), "class_impl_registry", None) for it in namespaces),
    ]


def _follows_from_a_template(worker: Any) -> bool:
    """An overloaded attribute files this at the next refresh. Its template counts already."""
    return has_pinned_code(worker) and "._init_once." in worker.__qualname__


def _tables() -> Iterator[tuple[str, Any]]:
    yield "model", default_manager._handlers
    yield "box", pythonapi._boxers.functions
    yield "unbox", pythonapi._unboxers.functions
    yield "reflect", pythonapi._reflectors.functions
    yield "typeof", typeof_impl.registry
    yield "annotation", as_numba_type.lookup


def anchors_of(registration: Registration) -> list[object]:
    """The foreign functions and classes among a registration's subjects."""
    anchors = []
    for subject in registration.subjects:
        if type(subject) is types.TypeRef:
            subject = subject.instance_type
        if is_numba_type(subject):
            subject = type(subject)
        if isinstance(subject, FunctionType):
            is_foreign = not has_pinned_code(subject)
        else:
            # What states no module, as a ufunc may, is left to `_is_new_function`.
            module = getattr(subject, "__module__", None)
            is_foreign = callable(subject) and module is not None and not is_pinned_module(module)
        if is_foreign:
            anchors.append(subject)
    return anchors


def is_numba_type(obj: object) -> bool:
    """`isinstance` would search Numba's hundreds of abstract subclasses for each class."""
    return types.Type in type(obj).__mro__


def is_foreign_worker(worker: Any) -> bool:
    """Whether any foreign code runs. Numba's decorators hide it in a class or a closure."""
    if isinstance(worker, FunctionType):
        if not has_pinned_code(worker):
            return True
        wrapped = map(cell_content, worker.__closure__ or ())
        return any(isinstance(it, FunctionType) and not has_pinned_code(it) for it in wrapped)
    if not isinstance(worker, type):
        return not is_pinned_module(type(worker).__module__)
    if not is_pinned_module(worker.__module__) or not is_pinned_module(worker.__base__.__module__):
        return True
    members = vars(worker)
    hidden = (
        members.get("_overload_func") or members.get("_definition_func") or members.get("generic")
    )
    return hidden is not None and is_foreign_worker(getattr(hidden, "__func__", hidden))
