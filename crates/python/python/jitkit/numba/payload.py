"""Compile results and libraries as bytes.

A payload is a pickle of plain data: the layout's version, the image of the library, what its tokens
and environments stand for, and the fields of the result. The last two are pickles of their own,
with handles for the objects that the trace has met. None of it names a module of ours.
"""

import copy
import functools
import pickle
import weakref
from collections.abc import Callable
from typing import Any

import numba
from numba.core import types
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher
from numba.core.environment import Environment
from numba.core.registry import cpu_target

from jitkit.cache import Lookup
from jitkit.numba import audit, internals, pickling, promises
from jitkit.numba.addresses import Address
from jitkit.numba.constants import Place
from jitkit.numba.handles import Handle, Handles
from jitkit.numba.library import LoadedLibrary, with_providers
from jitkit.numba.recorder import Frame
from jitkit.numba.request import Uncachable
from jitkit.numba.state import State
from jitkit.numba.trace import Trace

_LAYOUT = 2


class InUse(Exception):
    """The entry's code is in this process already, bound to other objects with the same content."""


class LoadedResult(CompileResult):  # type: ignore[misc]
    """A result from the cache. What only a compile leaves behind is compiled on demand."""

    state: State
    trace: "weakref.ref[Trace]"

    @property
    def metadata(self) -> Any:
        return self._from_recompiled("metadata")

    @property
    def type_annotation(self) -> Any:
        return self._from_recompiled("type_annotation")

    def _from_recompiled(self, name: str) -> Any:
        # Numba looks for a place to note its timers in every result.
        if self.state.recorder.top or self._recompiled is None:
            return None
        return getattr(self._recompiled, name)

    @functools.cached_property
    def _recompiled(self) -> Any:
        trace = self.trace()
        if trace is None or not hasattr(trace.request.owner, internals.function_compiler.name):
            return None
        owner, _, arguments, return_type, *_ = trace.request
        with numba.core.compiler_lock.global_compiler_lock, promises.keeping(trace) as frozen:
            self.state.refresh.catch_up()
            with self.state.recorder.within(Frame({}, frozen=frozen, is_muted=True)):
                compiler = internals.function_compiler(owner)
                return internals.compile_afresh(compiler)(arguments, return_type)


def load(found: Lookup, rebuild: Callable[[bytes], Any]) -> Any:
    """What `rebuild` makes of the first payload that it can use, or `None`. Raises `InUse`."""
    while found.payload is not None:
        try:
            return rebuild(found.payload)
        except InUse:
            raise
        except Exception as error:
            found.reject(str(error))
    return None


