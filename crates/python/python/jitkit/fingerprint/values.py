"""The rules for Python's and NumPy's kinds of object. None of them runs foreign code."""

import contextlib
import copyreg
import ctypes
import enum
import functools
import gc
import logging
import os
import sys
import threading
import weakref
from collections.abc import Callable, Mapping
from hashlib import sha256
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

from jitkit.fingerprint import impure
from jitkit.fingerprint.graph import Graph, Rule
from jitkit.fingerprint.lookups import Absent, cell_content
from jitkit.fingerprint.origin import importable_name, module_name
from jitkit.fingerprint.plain import encode_plain

#: Running code that reaches a larger array than this is not worth the hashing.
_MAX_ARRAY_BYTES = 16 << 20
_IMMUTABLE_TYPE = 1 << 8
_CACHED_FUNCTION = type(functools.cache(len))
_METHODS = (FunctionType, staticmethod, classmethod, property, functools.cached_property)
# Pinned bases that read no attribute of their subclasses.
_INERT_BASES = {"abc", "builtins", "collections.abc", "typing", "_thread"}
# Documentation, places, and what fills up as a class is used.
_INCIDENTAL_MEMBERS = {
    *("__annotate__", "__annotate_func__", "__annotations__", "__annotations_cache__", "__doc__"),
    *("__dict__", "__firstlineno__", "__slotnames__", "__weakref__"),
    *("_abc_impl", "_value2member_map_"),
}


def pinned(graph: Graph, obj: object, module: str, name: str) -> object:
    """A function or a class that its name stands for, with what the host attaches to it."""
    if graph.is_running and (reason := impure.why(module, name, graph.names[True])):
        return graph.opaque(reason)
    if attached := graph.attachments(obj):
        graph.node(obj, lambda: (module, name, attached), f"the overload of {name}")
    return f"{module}.{name}"


def _native(graph: Graph, obj: object, name: str) -> object:
    """An object of a compiled module: its name, and for running code that module's file."""
    stated = getattr(obj, "__module__", None)
    if not graph.is_running or graph.origins.is_pinned_module(stated):
        return pinned(graph, obj, str(stated), name)
    home = graph.origins.native_home(obj, name)
    if home is None:
        return graph.opaque(f"a native {type(obj).__qualname__} from no known file")
    if graph.origins.is_pinned_module(home):
        return pinned(graph, obj, home, name)
    return (pinned(graph, obj, home, name), graph.origins.file_digest(home))


def _module(graph: Graph, module: ModuleType) -> object:
    """A module that is used as a value."""
    name = module_name(vars(module))
    is_foreign = not graph.origins.is_pinned_module(name)
    members = functools.partial(vars, module)
    return graph.node(module, lambda: name, name, members=members, is_foreign=is_foreign)


def _function(graph: Graph, function: FunctionType) -> object:
    if not graph.origins.has_pinned_code(function):
        return graph.function(function)
    module, code = function.__globals__["__name__"], function.__code__
    if graph.origins.pinned_name(function) or not (function.__closure__ or "<" in code.co_qualname):
        return pinned(graph, function, module, code.co_qualname)
    attached = graph.attachments(function)

    def parts() -> object:
        # Nobody watches pinned code, so what a decorator has closed over counts at once.
        if "dispatch" in vars(function) and "registry" in vars(function):
            return (vars(function)["registry"], attached)
        cells = tuple(map(cell_content, function.__closure__ or ()))
        # One function may define several of one name.
        identity = (module, code.co_qualname, code.co_firstlineno, code.co_code)
        return (identity, function.__defaults__, cells, attached)

    return graph.node(function, parts, f"{module}.{code.co_qualname}", is_data=True)


def _class(graph: Graph, cls: type) -> object:
    if graph.origins.pinned_name(cls):
        return pinned(graph, cls, cls.__module__, cls.__qualname__)
    if cls.__flags__ & _IMMUTABLE_TYPE:
        return _native(graph, cls, cls.__qualname__)
    name = f"{module_name({'__name__': cls.__module__})}.{cls.__qualname__}"
    attached = graph.attachments(cls)

    def parts() -> object:
        is_read_whole = _is_read_by_pinned_code(graph, cls)
        members = tuple(
            (name, value)
            for name, value in vars(cls).items()
            if (is_read_whole or type(value) in _METHODS) and name not in _INCIDENTAL_MEMBERS
        )
        # A pickle names a class that can be imported, and copies any other.
        is_importable = importable_name(cls) is not None
        return (name, is_importable, type(cls), cls.__bases__, members, attached)

    def members() -> Mapping[str, object]:
        if "__subclasses__" in graph.names[True]:
            return {**vars(cls), "__subclasses__": tuple[type, ...](type.__subclasses__(cls))}
        return vars(cls)

    return graph.node(cls, parts, name, members=members)


def _is_read_by_pinned_code(graph: Graph, cls: type) -> bool:
    """Whether a pinned base may read attributes that no foreign code names."""
    modules = {base.__module__ for base in cls.__mro__} - _INERT_BASES
    return any(map(graph.origins.is_pinned_module, modules))


