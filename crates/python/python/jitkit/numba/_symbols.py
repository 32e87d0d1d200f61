"""Names in machine code that mean the same in every process, or nothing in any other."""

import functools
import itertools
import os
import uuid
import weakref
from typing import Any

from llvmlite import binding as llvm
from llvmlite import ir
from numba.cloudpickle import cloudpickle
from numba.core import types
from numba.core.base import BaseContext
from numba.core.bytecode import FunctionIdentity
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.generators import GeneratorDescriptor
from numba.core.itanium_mangler import mangle

OBJECT_PREFIX = "jitkit.object."

_objects = weakref.WeakValueDictionary[str, Any]()
_symbol_of = weakref.WeakKeyDictionary[Any, str]()

# Machine code names a live object by a random token, which one of these tables resolves: in the
# pickle of a class from `__main__`, of a dispatcher or of an intrinsic, or as a symbol.
_TABLES: dict[str, Any] = {
    "class": cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID,
    "dispatcher": Dispatcher._memo,
    "intrinsic": _Intrinsic._memo,
    "symbol": _objects,
}

#: A table, a token, and the object that it stands for.
Token = tuple[str, str, object]


def tokens_in(object_code: bytes, known: set[int]) -> list[Token]:
    """The tokens that `object_code` holds for the objects with these ids."""
    return [
        (table, token, obj)
        for table, objects in _TABLES.items()
        for token, obj in list(objects.items())
        if id(obj) in known and token.encode() in object_code
    ]


def bind(tokens: list[Token]) -> None:
    """Make another process's tokens stand for this one's objects."""
    for table, token, obj in tokens:
        if _TABLES[table].setdefault(token, obj) is not obj:
            raise ValueError(f"its code is in use for another {obj!r} with the same content")
        if table == "symbol":
            llvm.add_symbol(token, id(obj))


def patch() -> None:
    """Make Numba emit names that can be stored."""
    _draw_ids()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_draw_ids)
    _name_generators_uniquely()
    _refer_to_dispatchers_by_symbol()


def _draw_ids() -> None:
    """Numba tells functions apart by a number, which it counts from 1 in every process."""
    FunctionIdentity._unique_ids = itertools.count(int.from_bytes(os.urandom(8)))


def _name_generators_uniquely() -> None:
    """A generator's `next` lacks that number, and relies on an address in the name of its type."""
    stock = GeneratorDescriptor.from_generator_fndesc

    def from_generator_fndesc(func_ir: Any, fndesc: Any, gentype: Any, mangler: Any) -> Any:
        def numbered(name: str, argtypes: Any, *, abi_tags: Any = (), uid: Any = None) -> Any:
            return (mangler or mangle)(name, argtypes, abi_tags=abi_tags, uid=fndesc.uid)

        return stock(func_ir, fndesc, gentype, numbered)

    GeneratorDescriptor.from_generator_fndesc = staticmethod(from_generator_fndesc)


def _refer_to_dispatchers_by_symbol() -> None:
    """Numba compiles in the address of a jitted function that is passed on as a value."""
    stock = BaseContext.get_constant_generic

    @functools.wraps(stock)
    def get_constant_generic(self: Any, builder: Any, ty: Any, val: Any) -> Any:
        if type(ty) is not types.Dispatcher or not self.allow_dynamic_globals or self.aot_mode:
            return stock(self, builder, ty, val)
        if val not in _symbol_of:
            _symbol_of[val] = OBJECT_PREFIX + uuid.uuid4().hex
            bind([("symbol", _symbol_of[val], val)])
        name, module = _symbol_of[val], builder.module
        symbol = module.globals.get(name) or ir.GlobalVariable(module, ir.IntType(8), name)
        return builder.bitcast(symbol, self.get_value_type(types.voidptr))

    BaseContext.get_constant_generic = get_constant_generic