class Codec:
    """Makes and reads the payloads that go with one trace."""

    def __init__(self, state: State, trace: Trace) -> None:
        self._state = state
        self._trace = trace
        self._handles = Handles(trace)

    def reduce_result(self, result: Any) -> bytes:
        """Raises `Uncachable`."""
        descriptors = internals.generator_descriptors(cpu_target.target_context)
        generator = descriptors.get(result.signature.return_type)
        fields = {
            "fndesc": _without_typing(result.fndesc),
            "signature": result.signature,
            "objectmode": result.objectmode,
            "lifted": result.lifted,
        }
        seconds = {trace.digest: trace.seconds for _, trace in self._trace.with_callees()}
        rest = (fields, generator and _without_typing(generator[0]), seconds)
        return self._dumps(result.library, rest, result)

    def rebuild_result(self, payload: bytes) -> Any:
        context = cpu_target.target_context
        library, environments, (fields, generator, seconds) = self._loads(payload)
        for _, trace in self._trace.with_callees():
            trace.seconds = trace.seconds or seconds.get(trace.digest, 0.0)
        environment = environments[fields["fndesc"].env_name]
        result = LoadedResult(
            **dict.fromkeys(("typing_error", "call_helper", "metadata", "type_annotation")),
            **fields,
            typing_context=context.typing_context,
            target_context=context,
            library=library,
            environment=environment,
            entry_point=context.get_executable(library, fields["fndesc"], environment),
            reload_init=[],
            referenced_envs=library.environments,
        )
        result.state, result.trace = self._state, weakref.ref(self._trace)
        return_type = result.signature.return_type
        if isinstance(return_type, types.Generator) and generator:
            context.insert_generator(return_type, generator, [result.library])
        return result

    def reduce_library(self, library: Any) -> bytes:
        audit.check_library(library)
        return self._dumps(library, None, None)

    def rebuild_library(self, payload: bytes) -> LoadedLibrary:
        return self._loads(payload)[0]

    def _dumps(self, library: Any, rest: object, result: Any) -> bytes:
        image = self._state.linker.capture(library)
        images = with_providers(image)
        in_code = self._state.constants.in_code(b"".join(part["object_code"] for part in images))
        places = {
            token: self._handles.anchor(place)
            for token, place in in_code.items()
            if type(place) is Place
        }
        pointers = {
            token: self._pointer(address)
            for token, address in in_code.items()
            if type(address) is Address
        }
        others = in_code.keys() - places.keys() - pointers.keys()
        tokens = {token: self._pack(in_code[token]) for token in sorted(others)}

        found = {
            name: internals.environments()[name] for part in images for name in part["environments"]
        }
        if result is not None:
            found[result.fndesc.env_name] = result.environment
        # Only code in object mode reads the globals of its environment.
        with_globals = result.environment if result is not None and result.objectmode else None
        environments = {
            name: (
                self._pack(_content(environment, environment is with_globals)),
                environment is with_globals,
            )
            for name, environment in found.items()
        }
        parts = (_LAYOUT, image, places, pointers, tokens, environments, self._pack(rest)[0])
        return pickle.dumps(parts, protocol=5)

    def _loads(self, payload: bytes) -> tuple[LoadedLibrary, dict[str, Any], Any]:
        layout, *parts = pickle.loads(payload)
        if layout != _LAYOUT:
            raise ValueError(f"its payload has layout {layout}")
        image, places, pointers, tokens, stored_environments, rest = parts
        constants, memo = self._state.constants, internals.environments()

        # Callers that were stored by one process share the code of their callees, with its tokens.
        bindings: dict[str, object] = {
            token: self._handles.place(*anchor) for token, anchor in places.items()
        }
        if any(constants.get(token) not in (None, place) for token, place in bindings.items()):
            raise InUse
        pointees = []
        for token, (kind, data) in pointers.items():
            pointees.append(self._unpack(data))
            address, present = Address(kind, pointees[-1]), constants.get(token)
            if present is not None and present.value != address.value:
                raise InUse
            bindings[token] = address
        for token, (data, used) in tokens.items():
            if constants.get(token) is None:
                bindings[token] = self._unpack(data)
            else:
                self._expect_same(constants.get(token), used)
        environments = {}
        for name, ((data, used), has_globals) in stored_environments.items():
            if (environment := memo.get(name)) is None:
                namespace, values = self._unpack(data) if data else ({}, [])
                environment = Environment(namespace)
                environment.env_name, environment.consts[:] = name, values
            else:
                self._expect_same(_content(environment, has_globals), used)
            environments[name] = environment

        memo.update(environments)
        for token, obj in bindings.items():
            constants.bind(token, obj)
        rest = self._unpack(rest)
        library = self._state.linker.link(cpu_target.target_context.codegen(), image)
        library.pointees = pointees
        return library, environments, rest

    def _pointer(self, address: Address) -> tuple[str, bytes]:
        """A copy of an array or of a native function would be at another address."""
        obj = address.obj()
        if id(obj) not in self._handles.by_id and not isinstance(obj, Dispatcher | str):
            raise Uncachable(audit.NO_ADDRESS)
        return address.kind, self._pack(obj)[0]

    def _expect_same(self, present: object, used: list[Handle]) -> None:
        try:
            if used and self._objects(self._pack(present)[1]) != self._objects(used):
                raise InUse
        except Uncachable:
            raise InUse from None

    def _objects(self, handles: list[Handle]) -> set[int]:
        return {id(self._handles.resolve(handle)) for handle in handles}

    def _pack(self, value: object) -> tuple[bytes, list[Handle]]:
        return (
            (b"", [])
            if value is None
            else pickling.dumps(value, self._handles.by_id, self._state.origins)
        )

    def _unpack(self, data: bytes) -> Any:
        return pickling.loads(data, self._handles.resolve) if data else None


def _content(environment: Any, has_globals: bool) -> object:
    if not (has_globals or environment.consts):
        return None
    return environment.globals if has_globals else {}, environment.consts


def _without_typing(descriptor: Any) -> Any:
    descriptor = copy.copy(descriptor)
    descriptor.typemap = descriptor.calltypes = None
    return descriptor
