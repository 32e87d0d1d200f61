"""Compile results and libraries as bytes.

A payload is a pickle of plain data: the layout's version, the image of the library, what its tokens
and environments stand for, and the fields of the result. The last two are pickles of their own,
with handles for the objects that the trace has met. None of it names a module of ours.
"""

import copy
import functools
import os
import pickle
import weakref
from collections.abc import Callable
from types import CodeType
from typing import Any

import numba
from numba.core import types
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher
from numba.core.environment import Environment
from numba.core.registry import cpu_target

from jitkit.cache import Lookup
from jitkit.fingerprint.code import nested
from jitkit.numba import audit, internals, pickling, promises
from jitkit.numba.addresses import Address
from jitkit.numba.constants import Place
from jitkit.numba.library import LoadedLibrary, with_providers
from jitkit.numba.recorder import Frame
from jitkit.numba.request import Uncachable
from jitkit.numba.state import State
from jitkit.numba.trace import Trace

_LAYOUT = 2
_NUMBA = os.path.dirname(numba.__file__) + os.sep

#: The way to a callee's trace; a place among its objects or arguments; and `object`, `argument`, or
#: `globals` for those of the function that is there.
_Handle = tuple[tuple[int, ...], int, str]


class InUse(Exception):
    """The entry's code is in this process already, bound to other objects with the same content."""


class LoadedResult(CompileResult):  # type: ignore[misc]
    """A result from the cache. What only a compile leaves behind is compiled on demand."""

    state: State
    trace: "weakref.ref[Trace]"

    @property
    def metadata(self) -> Any:
        return self._of_twin("metadata")

    @property
    def type_annotation(self) -> Any:
        return self._of_twin("type_annotation")

    def _of_twin(self, name: str) -> Any:
        # Numba looks for a place to note its timers in every result.
        return None if self.state.recorder.top or self._twin is None else getattr(self._twin, name)

    @functools.cached_property
    def _twin(self) -> Any:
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
        seconds = {it.digest: it.seconds for _, it in self._trace.with_callees()}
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
        in_code = self._state.constants.in_code(b"".join(it["object_code"] for it in images))
        places = {token: self._anchors(it) for token, it in in_code.items() if type(it) is Place}
        pointers = {
            token: self._pointer(it) for token, it in in_code.items() if type(it) is Address
        }
        others = in_code.keys() - places.keys() - pointers.keys()
        tokens = {token: self._pack(in_code[token]) for token in sorted(others)}

        found = {
            name: internals.environments()[name] for it in images for name in it["environments"]
        }
        if result is not None:
            found[result.fndesc.env_name] = result.environment
        # Only code in object mode reads the globals of its environment.
        has_globals = result.environment if result is not None and result.objectmode else None
        environments = {
            name: (self._pack(_content(it, it is has_globals)), it is has_globals)
            for name, it in found.items()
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
        bindings: dict[str, object] = {token: self._place(*it) for token, it in places.items()}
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
        if id(obj) not in self._handles and not isinstance(obj, Dispatcher | str):
            raise Uncachable(audit.NO_ADDRESS)
        return address.kind, self._pack(obj)[0]

    def _expect_same(self, present: object, used: list[_Handle]) -> None:
        try:
            if used and self._objects(self._pack(present)[1]) != self._objects(used):
                raise InUse
        except Uncachable:
            raise InUse from None

    def _objects(self, handles: list[_Handle]) -> set[int]:
        return {id(self._resolve(it)) for it in handles}

    def _pack(self, value: object) -> tuple[bytes, list[_Handle]]:
        return (
            (b"", [])
            if value is None
            else pickling.dumps(value, self._handles, self._state.origins)
        )

    def _unpack(self, data: bytes) -> Any:
        return pickling.loads(data, self._resolve) if data else None

    @functools.cached_property
    def _handles(self) -> dict[int, _Handle]:
        # A copy of an argument's type may not equal it, as when a default is NaN.
        arguments = enumerate(self._trace.request.arguments)
        handles: dict[int, _Handle] = {id(it): ((), i, "argument") for i, it in arguments}
        for path, trace in self._trace.with_callees():
            for index, obj in enumerate(trace.objects):
                handles.setdefault(id(obj), (path, index, "object"))
            for function in trace.bodies:
                handles.setdefault(
                    id(function.__globals__), (*handles[id(function)][:2], "globals")
                )
        return handles

    def _resolve(self, handle: _Handle) -> Any:
        path, index, kind = handle
        if kind == "argument":
            return self._trace.request.arguments[index]
        obj = functools.reduce(lambda it, i: it.callees()[i], path, self._trace).objects[index]
        return obj.__globals__ if kind == "globals" else obj

    @functools.cached_property
    def _lines(self) -> dict[tuple[str, int | None], list[tuple[_Handle, int, int]]]:
        """The instructions on each line of the code that was compiled or run."""
        lines: dict[tuple[str, int | None], list[tuple[_Handle, int, int]]] = {}
        for function in {
            it: None for _, trace in self._trace.with_callees() for it in trace.bodies
        }:
            for number, code in enumerate(nested(function.__code__)):
                for start, _, line in code.co_lines():
                    anchor = self._handles[id(function)], number, start
                    lines.setdefault((code.co_filename, line), []).append(anchor)
        return lines

    def _anchors(self, place: Place) -> tuple[Any, ...]:
        """A place by the instructions that stand there, since those move with it."""
        function, filename, line = place
        if filename.startswith(_NUMBA) and (filename, line) not in self._lines:
            return function, filename.removeprefix(_NUMBA), line, None
        return function, filename, line, self._lines.get((filename, line), [])

    def _place(self, function: str, filename: str, line: int, anchors: Any) -> Place:
        if not anchors:
            return Place(function, _NUMBA + filename if anchors is None else filename, line)
        found = set()
        for (handle, number), starts in _grouped(anchors).items():
            code = list(nested(self._resolve(handle).__code__))[number]
            found |= {(code.co_filename, it) for it in _lines_at(code, starts)}
        if len(found) != 1:
            raise ValueError("a line that can raise has been split")
        return Place(function, *found.pop())


def _grouped(anchors: list[tuple[_Handle, int, int]]) -> dict[tuple[_Handle, int], set[int]]:
    groups: dict[tuple[_Handle, int], set[int]] = {}
    for handle, number, start in anchors:
        groups.setdefault((handle, number), set()).add(start)
    return groups


def _lines_at(code: CodeType, offsets: set[int]) -> set[Any]:
    return {
        line for start, end, line in code.co_lines() if not offsets.isdisjoint(range(start, end, 2))
    }


def _content(environment: Any, has_globals: bool) -> object:
    if not (has_globals or environment.consts):
        return None
    return environment.globals if has_globals else {}, environment.consts


def _without_typing(descriptor: Any) -> Any:
    descriptor = copy.copy(descriptor)
    descriptor.typemap = descriptor.calltypes = None
    return descriptor