def _instance(graph: Graph, obj: Any) -> object:
    """An object that no other rule is about."""
    cls = type(obj)
    if any(obj is stream for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)):
        return _service(graph, obj)
    if cls is _CACHED_FUNCTION:
        return _cached_function(graph, obj)
    if obj is os.environ:
        return "the environment, which the watcher sees to"
    native = next(base for base in cls.__mro__ if _is_native(base))
    if native is cls and callable(obj) and (name := _global_name(graph, obj)):
        return _native(graph, obj, name)
    attached, is_whole = graph.attachments(obj), _is_read_by_pinned_code(graph, cls)

    def parts() -> object:
        state = tuple(attributes(obj).items()) if is_whole else ()
        return (cls, _native_content(graph, obj, native), state, attached)

    return graph.node(obj, parts, members=lambda: attributes(obj), is_data=True)


def _is_native(cls: type) -> bool:
    """Whether the instances of `cls` have content besides their attributes, or it is `object`."""
    if cls.__flags__ & _IMMUTABLE_TYPE:
        return cls is object or cls.__basicsize__ > object.__basicsize__ or cls.__itemsize__ > 0
    # A class of a compiled module can be mutable too, but it has a constructor of its own.
    constructor = vars(cls).get("__new__")
    return type(constructor) is BuiltinFunctionType and constructor.__self__ is cls


def _global_name(graph: Graph, obj: Any) -> str | None:
    """The name of a native function, such as a ufunc or one of Cython's."""
    if type(obj).__name__ in ("ufunc", "cython_function_or_method", "fused_cython_function"):
        return str(obj.__name__)
    if type(obj).__name__ == "_ArrayFunctionDispatcher":
        return str(obj.__qualname__)
    return None


def _native_content(graph: Graph, obj: Any, native: type[Any]) -> object:
    if native is object or native is threading.local:
        return None
    if native in _CONTENTS:
        return _CONTENTS[native](obj)
    if graph.origins.is_pinned_module(type(obj).__module__):
        # What `pickle` would save of an object of the standard library or of NumPy.
        with contextlib.suppress(Exception):
            reducer = copyreg.dispatch_table.get(type(obj))
            recipe = reducer(obj) if reducer else obj.__reduce_ex__(4)
            if type(recipe) is str:
                return recipe
            return (recipe[:3], *(tuple(items or ()) for items in recipe[3:5]))
    elif "__get__" in vars(native):
        # A descriptor of a compiled module is code, as a method is.
        return None
    elif issubclass(native, dict):
        return (tuple(native.items(obj)), getattr(obj, "default_factory", None))
    elif issubclass(native, BaseException):
        return obj.args
    return graph.opaque(f"an object of type {type(obj).__qualname__}")


def _in_order(items: Any) -> tuple[object, ...]:
    """An order that seldom differs between processes. Where it does, that costs a miss."""

    def rough(value: Any) -> tuple[str, str]:
        is_named = isinstance(value, type | FunctionType)
        name = value.__qualname__ if is_named else attributes(value).get("name")
        return type(value).__name__, encode_plain(value) or encode_plain(name) or ""

    return tuple(sorted(items, key=rough))


_CONTENTS: dict[type, Callable[[Any], object]] = {
    bytearray: lambda it: bytes(memoryview(it)),
    bytes: lambda it: bytes(memoryview(it)),
    complex: lambda it: complex.__complex__(it),
    dict: lambda it: tuple(dict.items(it)),
    float: float.__float__,
    frozenset: lambda it: _in_order(frozenset.__iter__(it)),
    int: lambda it: int.__add__(it, 0),
    list: lambda it: tuple(list.__iter__(it)),
    set: lambda it: _in_order(set.__iter__(it)),
    str: lambda it: str.__add__(it, "")[:],
    tuple: lambda it: tuple(tuple.__iter__(it)),
}


def attributes(obj: object) -> dict[str, Any]:
    """An instance's own attributes, slots included, with no call of its `__getattribute__`."""
    cls = type(obj)
    reader: Any = threading.local if issubclass(cls, threading.local) else object
    found: dict[str, Any] = {}
    if cls.__dictoffset__ or reader is not object:
        with contextlib.suppress(AttributeError, TypeError):
            found = dict(reader.__getattribute__(obj, "__dict__"))
    for base in cls.__mro__:
        if vars(base).get("__slots__"):
            for name, slot in vars(base).items():
                if type(slot) is MemberDescriptorType:
                    with contextlib.suppress(AttributeError):
                        found[name] = slot.__get__(obj)
    return found


