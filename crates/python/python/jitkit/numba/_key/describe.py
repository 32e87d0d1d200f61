"""Each kind of Python object, in terms of simpler ones.

`describe` answers with a `Shared` for an object that has an identity, and otherwise with the parts
that stand in its place. What it cannot see into raises `Opaque`: a guess could go stale.
"""

import copyreg
import enum
import functools
import logging
import random
import sys
import threading
from collections.abc import Callable, Mapping
from hashlib import sha256
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
    NoneType,
)
from typing import Any

import numpy as np

from jitkit.numba._key import lookups, origin
from jitkit.numba._key.bytecode import summarize
from jitkit.numba._key.extensions import extensions
from jitkit.numba._key.parts import Called, Memo, Named, Opaque, Shared, Unordered

#: Numba takes an array over 1 MB by its address, which cannot be cached. A larger one than this is
#: not worth hashing on the chance that only its shape is used.
_MAX_ARRAY_BYTES = 16 << 20
_IMMUTABLE_TYPE = 1 << 8

# Documentation, places, and what fills up as an object is used.
_INCIDENTAL_MEMBERS = {
    *("__annotate__", "__annotate_func__", "__annotations__", "__annotations_cache__", "__doc__"),
    *("__dict__", "__firstlineno__", "__slotnames__", "__weakref__"),
    *("_abc_impl", "_value2member_map_"),
    *("_compiled_overloads", "_impl_cache", "_inline_overloads", "_overload_cache"),
}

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


@rule(logging.Logger)
def _logger(logger: logging.Logger) -> object:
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
        return _native(obj, recipe)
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


def attributes(obj: object, state: Mapping[Any, object]) -> tuple[object, ...]:
    """An instance's attributes, without those that it computes on first use."""
    cls = type(obj)
    return tuple(
        (name, value)
        for name, value in state.items()
        if not isinstance(getattr(cls, str(name), None), functools.cached_property)
    )


def _is_standard_stream(stream: object) -> bool:
    return any(stream is it for it in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__))


def _is_global_random_method(method: object) -> bool:
    """`np.random.rand` is a method of a generator whose state Numba never looks at."""
    owner = getattr(method, "__self__", None)
    return owner is random.seed.__self__ or (  # type: ignore[attr-defined]
        type(owner).__name__ == "RandomState" and owner is np.random.mtrand._rand
    )


def _native(obj: object, name: str) -> object:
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


@rule(ModuleType)
def _describe_module(obj: ModuleType) -> object:
    """A module that is used as a value, so that any of its attributes might be."""
    name = origin.module_name(vars(obj))
    if origin.is_pinned_module(name):
        return ("module", name)
    return Shared(obj, lambda: tuple(lookups.members(vars(obj))), name)


def _members(owner: object) -> list[tuple[str, object]]:
    return [item for item in vars(owner).items() if item[0] not in _INCIDENTAL_MEMBERS]


@rule(type)
def _describe_class(cls: type) -> object:
    if name := origin.pinned_name(cls):
        return with_extensions(cls, ("class", name))
    if cls.__flags__ & _IMMUTABLE_TYPE or cls is NoneType:
        return _native(cls, cls.__qualname__)

    def parts() -> object:
        home = getattr(sys.modules.get(cls.__module__), "__file__", None) or ".py"
        native = None if home.endswith((".py", ".pyc")) else origin.native_home(cls, cls.__name__)
        identity = (cls.__module__, cls.__qualname__, type(cls), cls.__bases__, native)
        members = dict(_members(cls))
        members["annotations"] = repr(vars(cls).get("__annotations__"))
        # Machine code names a class that can be imported, and holds a token for any other.
        members["is importable"] = origin.importable_name(cls) is not None
        if extensions.has_template(cls) and "key" in members:
            members["key"] = Called(members["key"])
        return (identity, tuple(members.items()), extensions.anchored_to(cls))

    if extensions.has_template(cls) and "_impl_cache" in vars(cls):
        worker = vars(cls).get("_overload_func") or vars(cls)["_definition_func"]
        memo = Memo(vars(cls)["_impl_cache"], vars(cls).get("_jit_options", {}))
        name_ = getattr(vars(cls)["key"], "__name__", worker.__name__)
        return Shared(cls, parts, f"the definition of {name_}", memo=memo)
    return Shared(cls, parts, f"{cls.__module__}.{cls.__qualname__}")


@rule(FunctionType)
def _describe_function(function: FunctionType) -> object:
    if name := origin.pinned_name(function):
        return with_extensions(function, ("function", name))
    label = origin.label(function)
    return Shared(function, lambda: (code_of(function), extensions.anchored_to(function)), label)


@rule(Called)
def _describe_called(called: Called) -> object:
    """A plain function counts by name: Numba compiles its overloads, or calls it in object mode."""
    function = called.value
    if (
        isinstance(function, FunctionType)
        and (name := origin.importable_name(function))
        and not origin.is_pinned_module(name[0])
        # Object mode would copy a function of `__main__` into the code, rather than name it.
        and origin.module_name(function.__globals__) != "__main__"
    ):
        registered = extensions.anchored_to(function)
        return Shared(function, lambda: (name, registered), ".".join(name), ("called", name))
    return (function,)


def code_of(
    function: FunctionType, jitted: bool = False, frozen: Mapping[str, object] = {}
) -> tuple[object, ...]:
    """What a function does: its code, and all that it looks up."""
    defaults = (function.__defaults__, tuple((function.__kwdefaults__ or {}).items()))
    code = function.__code__
    if origin.has_pinned_code(function):
        if hasattr(function, "registry") and hasattr(function, "dispatch"):
            return ("singledispatch", function.registry)
        place = (function.__globals__["__name__"], code.co_qualname, code.co_firstlineno)
        return (place, defaults, tuple(map(lookups.cell_content, function.__closure__ or ())))

    summary = summarize(code)
    found = list(lookups.resolve(function, jitted, frozen))
    if jitted:
        found = [Named(it.label, Called(it.value)) if callable(it.value) else it for it in found]
    state = tuple(item for item in vars(function).items() if item[0] != "__wrapped__")
    return (code, function.__name__, defaults, tuple(found), state, extensions.named(summary.names))


@rule(CodeType)
def _describe_code(code: CodeType) -> object:
    return ("code", *summarize(code).content)


@rule(MethodType)
def _describe_method(method: MethodType) -> object:
    if _is_global_random_method(method):
        return _by_pickling(method)
    return ("method", method.__func__, method.__self__)


@rule(BuiltinFunctionType)
def _describe_builtin_function(function: BuiltinFunctionType) -> object:
    owner = function.__self__
    if owner is None or isinstance(owner, ModuleType):
        return _native(function, function.__qualname__)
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
