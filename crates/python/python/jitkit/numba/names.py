"""Where a function belongs: its package, and its name in the log and in the cache."""

from types import FunctionType

from numba.core import types

from jitkit.cache import Unit
from jitkit.fingerprint.origin import is_module_namespace, module_name
from jitkit.numba import internals
from jitkit.numba.request import Request


def is_in(function: FunctionType, packages: frozenset[str]) -> bool:
    """Whether `function` belongs to one of these packages or modules, named in lower case."""
    parts = module_name(function.__globals__).lower().split(".")
    return any(".".join(parts[:count]) in packages for count in range(1, len(parts) + 1))


def unit_of(request: Request) -> Unit:
    """What the log and the cache's listing call a function."""
    function, namespace = request.function, request.function.__globals__
    if not is_module_namespace(namespace):
        # Numba generates a jitclass's constructor and accessors, with the same names for all.
        if (cls := namespace.get(internals.JITCLASS_GLOBAL)) is not None:
            return Unit(_home(cls.class_type), f"{cls.class_type.class_name}.__new__")
        if request.arguments and type(request.arguments[0]) is types.ClassInstanceType:
            class_type, member = request.arguments[0].class_type, function.__code__.co_names[:1]
            return Unit(_home(class_type), ".".join((class_type.class_name, *member)), "accessor")
    return Unit(module_name(namespace), function.__qualname__)


def _home(class_type: types.ClassType) -> str:
    return module_name(class_type.methods["__init__"].__globals__)
