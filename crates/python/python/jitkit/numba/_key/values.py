"""The rules that describe data."""

import copyreg
import enum
import functools
import logging
import random
import sys
import threading
from hashlib import sha256
from types import (
    BuiltinFunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

from jitkit.numba._key import lookups, origin
from jitkit.numba._key.describe import attributes, native, rule, with_extensions
from jitkit.numba._key.extensions import extensions
from jitkit.numba._key.parts import Opaque, Shared, Unordered

#: Numba takes an array over 1 MB by its address, which cannot be cached. A larger one than this is
#: not worth hashing on the chance that only its shape is used.
_MAX_ARRAY_BYTES = 16 << 20


@rule(logging.Logger)
def _describe_logger(logger: logging.Logger) -> object:
    return ("logger", logger.getEffectiveLevel())


@rule(type(threading.Lock()), type(threading.RLock()), lookups.Absent)
def _describe_service(service: object) -> object:
    """Something that code talks to, but that puts nothing into its result."""
    return ("service", type(service).__name__)


@rule(object)
def _by_pickling(obj: Any) -> object:
    """Describe an object that no other rule is about: by what `pickle` would save."""
    if _is_standard_stream(obj):
        return ("service", "stream")
    if type(obj) is _CACHED_FUNCTION:
        return ("cached", obj.__wrapped__, extensions.anchored_to(obj))
    if callable(obj) and _is_global_random_method(obj):
        return with_extensions(obj, ("random", type(obj.__self__), obj.__name__))
    try:
        reducer = copyreg.dispatch_table.get(type(obj))
        recipe = reducer(obj) if reducer else obj.__reduce_ex__(4)
    except Exception as error:
        raise Opaque(f"an object of type {type(obj).__qualname__}") from error
    if isinstance(recipe, str):
        return native(obj, recipe)
    return Shared(obj, lambda: (_recipe(obj, *recipe), extensions.anchored_to(obj)))


_CACHED_FUNCTION = type(functools.cache(len))


def _recipe(obj: object, *recipe: Any) -> object:
    build, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
    if isinstance(state, dict):
        state = attributes(obj, state)
    # Code can read an attribute that `__getstate__` leaves out.
    own = () if origin.is_pinned_module(type(obj).__module__) else getattr(obj, "__dict__", ())
    rest = (tuple(items or ()), tuple(pairs or ()), tuple(dict(own).items()))
    return (type(obj), build, arguments, state, rest)


def _is_standard_stream(stream: object) -> bool:
    return any(stream is it for it in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__))


def _is_global_random_method(method: object) -> bool:
    """`np.random.rand` is a method of a generator whose state Numba never looks at."""
    owner = getattr(method, "__self__", None)
    return owner is random.seed.__self__ or (  # type: ignore[attr-defined]
        type(owner).__name__ == "RandomState" and owner is np.random.mtrand._rand
    )


@rule(list, dict, set, bytearray)
def _describe_container(obj: Any) -> object:
    if type(obj) is list:
        return Shared(obj, lambda: ("list", *obj))
    if type(obj) is dict:
        return Shared(obj, lambda: ("dict", *obj.items()))
    if type(obj) is set:
        return Shared(obj, lambda: ("set", Unordered(list(obj))))
    if type(obj) is bytearray:
        return Shared(obj, lambda: ("bytearray", bytes(obj)))
    return _by_pickling(obj)


@rule(frozenset)
def _describe_frozenset(obj: Any) -> object:
    return ("frozenset", type(obj), Unordered(list(obj)))


@rule(tuple)
def _describe_named_tuple(obj: Any) -> object:
    """A named tuple. It is no `Shared`, so that Numba's types can hold one."""
    return ("tuple", type(obj), tuple(obj), attributes(obj, getattr(obj, "__dict__", {})))


@rule(MappingProxyType)
def _describe_mapping_proxy(obj: Any) -> object:
    return ("mapping", *obj.items())


@rule(enum.Enum)
def _describe_enum(obj: enum.Enum) -> object:
    return ("member", type(obj), obj.name, obj.value, _own_state(obj))


def _own_state(member: enum.Enum) -> object:
    return tuple(item for item in vars(member).items() if not item[0].startswith("_"))


@rule(np.ndarray)
def _describe_ndarray(obj: np.ndarray) -> object:
    if obj.nbytes > _MAX_ARRAY_BYTES:
        raise Opaque("a large array")

    def parts() -> object:
        plain, flags = np.asarray(obj), obj.flags
        content = tuple(plain.flat) if obj.dtype.kind in "OT" else sha256(plain.tobytes()).digest()
        layout = (obj.shape, flags.c_contiguous, flags.f_contiguous, flags.aligned)
        return (
            type(obj),
            obj.dtype,
            layout,
            content,
            attributes(obj, getattr(obj, "__dict__", {})),
        )

    return Shared(obj, parts)


@rule(np.generic)
def _describe_scalar(obj: np.generic) -> object:
    return ("scalar", obj.dtype, obj.tobytes())


@rule(np.dtype)
def _describe_dtype(obj: np.dtype) -> object:
    return ("dtype", repr(obj), obj.str)


@rule(MethodType)
def _describe_method(method: MethodType) -> object:
    if _is_global_random_method(method):
        return _by_pickling(method)
    return ("method", method.__func__, method.__self__)


@rule(BuiltinFunctionType)
def _describe_builtin_function(function: BuiltinFunctionType) -> object:
    owner = function.__self__
    if owner is None or isinstance(owner, ModuleType):
        return native(function, function.__qualname__)
    return _by_pickling(function)


@rule(staticmethod, classmethod)
def _describe_staticmethod(obj: Any) -> object:
    return (type(obj), obj.__func__)


@rule(property)
def _describe_property(obj: property) -> object:
    return (type(obj), obj.fget, obj.fset, obj.fdel)


@rule(functools.cached_property)
def _describe_cached_property(obj: Any) -> object:
    return (type(obj), obj.func)
