"""What has been registered with Numba by others, filed by how a compile could come upon it.

A registration is *anchored* to each foreign function or class that it is about, and counts only
where one of those is reached. One for a new attribute of Numba's own types counts where the
attribute's name occurs. The rest, such as an overload of `+`, could be reached from inside Numba
itself: they are *ambient*, and count for every function.
"""

from collections.abc import Iterable
from typing import Any

from jitkit.numba import _refresh
from jitkit.numba._key.registries import (
    Reader,
    Registration,
    anchors_of,
    is_foreign_worker,
    is_numba_type,
)


class Extensions:
    """An index of the foreign registrations."""

    def __init__(self) -> None:
        self._reader = Reader()
        self._anchored: dict[int, list[Registration]] = {}
        self._by_name: dict[str, list[Registration]] = {}
        self._ambient: list[Registration] = []
        self._templates: set[type] = set()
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
        if not all(map(anchors_of, foreign)) and _refresh.catch_up():
            foreign += self._foreign_news()
        for registration in foreign:
            self._file(registration)
        return bool(foreign)

    def _foreign_news(self) -> list[Registration]:
        foreign = []
        for registration in self._reader.news():
            if is_foreign_worker(registration.worker) or anchors_of(registration):
                foreign.append(registration)
            elif registration.table == "attribute":
                self._own_attribute_templates.append(registration.worker)
            elif registration.subjects:
                self._own_functions.add(id(registration.subjects[0]))
        return foreign

    def _file(self, registration: Registration) -> None:
        if isinstance(registration.worker, type):
            self._templates.add(registration.worker)
        anchors = anchors_of(registration)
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

        for anchor in {id(anchor) for anchor in anchors}:
            self._anchored.setdefault(anchor, []).append(registration)
        if name is not None:
            self._by_name.setdefault(name, []).append(registration)
        elif not anchors:
            self._ambient.append(registration)

    def _is_new_function(self, function: object) -> bool:
        """Whether this is a pinned function that Numba itself has no use for."""
        is_syntax = getattr(function, "__module__", None) in ("builtins", "_operator")
        is_function = callable(function) and not is_numba_type(function)
        return is_function and not is_syntax and id(function) not in self._own_functions

    def _is_own_attribute(self, name: str) -> bool:
        return name.startswith("_") or any(
            getattr(template, "_attr", None) == name or hasattr(template, f"resolve_{name}")
            for template in self._own_attribute_templates
        )


def _parts(registrations: Iterable[Registration]) -> tuple[object, ...]:
    return tuple(it.parts for it in sorted(registrations, key=lambda it: it.table))


extensions = Extensions()
