"""Addresses that Numba compiles into code: of native functions, large arrays and objects.

Each is described as "this address of that object", so that another process can find its own.
"""

import ctypes
import weakref
from collections.abc import Callable, Iterable, Iterator
from types import BuiltinFunctionType
from typing import Any

import numpy as np
from numba.core import types
from numba.core.ccallback import CFunc
from numba.np.ufunc import parallel

from jitkit.numba import internals


class Address:
    """The address of one kind that an object has in this process. It does not keep the object."""

    def __init__(self, kind: str, obj: Any) -> None:
        self.kind = kind
        self.value: int = _READERS[kind](obj)
        self.obj: Callable[[], Any]
        try:
            self.obj = weakref.ref(obj)
        except TypeError:
            self.obj = lambda: obj


def find(value: int, constant: object, known: Iterable[Any]) -> Address | None:
    """What `value` is the address of: the constant that is being compiled, or a `known` object.

    A `known` object matches only by its identity, and not by its data: two arrays may share their
    data in this process, and not in another.
    """
    if isinstance(constant, internals.NativeFunction):
        for name, function in tuple(vars(parallel).items()):
            if function is constant:
                return Address("thread pool", name)
    for kind in _kinds_of(constant):
        if (address := Address(kind, constant)).value == value:
            return address
    for obj in known:
        kind = "box" if type(obj) is types.ClassType and _has_box(obj) else "object"
        if (address := Address(kind, obj)).value == value:
            return address
    return None


def is_cffi_function(obj: object) -> bool:
    owner = obj.__self__ if type(obj) is BuiltinFunctionType else obj
    if type(owner).__module__ != "_cffi_backend":
        return False
    from numba.core.typing import cffi_utils

    return bool(cffi_utils.is_cffi_func(obj))


def _kinds_of(constant: object) -> Iterator[str]:
    if constant is not None:
        yield "object"
    for kind, cls in [
        ("data", np.ndarray),
        ("ctypes", internals.NativeFunction),
        ("callback", CFunc),
        ("wrapper", types.WrapperAddressProtocol),
    ]:
        if issubclass(type(constant), cls):
            yield kind
    if is_cffi_function(constant):
        yield "cffi"


def _has_box(class_type: Any) -> bool:
    return class_type.instance_type in internals.boxes()


def _native_pointer(function: Any) -> Any:
    return ctypes.cast(function, ctypes.c_void_p).value


def _thread_pool_pointer(name: str) -> Any:
    internals.launch_threads()()
    return _native_pointer(vars(parallel)[name])


def _cffi_pointer(function: Any) -> Any:
    from numba.core.typing import cffi_utils

    return cffi_utils.get_pointer(function)


_READERS: dict[str, Callable[[Any], Any]] = {
    "object": id,
    "data": lambda array: np.ndarray.view(array, np.ndarray).ctypes.data,
    "ctypes": _native_pointer,
    "thread pool": _thread_pool_pointer,
    "cffi": _cffi_pointer,
    "callback": lambda callback: callback.address,
    "wrapper": lambda wrapper: wrapper.__wrapper_address__(),
    # The Python class of a jitclass's instances.
    "box": lambda class_type: id(internals.make_box()(class_type.instance_type)),
}
