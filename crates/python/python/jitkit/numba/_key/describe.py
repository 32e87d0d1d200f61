"""Saying what an object is, in terms of simpler ones. `values`, `code` and `jitted` have the rules.

A rule answers with a `Shared` for an object that has an identity, and otherwise with the parts that
stand in its place. What it cannot see into raises `Opaque`: a guess could go stale.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from jitkit.numba._key import origin
from jitkit.numba._key.extensions import extensions
from jitkit.numba._key.parts import Opaque, Shared

Rule = Callable[[Any], object]

_rules: dict[type, Rule] = {}


def describe(obj: object) -> object:
    """Describe `obj` by the rule for the nearest of its classes."""
    # `functools.singledispatch` would spend longer on abstract classes than the whole walk takes.
    return next(_rules[cls] for cls in type(obj).__mro__ if cls in _rules)(obj)


def rule(*classes: type) -> Callable[[Rule], Rule]:
    """Make the decorated function describe the instances of `classes`."""

    def register(function: Rule) -> Rule:
        _rules.update(dict.fromkeys(classes, function))
        return function

    return register


def attributes(obj: object, state: Mapping[Any, object]) -> tuple[object, ...]:
    """An instance's attributes, without those that it computes on first use."""
    cls = type(obj)
    return tuple(
        (name, value)
        for name, value in state.items()
        if not isinstance(getattr(cls, str(name), None), functools.cached_property)
    )


def native(obj: object, name: str) -> object:
    """Describe an object of a compiled module: by its name, and that module's file."""
    home = origin.native_home(obj, name)
    if home is None:
        raise Opaque(f"{name}, a native {type(obj).__qualname__} from no known file")
    return with_extensions(obj, ("native", name, home))


def with_extensions(obj: object, parts: tuple[object, ...]) -> object:
    """Describe a function or a class that `parts` stand for, with what is registered for it."""
    registered = extensions.anchored_to(obj)
    if not registered:
        return parts
    return Shared(
        obj, lambda: (parts, registered), f"the overload of {getattr(obj, '__name__', '')}"
    )
