"""What has been registered with Numba by others, filed by how a compile could come upon it.

A registration is *anchored* to each foreign function or class that it is about, and counts only
where one of those is reached. One for a new attribute of Numba's own types counts where the
attribute's name occurs. The rest, such as an overload of `+`, could be reached from inside Numba
itself: they are *ambient*, and count for every function.
"""

import functools
import sys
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


@dataclass(slots=True)
class _Registration:
    #: Which of Numba's tables it is in. Order matters within a table, and not across them.
    table: str
    #: The template, function or class that does the work.
    worker: Any
    #: The function and the types that it is for.
    subjects: tuple[Any, ...]
    attribute: str | None = None

    @property
    def parts(self) -> tuple[object, ...]:
        return (self.table, self.worker, tuple(map(Called, self.subjects)), self.attribute)


class Extensions:
    """An index of Numba's registries, which only ever grow."""

    def __init__(self) -> None:
        self._anchored: dict[int, list[_Registration]] = {}
        self._by_name: dict[str, list[_Registration]] = {}
        self._ambient: list[_Registration] = []
        self._templates: set[type] = set()
        self._lengths: dict[int, int] = {}
        self._table_items: dict[tuple[str, object], object] = {}
        self._own_functions: set[int] = set()
        self._own_attribute_templates: list[Any] = []

    def anchored_to(self, obj: object) -> tuple[object, ...]:
        """The registrations for a function or a class."""
        return _parts(self._anchored.get(id(obj), ()))

    def named(self, names: set[str]) -> tuple[object, ...]:
        """The registrations that code with these names could reach."""
        return tuple(_parts(self._by_name[it]) for it in sorted(names & self._by_name.keys()))

    def ambient(self) -> tuple[object, ...]:
        """The registrations that any code could reach."""
        return _parts(self._ambient)

    def has_template(self, cls: type) -> bool:
        """Whether `cls` is the template of a foreign registration."""
        return cls in self._templates

    def update(self) -> bool:
        """Take in what has been registered since the last call, and say whether any is foreign."""
        foreign = self._foreign_news()
        # To file the others, it takes knowing all that Numba itself implements.
        if not all(map(_anchors, foreign)) and _refresh.catch_up():
            foreign += self._foreign_news()
        for registration in foreign:
            self._file(registration)
        return bool(foreign)

    def _foreign_news(self) -> list[_Registration]:
        foreign = []
        for registration in self._news():
            if _is_foreign_worker(registration.worker) or _anchors(registration):
                foreign.append(registration)
            elif registration.table == "attribute":
                self._own_attribute_templates.append(registration.worker)
            elif registration.subjects:
                self._own_functions.add(id(registration.subjects[0]))
        return foreign

    def _file(self, registration: _Registration) -> None:
        if isinstance(registration.worker, type):
            self._templates.add(registration.worker)
        anchors = _anchors(registration)
        name = registration.attribute
        if not anchors and registration.table in ("function", "global", "lowering"):
            function = registration.subjects[0]
            if self._is_new_function(function):
                # By name too, in case its module is passed around as a value.
                anchors, name = [function], getattr(function, "__name__", None)
        elif anchors or name is None or self._is_own_attribute(name):
            name = None

        for anchor in {id(anchor) for anchor in anchors}:
            self._anchored.setdefault(anchor, []).append(registration)
        if name is not None:
            self._by_name.setdefault(name, []).append(registration)
        elif not anchors:
            self._ambient.append(registration)

    def _is_new_function(self, function: object) -> bool:
        """Whether this is a pinned function that Numba itself has no use for."""
        is_syntax = getattr(function, "__module__", None) in ("builtins", "_operator")
        is_function = callable(function) and not _is_numba_type(function)
        return is_function and not is_syntax and id(function) not in self._own_functions

    def _is_own_attribute(self, name: str) -> bool:
        return name.startswith("_") or any(
            getattr(template, "_attr", None) == name or hasattr(template, f"resolve_{name}")
            for template in self._own_attribute_templates
        )

    def _news(self) -> Iterator[_Registration]:
        for registry in _registries(cpu_target.typing_context, templates.Registry):
            for template in self._tail(registry.functions):
                yield _Registration("function", template, (template.key,))
            for template in self._tail(registry.attributes):
                attribute = getattr(template, "_attr", None)
                yield _Registration("attribute", template, (template.key,), attribute)
            for value, type_ in self._tail(registry.globals):
                for worker in getattr(type_, "templates", (type_,)):
                    yield _Registration("global", worker, (value,))

        for registry in _registries(cpu_target.target_context, imputils.Registry):
            for worker, function, argument_types in self._tail(registry.functions):
                # An intrinsic files its own code generator like this, each time it is typed.
                if worker is not function and not _follows_from_a_template(worker):
                    yield _Registration("lowering", worker, (function, *argument_types))
            for table in ("getattrs", "setattrs"):
                for worker, attribute, subjects in self._tail(getattr(registry, table)):
                    if not _follows_from_a_template(worker):
                        yield _Registration(table, worker, tuple(subjects), attribute)
            for table in ("casts", "constants"):
                for worker, subjects in self._tail(getattr(registry, table)):
                    yield _Registration(table, worker, tuple(subjects))

        for stage, rewrites in rewrite_registry.rewrites.items():
            yield from (_Registration(stage, rewrite, ()) for rewrite in self._tail(rewrites))
        for table, items in _tables():
            for subject, worker in list(items.items()):
                if self._table_items.get((table, subject)) is not worker:
                    self._table_items[table, subject] = worker
                    yield _Registration(table, worker, (subject,))

    def _tail(self, items: list[Any]) -> list[Any]:
        start = self._lengths.get(id(items), 0)
        tail = items[start:]
        self._lengths[id(items)] = start + len(tail)
        return tail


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


def _parts(registrations: Iterable[_Registration]) -> tuple[object, ...]:
    return tuple(it.parts for it in sorted(registrations, key=lambda it: it.table))


def _anchors(registration: _Registration) -> list[object]:
    """The foreign functions and classes among a registration's subjects."""
    anchors = []
    for subject in registration.subjects:
        if type(subject) is types.TypeRef:
            subject = subject.instance_type
        if _is_numba_type(subject):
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


def _is_numba_type(obj: object) -> bool:
    """`isinstance` would search Numba's hundreds of abstract subclasses for each class."""
    return types.Type in type(obj).__mro__


def _is_foreign_worker(worker: Any) -> bool:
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
    return hidden is not None and _is_foreign_worker(getattr(hidden, "__func__", hidden))


extensions = Extensions()
