"""What machine code refers to in a way that only this process could follow.

Numba pickles an exception's class and place, a boxed value's type and an object-mode block into the
code, and it compiles in addresses. Here each becomes a random *token*, which an entry lists, and
which the loading process binds to its own object.

Numba's own cache can still be given such code. A pickle falls back to the one that Numba would have
made where its tokens are not bound, and an address still counts as a dynamic global.
"""

import io
import itertools
import operator
import os
import pickle
import re
import zlib
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

from llvmlite import binding as llvm
from llvmlite import ir
from numba.core import cgutils, serialize
from numba.core.dispatcher import LiftedCode
from numba.core.itanium_mangler import mangle
from numba.core.registry import cpu_target

from jitkit.fingerprint.origin import Origins, importable_name
from jitkit.numba import addresses, internals, pickling, rules
from jitkit.numba.addresses import Address
from jitkit.numba.extensions import is_numba_type
from jitkit.numba.recorder import Recorder

UNPICKLABLE_BLOCK = (
    "it uses dynamic globals: Numba holds an object-mode block by its address, since the function"
    " around the block cannot be pickled"
)

_TOKEN = re.compile(rb"constant_[0-9a-f]{32}")


class Place(NamedTuple):
    """Where an exception is raised, as its traceback says."""

    function: str
    filename: str
    line: int

    def __reduce__(self) -> Any:
        return tuple, (tuple(self),)


class _Call(NamedTuple):
    """Is unpickled as the result of a call."""

    function: Callable[..., Any]
    arguments: tuple[object, ...]

    def __reduce__(self) -> Any:
        return tuple(self)


class Constants:
    """The tokens are attributes of Numba's `serialize`, so that no pickle names jitkit."""

    def __init__(self, recorder: Recorder, origins: Origins) -> None:
        self._recorder = recorder
        self._origins = origins
        self._tokens: dict[object, str] = {}
        #: The innermost constant that is being compiled.
        self._constant: object = None

    def install(self) -> None:
        internals.pickle_shared.wrap(self._pickle)
        internals.pickle_once.wrap(self._pickle)
        internals.describe_exception.wrap(_mark_the_place)
        internals.lower_constant.wrap(self._lower_constant)
        internals.lower_array.wrap(self._lower_constant)
        internals.lower_address.wrap(self._lower_address)
        internals.describe_generator.wrap(_name_generator_uniquely)
        _randomize_function_ids()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=_randomize_function_ids)

    def in_code(self, object_code: bytes) -> dict[str, Any]:
        """The tokens that `object_code` holds, with their objects."""
        tokens = map(bytes.decode, _TOKEN.findall(object_code))
        return {token: self.get(token) for token in tokens if token in vars(serialize)}

    def get(self, token: str) -> Any:
        return vars(serialize).get(token)

    def bind(self, token: str, obj: object) -> None:
        vars(serialize)[token] = obj
        if type(obj) is Address:
            llvm.add_symbol(token, obj.value)

    def _token(self, obj: Any) -> str:
        key: object = obj if type(obj) is Place else id(obj)
        if type(obj) is Address:
            key = id(obj.obj()), obj.value
        if key not in self._tokens:
            self._tokens[key] = f"{internals.TOKEN_PREFIX}{os.urandom(16).hex()}"
        # Bind it every time, since a new array can take a freed one's id and address.
        self.bind(self._tokens[key], obj)
        return self._tokens[key]

    def _pickle(self, stock: Any, api: Any, obj: object) -> Any:
        if api.context.aot_mode or type(obj) is _Call:
            return stock(api, obj)
        constants, tokens, copied = self, [], []

        class Pickler(serialize.NumbaPickler):  # type: ignore[misc]
            def reducer_override(self, obj: Any) -> Any:
                if constants._needs_token(obj):
                    tokens.append(constants._token(obj))
                    return getattr, (serialize, tokens[-1])
                copied.append(obj)
                return super().reducer_override(obj)

        file = io.BytesIO()
        Pickler(file, protocol=4).dump(obj)
        for part in copied:
            self._report_copy(part)
        data: object = file.getvalue()
        if tokens:
            # Compressed, so that no file name shows in the code, which would tie it to a path.
            unpacked = _Call(zlib.decompress, (zlib.compress(serialize.dumps(obj)),))
            fallback = serialize.dumps(_Call(pickle.loads, (unpacked,)))
            is_bound = _Call(hasattr, (serialize, tokens[0]))
            data = _Call(operator.getitem, ((fallback, data), is_bound))
        return stock(api, _Call(pickle.loads, (data,)))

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
        outer, self._constant = self._constant, value
        try:
            return stock(context, builder, type_, value)
        finally:
            self._constant = outer

    def _lower_address(
        self, stock: Any, context: Any, builder: Any, intaddr: Any, info: Any
    ) -> Any:
        recording, address = self._recorder.recording, None
        is_ours = context.typing_context is cpu_target.typing_context and not context.aot_mode
        if is_ours and context.allow_dynamic_globals and type(intaddr) is int and intaddr > 0:
            with self._recorder.watcher.paused():
                known = recording.objects if recording else ()
                address = addresses.find(intaddr, self._constant, known)
        if address is None:
            if info == "with_objectmode":
                self._recorder.refuse(UNPICKLABLE_BLOCK, "move the block to a function of its own")
            return stock(context, builder, intaddr, info)
        # Through a variable, as Numba does it, so that LLVM assumes nothing about what is there.
        token, module, pointer = self._token(address), builder.module, cgutils.voidptr_t
        name = f"{internals.DYNAMIC_GLOBAL}.{token}"
        if (variable := module.globals.get(name)) is None:
            variable = ir.GlobalVariable(module, pointer, name)
            variable.linkage = "linkonce"
            variable.initializer = ir.GlobalVariable(module, ir.IntType(8), token)
        return builder.load(variable)


def _mark_the_place(stock: Any, convention: Any, *args: Any, **kwargs: Any) -> Any:
    exception, arguments, place = stock(convention, *args, **kwargs)
    return exception, arguments, place and Place(*place)


def _randomize_function_ids() -> None:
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