def _cached_function(graph: Graph, function: Any) -> object:
    """A `functools.cache` counts by its contents. Later additions come from watched code."""
    attached, held = graph.attachments(function), list[object]()

    def parts() -> object:
        if graph.is_running and not held:
            is_ours = (vars(function), function.__wrapped__, type(function))
            others = [
                referent
                for referent in gc.get_referents(function)
                if all(referent is not x for x in is_ours)
            ]
            memo = [referent for referent in others if type(referent) is dict]
            # An unbounded cache is a dict of results. A bounded one lists its keys and results.
            is_bounded = function.cache_parameters()["maxsize"] is not None
            listed = [
                referent
                for referent in others
                if type(referent) is not object and referent is not memo[-1]
            ]
            held.append(tuple(listed) if is_bounded else tuple(memo[-1].items()))
        return (function.__wrapped__, tuple(held), attached)

    return graph.node(function, parts, is_data=True)


def _container(graph: Graph, obj: Any) -> object:
    kind = type(obj)
    if obj is sys.modules:
        return graph.opaque("the table of modules")
    if kind not in _CONTENTS:
        return _instance(graph, obj)
    return graph.node(obj, lambda: (kind.__name__, _CONTENTS[kind](obj)), is_data=True)


def _immutable(graph: Graph, obj: Any) -> object:
    """A named tuple or a frozen set. It has no node, so that equal ones are encoded alike."""
    base = tuple if isinstance(obj, tuple) else frozenset
    return (type(obj), _CONTENTS[base](obj), tuple(attributes(obj).items()))


def _member(graph: Graph, member: enum.Enum) -> object:
    state = attributes(member)
    public = tuple(item for item in state.items() if not item[0].startswith("_"))
    return (type(member), state.get("_name_"), state.get("_value_"), public)


def array(graph: Graph, obj: np.ndarray, is_copied: bool = True) -> object:
    """An array. Unless the compiler copies it into the code, its content counts only for Python."""

    def parts() -> object:
        plain = np.ndarray.view(obj, np.ndarray)
        content: object = None
        if not (is_copied or graph.is_running):
            content = plain.strides
        elif plain.nbytes > _MAX_ARRAY_BYTES:
            content = graph.opaque("a large array")
        elif plain.dtype.kind in "OT":
            content = tuple(plain.flat)
        else:
            content = sha256(plain.tobytes()).digest()
        flags = plain.flags
        layout = (plain.shape, flags.c_contiguous, flags.f_contiguous, flags.aligned)
        return (type(obj), plain.dtype, layout, content, tuple(attributes(obj).items()))

    return graph.node(obj, parts, is_data=True)


def _dtype(graph: Graph, dtype: np.dtype) -> object:
    fields = tuple(field[0] for field in (dtype.fields or {}).values())
    return (repr(dtype), dtype.str, dtype.metadata, fields, dtype.subdtype)


def _builtin(graph: Graph, function: BuiltinFunctionType) -> object:
    owner = function.__self__
    if owner is None or type(owner) is ModuleType:
        return _native(graph, function, function.__qualname__)
    return _method(graph, function)


def _method(graph: Graph, method: Any) -> object:
    module = type(method.__self__).__module__
    if module == "random" or module.startswith("numpy.random"):
        # `np.random.rand` is a method of a generator whose state no compiler looks at.
        return pinned(graph, method, module, method.__name__)
    return (getattr(method, "__func__", None) or method.__name__, method.__self__)


def _logger(graph: Graph, logger: logging.Logger) -> object:
    def parts() -> object:
        levels = (logger.getEffectiveLevel(), logger.disabled, logger.manager.disable)
        return (logger.name, graph.is_running and levels)

    return graph.node(logger, parts, is_data=True)


def _service(graph: Graph, service: object) -> object:
    """An object that code uses but that cannot affect its result, such as a lock or stdout."""
    return graph.node(service, lambda: "service")


def _native_library(graph: Graph, library: object) -> object:
    return graph.node(library, lambda: graph.opaque("a native library"), is_data=True)


RULES: dict[type, Rule] = {
    object: _instance,
    type: _class,
    Absent: lambda graph, _: "absent",
    BuiltinFunctionType: _builtin,
    CodeType: lambda graph, code: graph.rules.summary(code)[:2],
    FunctionType: _function,
    MappingProxyType: lambda graph, proxy: tuple(proxy.items()),
    MethodType: _method,
    ModuleType: _module,
    classmethod: lambda graph, method: ("class method", method.__func__),
    staticmethod: lambda graph, method: ("static method", method.__func__),
    property: lambda graph, prop: (type(prop), prop.fget, prop.fset, prop.fdel),
    ctypes.CDLL: _native_library,
    enum.Enum: _member,
    functools.cached_property: lambda graph, prop: (type(prop), prop.func),
    logging.Logger: _logger,
    np.dtype: _dtype,
    np.generic: lambda graph, scalar: (scalar.dtype, scalar.tobytes()),
    np.ndarray: array,
    weakref.ref: lambda graph, ref: ("weak", weakref.ref.__call__(ref)),
    **dict.fromkeys(
        (GetSetDescriptorType, MemberDescriptorType), lambda graph, slot: slot.__name__
    ),
    **dict.fromkeys((bytearray, dict, list, set), _container),
    **dict.fromkeys((frozenset, tuple), _immutable),
    **dict.fromkeys((type(threading.Lock()), type(threading.RLock())), _service),
}
