"""Compile results and libraries as bytes.

A payload is two pickles: a head that starts with the layout's version, and a body. The objects that
the key was made from are in them by name alone, and become the loading process's own objects again.
Stored payloads also name `Image`, `Frozen`, `Inherited` and `_environment`: keep them importable.
"""

import copy
import importlib
import io
import pickle
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from numba.core import types
from numba.core.compiler import CompileResult
from numba.core.environment import Environment
from numba.core.registry import cpu_target
from numba.core.serialize import NumbaPickler

from jitkit.cache import Lookup
from jitkit.numba import _library, _symbols
from jitkit.numba._key.parts import Uncachable

Handles = Mapping[str, object]

_LAYOUT = 1

# Code in object mode finds its globals and its closure's objects in an environment, of which a
# process has one for each entry. These are the ids of the objects in each.
_holdings = weakref.WeakKeyDictionary[Any, list[int]]()


def load(found: Lookup, rebuild: Callable[[bytes], Any]) -> Any:
    """What `rebuild` makes of the first payload that it can use, or `None`."""
    while found.payload is not None:
        try:
            return rebuild(found.payload)
        except Exception as error:
            found.reject(str(error))
    return None


def save(found: Lookup, reduce: Callable[[Any], bytes], compiled: Any) -> None:
    """Save the payload that `reduce` gives, or else refuse with its reason."""
    try:
        found.save(reduce(compiled) if found.wants_data else b"")
    except Uncachable as refusal:
        found.refuse(str(refusal))


def check_cachable(result: Any) -> None:
    """Raise `Uncachable` for a result that Numba's own cache would refuse too."""
    if not all(lifted.can_cache for lifted in result.lifted):
        raise Uncachable("it uses lifted code")
    _library.check_cachable(result.library)


def reduce_result(result: Any, note: object, handles: Handles) -> bytes:
    """The payload of a compile result, and of a note that is to come back with it."""
    image = _library.capture(result.library)
    generator = cpu_target.target_context._generators.get(result.signature.return_type)
    generator = generator and _without_typing(generator[0])
    fields = {
        "fndesc": _without_typing(result.fndesc),
        "environment": result.environment,
        "signature": result.signature,
        "objectmode": result.objectmode,
        "lifted": result.lifted,
        "type_annotation": str(result.type_annotation),
        "reload_init": result.reload_init,
    }
    exclusive = result.environment if result.objectmode else None
    return _dumps(image, exclusive, (fields, generator, note), handles)


def rebuild_result(payload: bytes, handles: Handles) -> tuple[Any, Any]:
    """The compile result in a payload, and its note."""
    context = cpu_target.target_context
    image, (fields, generator, note) = _loads(payload, handles)
    library = _library.LoadedLibrary(context.codegen(), image)
    for initialize in fields["reload_init"] or ():
        initialize()
        library._reload_init.add(initialize)
    result = CompileResult(
        **dict.fromkeys(("typing_error", "call_helper", "metadata")),
        **fields,
        typing_context=context.typing_context,
        target_context=context,
        library=library,
        entry_point=context.get_executable(library, fields["fndesc"], fields["environment"]),
        referenced_envs=image.environments,
    )
    return_type = result.signature.return_type
    if isinstance(return_type, types.Generator) and generator:
        context.insert_generator(return_type, generator, [result.library])
    return result, note


def reduce_library(library: Any, handles: Handles) -> bytes:
    """The payload of a library."""
    return _dumps(_library.capture(library), None, None, handles)


def rebuild_library(payload: bytes, handles: Handles) -> Any:
    """The library in a payload."""
    return _library.LoadedLibrary(cpu_target.target_context.codegen(), _loads(payload, handles)[0])


def _without_typing(descriptor: Any) -> Any:
    descriptor = copy.copy(descriptor)
    descriptor.typemap = descriptor.calltypes = None
    return descriptor


def _dumps(image: _library.Image, exclusive: Any, rest: object, handles: Handles) -> bytes:
    names = {id(obj): name for name, obj in reversed(list(handles.items()))}
    tokens = _symbols.tokens_in(image.all_object_code(), set(names))
    bound = {token for _, token, _ in tokens}
    if any(it.startswith(_symbols.OBJECT_PREFIX) and it not in bound for it in image.externals):
        raise Uncachable("it passes on a jitted function that was made while it was compiled")

    used: list[str] = []

    class Pickler(NumbaPickler):  # type: ignore[misc]
        def persistent_id(self, obj: object) -> str | None:
            if id(obj) in names:
                used.append(names[id(obj)])
            return names.get(id(obj))

        def reducer_override(self, obj: Any) -> Any:
            if not isinstance(obj, Environment):
                return super().reducer_override(obj)
            namespace = obj.globals if id(obj.globals) in names else obj.globals.get("__name__")
            return _environment, (obj.env_name, namespace, obj.consts)

    if exclusive is not None:
        Pickler(io.BytesIO(), protocol=5).dump(exclusive)
        _holdings[exclusive] = [id(handles[name]) for name in used]
        exclusive = (exclusive.env_name, list(used))
    file = io.BytesIO()
    Pickler(file, protocol=5).dump((_LAYOUT, tokens, exclusive))
    Pickler(file, protocol=5).dump((image, rest))
    return file.getvalue()


def _loads(payload: bytes, handles: Handles) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: str) -> object:
            return handles[name]

    file = io.BytesIO(payload)
    layout, *head = Unpickler(file).load()
    if layout != _LAYOUT:
        raise ValueError(f"its payload has layout {layout}")
    tokens, exclusive = head
    _symbols.bind(tokens)
    body = Unpickler(file).load()
    if exclusive is not None:
        name, used = exclusive
        own = [id(handles[it]) for it in used]
        if _holdings.setdefault(Environment._memo[name], own) != own:
            raise ValueError("its code is in use for another function with the same content")
    return body


def _environment(name: str, namespace: dict[str, object] | str | None, constants: Any) -> Any:
    """Rebuild an environment. Unlike Numba's own way, it needs no importable module."""
    if (environment := Environment._memo.get(name)) is not None:
        return environment
    if isinstance(namespace, str) and namespace.startswith("numba.") and ".tests." not in namespace:
        # Only object mode reads globals, and importing Numba's implementations takes long.
        namespace = {"__name__": namespace}
    if not isinstance(namespace, dict):
        try:
            namespace = vars(importlib.import_module(namespace or "builtins"))
        except ImportError:
            namespace = {}
    environment = Environment._memo[name] = Environment(namespace)
    environment.env_name = name
    environment.consts[:] = constants
    return environment
