"""What others have registered with Numba, filed by how a compile could come upon it.

A registration is *anchored* to each foreign function or class that it is about, and counts only
where one of those is reached. One for a new attribute of Numba's own types counts where the
attribute's name occurs. The rest, such as an overload of `+`, could be reached from inside Numba
itself: they are *ambient*, and count for every function.

Only a registration's subject is fingerprinted here. Its code is tracked if and when it runs.
"""

import functools
import sys
from collections.abc import Collection, Iterable
from types import FunctionType
from typing import Any, NamedTuple

from numba.core import imputils, types
from numba.core.registry import cpu_target
from numba.core.typing import templates

from jitkit.fingerprint.lookups import cell_content
from jitkit.fingerprint.origin import Origins
from jitkit.numba import internals, registries
from jitkit.numba.refresh import Refresh
from jitkit.numba.registries import Registration


class IndexedRegistration(NamedTuple):
    """A foreign registration. It is ambient if it has neither anchors nor a name."""

    registration: Registration
    #: The ids of the objects that it is anchored to.
    anchors: frozenset[int]
    name: str | None
    #: Whether it was made by code that a replay runs again: a typing function, or an import.
    is_redone: bool


class Extensions:
    """An index of the foreign registrations."""

    def __init__(self, origins: Origins, refresh: Refresh) -> None:
        #: All of them, in the order in which they were found.
        self.log: list[IndexedRegistration] = []
        self.ambient: list[Registration] = []
        self._origins = origins
        self._refresh = refresh
        self._reader = registries.Reader()
        self._anchored: dict[int, list[Registration]] = {}
        self._by_name: dict[str, list[Registration]] = {}
        self._own_functions: set[int] = set()
        self._own_attribute_templates: list[Any] = []

    def anchored_to(self, obj: object) -> tuple[object, ...]:
        """The registrations for a function or a class."""
        return parts(self._anchored[id(obj)]) if id(obj) in self._anchored else ()

    def named(self, names: Collection[str]) -> tuple[object, ...]:
        """The registrations that code with these names could reach."""
        return tuple([parts(self._by_name[name]) for name in sorted(self._by_name.keys() & names)])

    def update(self, is_redone: bool = False) -> None:
        """Take in what has been registered since the last call."""
        foreign = self._new_foreign_registrations()
        # A registration with no anchor can be filed only once Numba's own are all known.
        if not all(map(self._anchors_of, foreign)) and self._refresh.catch_up():
            foreign += self._new_foreign_registrations()
        for registration in foreign:
            self._file(registration, is_redone)

    def is_foreign(self, worker: Any) -> bool:
        """Whether any foreign code runs. Numba's decorators hide it in a class or a closure."""
        origins = self._origins
        if type(worker) is FunctionType:
            if not origins.is_pinned_namespace(worker.__globals__):
                return True
            for wrapped in map(cell_content, worker.__closure__ or ()):
                if type(wrapped) is FunctionType and not origins.has_pinned_code(wrapped):
                    return True
            return False
        if not isinstance(worker, type):
            return not origins.is_pinned_module(type(worker).__module__)
        is_pinned = origins.is_pinned_module
        if not (is_pinned(worker.__module__) and is_pinned(worker.__mro__[:2][-1].__module__)):
            return True
        members = vars(worker)
        hidden = (
            members.get(internals.overload_function.name)
            or members.get(internals.intrinsic_function.name)
            or members.get("generic")
        )
        return hidden is not None and self.is_foreign(getattr(hidden, "__func__", hidden))

    def keep_the_order_of_a_refresh(self) -> None:
        """Refresh before a rival of Numba's registrations is added, so that Numba's come first."""

        def is_rival(registry: object, name: str, item: Any) -> bool:
            found = registries.read(registry, name, item)
            return any(
                self.is_foreign(registration.worker) and not self._anchors_of(registration)
                for registration in found
            )

        for registry in (templates.builtin_registry, imputils.builtin_registry):
            for name in registries.LISTS[type(registry)]:
                needs_it = functools.partial(is_rival, registry, name)
                self._refresh.catch_up_before(registry, name, needs_it)

    def note_insertions(self) -> None:
        """Also record the registrations that bypass the registries, and go into a context."""
        typing, lowering = templates.builtin_registry, imputils.builtin_registry
        for method, registry, name, items in (
            (internals.insert_global, typing, "globals", lambda *item: [item]),
            (internals.insert_function, typing, "functions", lambda template: [type(template)]),
            (internals.insert_attributes, typing, "attributes", lambda template: [type(template)]),
            (internals.insert_user_function, typing, "globals", lambda *item: [item]),
            (internals.insert_lowerings, lowering, "functions", list),
        ):
            method.wrap(functools.partial(self._insert, registry, name, items))

    def _insert(
        self, registry: object, name: str, items: Any, stock: Any, context: Any, *arguments: Any
    ) -> Any:
        is_for_cpu = context is cpu_target.typing_context or context is cpu_target.target_context
        if is_for_cpu and not self._origins.is_pinned_namespace(sys._getframe(2).f_globals):
            found = items(*arguments)
            arguments = (found,) if items is list else arguments
            for item in found:
                self._reader.inserted += registries.read(registry, name, item)
        return stock(context, *arguments)

    def _new_foreign_registrations(self) -> list[Registration]:
        foreign = []
        for registration in self._reader.new_registrations():
            if self.is_foreign(registration.worker) or self._anchors_of(registration):
                foreign.append(registration)
            elif registration.table == "attribute":
                self._own_attribute_templates.append(registration.worker)
            elif registration.subjects:
                self._own_functions.add(id(registration.subjects[0]))
        return foreign

    def _file(self, registration: Registration, is_redone: bool) -> None:
        anchors = self._anchors_of(registration)
        if anchors:
            # Its rivals are foreign too, and in order among the parts.
            registration.rank = 0
        name = registration.attribute
        if not anchors and registration.table in ("function", "global", "lowering"):
            function = registration.subjects[0]
            if self._is_new_function(function):
                # By name too, in case its module is passed around as a value.
                anchors, name = [function], getattr(function, "__name__", None)
        elif anchors or name is None or self._is_own_attribute(name):
            name = None

        self.log.append(
            IndexedRegistration(registration, frozenset(map(id, anchors)), name, is_redone)
        )
        if not anchors and name is None:
            self.ambient.append(registration)
        for anchor in self.log[-1].anchors:
            self._anchored.setdefault(anchor, []).append(registration)
        if name is not None:
            self._by_name.setdefault(name, []).append(registration)

    def _anchors_of(self, registration: Registration) -> list[object]:
        """The foreign functions and classes among a registration's subjects."""
        anchors = []
        for subject in registration.subjects:
            if type(subject) is types.TypeRef:
                subject = subject.instance_type
            if is_numba_type(subject):
                subject = type(subject)
            if type(subject) is FunctionType:
                is_foreign = not self._origins.has_pinned_code(subject)
            elif type(subject) is internals.Intrinsic:
                is_foreign = self.is_foreign(internals.intrinsic_definition(subject))
            else:
                # What states no module, as a ufunc may, is left to `_is_new_function`.
                module = getattr(subject, "__module__", None) if callable(subject) else None
                is_foreign = module is not None and not self._origins.is_pinned_module(module)
            if is_foreign:
                anchors.append(subject)
        return anchors

    def _is_new_function(self, function: object) -> bool:
        """Whether this is a pinned function that Numba itself has no use for."""
        is_syntax = getattr(function, "__module__", None) in ("builtins", "_operator")
        is_function = callable(function) and not is_numba_type(function)
        return is_function and not is_syntax and id(function) not in self._own_functions

    def _is_own_attribute(self, name: str) -> bool:
        return name.startswith("_") or any(
            getattr(template, internals.overloaded_attribute.name, None) == name
            or hasattr(template, f"resolve_{name}")
            for template in self._own_attribute_templates
        )


def is_numba_type(obj: object) -> bool:
    """`isinstance` would search Numba's hundreds of abstract subclasses for each class."""
    return types.Type in type(obj).__mro__


def parts(registrations: Iterable[Registration]) -> tuple[object, ...]:
    """What stands for some registrations in a graph."""
    return tuple(
        [
            registration.parts
            for registration in sorted(registrations, key=lambda entry: entry.table)
        ]
    )
