"""The rules that describe code: functions, classes and modules."""

import sys
from collections.abc import Mapping
from types import (
    CodeType,
    FunctionType,
    ModuleType,
    NoneType,
)

from jitkit.numba._key import lookups, origin
from jitkit.numba._key.bytecode import summarize
from jitkit.numba._key.describe import native, rule, with_extensions
from jitkit.numba._key.extensions import extensions
from jitkit.numba._key.parts import Called, Memo, Named, Shared

_IMMUTABLE_TYPE = 1 << 8

# Documentation, places, and what fills up as an object is used.
_INCIDENTAL_MEMBERS = {
    *("__annotate__", "__annotate_func__", "__annotations__", "__annotations_cache__", "__doc__"),
    *("__dict__", "__firstlineno__", "__slotnames__", "__weakref__"),
    *("_abc_impl", "_value2member_map_"),
    *("_compiled_overloads", "_impl_cache", "_inline_overloads", "_overload_cache"),
}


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
        return native(cls, cls.__qualname__)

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
