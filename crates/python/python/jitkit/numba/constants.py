"""What machine code refers to in a way that only this process could follow.

Numba pickles an exception's class and place, a boxed value's type and an object-mode block into the
code, and it compiles in the address of a jitted function that is passed on. Here each becomes a
random *token*, which an entry lists, and which the loading process binds to its own object.
"""

import io
import itertools
import os
import pickle
import re
from types import FunctionType
from typing import Any, NamedTuple

from llvmlite import binding as llvm
from llvmlite import ir
from numba.core import serialize, types
from numba.core.dispatcher import Dispatcher, LiftedCode
from numba.core.itanium_mangler import mangle

from jitkit.fingerprint.origin import Origins, importable_name
from jitkit.numba import internals, pickling, rules
from jitkit.numba.extensions import is_numba_type
from jitkit.numba.recorder import Recorder

_TOKEN = re.compile(rb"constant_[0-9a-f]{32}")


class Place(NamedTuple):
    """Where an exception is raised, as its traceback says."""

    function: str
    filename: str
    line: int


class _Pickled(NamedTuple):
    """Gives Numba a pickle that has been made already."""

    data: bytes

    def __reduce__(self) -> Any:
        return pickle.loads, (self.data,)


class Constants:
    """The table of tokens."""

    def __init__(self, recorder: Recorder, origins: Origins) -> None:
        self._recorder = recorder
        self._origins = origins
        # A class, since a pickle can name one. It is filed with Numba, so no payload names us.
        self._table = type("Constants", (), {"__module__": serialize.__name__})
        self._tokens: dict[object, str] = {}

    def install(self) -> None:
        vars(serialize)[self._table.__name__] = self._table
        internals.pickle_shared.wrap(self._pickle)
        internals.pickle_once.wrap(self._pickle)
        internals.describe_exception.wrap(_mark_the_place)
        internals.lower_constant.wrap(self._lower_constant)
        internals.describe_generator.wrap(_name_generator_uniquely)
        _draw_ids()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=_draw_ids)

    def in_code(self, object_code: bytes) -> dict[str, Any]:
        """The tokens that `object_code` holds, with their objects."""
        tokens = map(bytes.decode, _TOKEN.findall(object_code))
        return {it: self.get(it) for it in tokens if it in vars(self._table)}

    def get(self, token: str) -> Any:
        return getattr(self._table, token, None)

    def bind(self, token: str, obj: Any) -> None:
        setattr(self._table, token, staticmethod(obj))
        if isinstance(obj, Dispatcher):
            llvm.add_symbol(token, id(obj))

    def _token(self, obj: object) -> str:
        key = obj if type(obj) is Place else id(obj)
        if key not in self._tokens:
            self._tokens[key] = f"constant_{os.urandom(16).hex()}"
            self.bind(self._tokens[key], obj)
        return self._tokens[key]

    def _pickle(self, stock: Any, api: Any, obj: object) -> Any:
        if api.context.aot_mode or type(obj) is _Pickled:
            return stock(api, obj)
        constants, copied = self, []

        class Pickler(serialize.NumbaPickler):  # type: ignore[misc]
            def reducer_override(self, obj: Any) -> Any:
                if constants._needs_token(obj):
                    return getattr, (constants._table, constants._token(obj))
                copied.append(obj)
                return super().reducer_override(obj)

        file = io.BytesIO()
        Pickler(file, protocol=4).dump(obj)
        for it in copied:
            self._report_copy(it)
        return stock(api, _Pickled(file.getvalue()))

    def _needs_token(self, obj: Any) -> bool:
        if is_numba_type(obj):
            return rules.has_identity(obj) or bool(rules.ADDRESS.search(obj.name))
        is_special = type(obj) is Place or LiftedCode in type(obj).__mro__
        return is_special or pickling.has_identity(obj, self._origins)

    def _report_copy(self, obj: Any) -> None:
        if type(obj) is FunctionType:
            is_by_name = importable_name(obj) and obj.__module__ != "__main__"
            if not (is_by_name or self._origins.has_pinned_code(obj)):
                self._recorder.emit("ran", obj.__code__, obj.__globals__)
        elif not self._origins.is_pinned_module(type(obj).__module__):
            self._recorder.emit("pickled", obj)

    def _lower_constant(
        self, stock: Any, context: Any, builder: Any, type_: Any, value: Any
    ) -> Any:
        is_passed_on = type(type_) is types.Dispatcher and isinstance(value, Dispatcher)
        if not is_passed_on or not context.allow_dynamic_globals or context.aot_mode:
            return stock(context, builder, type_, value)
        name, module = self._token(value), builder.module
        symbol = module.globals.get(name) or ir.GlobalVariable(module, ir.IntType(8), name)
        return builder.bitcast(symbol, context.get_value_type(types.voidptr))


def _mark_the_place(stock: Any, convention: Any, *args: Any, **kwargs: Any) -> Any:
    exception, arguments, place = stock(convention, *args, **kwargs)
    is_marked = place is not None and not convention.context.aot_mode
    return exception, arguments, Place(*place) if is_marked else place


def _draw_ids() -> None:
    """Numba tells functions apart by a number, which it counts from 1 in every process."""
    ids = itertools.count(int.from_bytes(os.urandom(8)))
    internals.function_ids.set(internals.function_ids.owner, ids)


def _name_generator_uniquely(
    stock: Any, func_ir: Any, fndesc: Any, gentype: Any, mangler: Any
) -> Any:
    """A generator's `next` lacks that number, and relies on an address in the name of its type."""

    def numbered(name: str, argtypes: Any, *, abi_tags: Any = (), uid: Any = None) -> Any:
        return (mangler or mangle)(name, argtypes, abi_tags=abi_tags, uid=fndesc.uid)

    return stock(func_ir, fndesc, gentype, numbered)
