"""Pickles in which the objects that a trace has met are only *handles*.

A handle is a place in a trace, so it becomes the loading process's own object again. An object with
an identity that has no handle cannot be stored: a copy of it would be another object.
"""

import io
import pickle
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target
from numba.core.serialize import NumbaPickler

from jitkit.fingerprint.origin import Origins, importable_name
from jitkit.numba import internals
from jitkit.numba.extensions import is_numba_type
from jitkit.numba.request import Uncachable


def dumps(
    value: object, handles: Mapping[int, object], origins: Origins
) -> tuple[bytes, list[Any]]:
    """The pickle of `value`, and the handles in it. `handles` is by id. Raises `Uncachable`."""
    used = []

    class Pickler(NumbaPickler):  # type: ignore[misc]
        def persistent_id(self, obj: Any) -> object:
            if id(obj) in handles:
                used.append(handles[id(obj)])
                return ("known", handles[id(obj)])
            if has_identity(obj, origins) and not _is_made_by_a_compile(obj):
                name = getattr(obj, "__qualname__", None) or obj.name
                raise Uncachable(f"it holds {name}, which was made while it was compiled")
            if type(obj) is types.Omitted:
                # `Omitted` compares an array by its id, so it is made again from the value.
                return ("omitted", obj.value)
            if type(obj) is types.Function:
                return ("function", obj.typing_key)
            if is_numba_type(obj) and "#" in obj.name and internals.is_numbas_type(type(obj)):
                return (
                    "type",
                    type(obj),
                    vars(obj),
                    [(inner.name, inner) for inner in _inner_types(obj)],
                )
            return None

    file = io.BytesIO()
    try:
        Pickler(file, protocol=5).dump(value)
    except (pickle.PicklingError, AttributeError, TypeError, ValueError, RecursionError) as error:
        raise Uncachable(f"it holds a value that cannot be stored ({error})") from error
    return file.getvalue(), used


def loads(data: bytes, resolve: Callable[[Any], object]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, reference: Any) -> object:
            kind, *parts = reference
            if kind == "omitted":
                return types.Omitted(*parts)
            if kind == "function":
                return cpu_target.typing_context.resolve_value_type(*parts)
            return resolve(*parts) if kind == "known" else _renamed(*parts)

    return Unpickler(io.BytesIO(data)).load()


def has_identity(obj: Any, origins: Origins) -> bool:
    """Whether no pickle could give this object, or its like, in another process."""
    kind = type(obj)
    if issubclass(kind, type):
        is_local = obj.__module__ in ("__main__", "__mp_main__") or not importable_name(obj)
        return is_local and not origins.is_pinned_module(obj.__module__)
    return kind is types.ClassType or kind is types.DeferredType or Dispatcher in kind.__mro__


def _is_made_by_a_compile(obj: Any) -> bool:
    """Numba jits a function that compiled code defines and passes on, anew in each compile."""
    function = obj.py_func if isinstance(obj, Dispatcher) else None
    return function is not None and "<locals>" in function.__code__.co_qualname


def _inner_types(type_: Any) -> Iterator[Any]:
    for value in vars(type_).values():
        items = value.values() if type(value) is dict else value
        for item in items if type(value) in (dict, list, tuple) else [value]:
            if is_numba_type(item):
                yield item


def _renamed(cls: Any, state: dict[str, Any], inner: list[tuple[str, Any]]) -> Any:
    """The name of a jitclass has an address in it, and so has that of each type that holds one."""
    type_ = object.__new__(cls)
    vars(type_).update(state)
    for old_name, part in inner:
        type_.name = type_.name.replace(old_name, part.name)
    return internals.intern_type(cls)(type_)
