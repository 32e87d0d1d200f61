"""How Numba's kinds of object are fingerprinted.

A jitted function counts by how it is called. Its body is a step of its own compile's trace, so it
is walked here only for a key, or where Python could call it.
"""

import re
import warnings
from collections.abc import Callable, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from llvmlite import binding as llvm
from llvmlite import ir as llvm_ir
from numba.core import ir, types
from numba.core.base import BaseContext as TargetContext
from numba.core.ccallback import CFunc
from numba.core.codegen import CodeLibrary
from numba.core.datamodel.manager import DataModelManager
from numba.core.descriptors import TargetDescriptor
from numba.core.dispatcher import Dispatcher
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target
from numba.core.rewrites.registry import RewriteRegistry
from numba.core.runtime.nrt import rtsys
from numba.core.targetconfig import TargetConfig
from numba.core.typing import Signature
from numba.core.typing.context import BaseContext as TypingContext
from numba.core.typing.templates import AttributeTemplate, FunctionTemplate
from numba.core.typing.typeof import typeof
from numba.np.ufunc import parallel
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc
from numba.np.ufunc.ufuncbuilder import UFuncDispatcher
from numba.stencils.stencil import StencilFunc

from jitkit.fingerprint import values
from jitkit.fingerprint.code import Summary
from jitkit.fingerprint.graph import Graph, Rule, Rules
from jitkit.fingerprint.lookups import ABSENT, cell_content
from jitkit.fingerprint.origin import Origins, label
from jitkit.numba import addresses, internals, registries
from jitkit.numba.extensions import Extensions
from jitkit.numba.refresh import Refresh

#: Where the name of one of Numba's types holds an address.
ADDRESS = re.compile(
    r" at 0x[0-9a-fA-F]+|(?<=\w)#[0-9a-f]+(?=<)|(?<=deferred\.)\d+|(?<=DeferredType)#\d+"
)

_SCALAR_TYPES = {
    *(types.Boolean, types.Complex, types.Float, types.Integer),
    *(types.NoneType, types.UnicodeType),
}
_UNREPEATABLE = {
    id(llvm.add_symbol): "which binds a symbol",
    id(llvm.load_library_permanently): "which binds symbols",
    id(parallel.get_num_threads): "which asks for the number of threads",
    id(parallel.threading_layer): "which asks for the threading layer",
    id(warnings.warn): "which warns in a way that cannot be watched",
    id(warnings.warn_explicit): "which warns in a way that cannot be watched",
}


class NumbaRules(Rules):
    """Python's rules and Numba's, with the extensions that are registered."""

    ever_named = (*Rules.ever_named, "_numba_type_")

    def __init__(
        self,
        origins: Origins,
        extensions: Extensions,
        refresh: Refresh,
        digest_of: Callable[[Any], bytes | None],
    ) -> None:
        """`digest_of` gives the digest of the trace that a compile result came from."""
        super().__init__(origins, {**values.RULES, **_RULES})
        self.extensions = extensions
        self.digest_of = digest_of
        self._refresh = refresh

    def describe(self, graph: Graph, obj: object) -> object:
        if type(obj) is FunctionType and obj.__globals__.get("__package__") == __package__:
            # One of our own stand-ins, which a process that only loads may not have put in.
            obj = vars(obj).get("__wrapped__", obj)
        is_watched = graph.place.startswith("warnings.")
        if graph.is_running and id(obj) in _UNREPEATABLE and not is_watched:
            return graph.opaque(_UNREPEATABLE[id(obj)])
        if addresses.is_cffi_function(obj):
            return _native_function(graph, obj)
        return super().describe(graph, obj)

    def attached_to(self, obj: object) -> tuple[object, ...]:
        return self.extensions.anchored_to(obj)

    def implied_by(self, summary: Summary) -> tuple[object, ...]:
        named = self.extensions.named(summary.names)
        if not _has_object_mode(summary):
            return named
        # Such a block can give a type as text, which Numba evaluates in this module.
        return (
            named,
            *((name, vars(types)[name]) for name in sorted(vars(types).keys() & summary.names)),
        )

    def missing_attribute(self, graph: Graph, module: ModuleType, name: str) -> object:
        is_foreign = not self.origins.is_pinned_module(module.__name__)
        if is_foreign and (graph.is_eager or _has_object_mode(graph.summary)):
            # Numba may never ask for it. If it does, the module's `__getattr__` is watched.
            return module
        # The name may stand in a dead branch, so its deprecation is not ours to announce.
        with warnings.catch_warnings(action="ignore"):
            value = getattr(module, name, ABSENT)
        if value is ABSENT and module.__name__ == "numba" and self._refresh.catch_up():
            return getattr(module, name, ABSENT)
        return value


def _has_object_mode(summary: Summary) -> bool:
    return "objmode" in summary.names or "objmode_context" in summary.names


def _compiled(graph: Graph, function: Any, options: Mapping[str, object], locals: Any) -> object:
    """What Numba compiles a function with."""
    # A compile adds `x.1` and so on, with the type of `x`, for a variable that is assigned again.
    declared = {name: type_ for name, type_ in locals.items() if name.isidentifier()}
    settings = graph.named(f"{label(function)}'s options", (_sorted(options), _sorted(declared)))
    code = function.__code__
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return (function, settings, parameters, function.__defaults__)


def _with_body(graph: Graph, node: object, function: Any, can_compile: bool) -> object:
    is_wanted = can_compile and (graph.is_eager or graph.is_running)
    if is_wanted and not graph.origins.has_pinned_code(function):
        graph.body(function, False)
    return node


def _results(graph: Graph, owner: Any) -> tuple[object, ...]:
    """A function whose compiling is disabled counts by its results, and not by its globals."""
    rules: Any = graph.rules
    results = vars(owner)["overloads"].values()
    return tuple((result.signature, rules.digest_of(result)) for result in results)


def _dispatcher(graph: Graph, dispatcher: Any) -> object:
    if dispatcher.targetctx is not cpu_target.target_context:
        return graph.node(dispatcher, lambda: graph.opaque("for another target"), is_data=True)
    function, is_open = dispatcher.py_func, internals.can_compile(dispatcher)

    def parts() -> object:
        pipeline = (type(dispatcher), internals.function_compiler(dispatcher).pipeline_class)
        compiled = _compiled(graph, function, dispatcher.targetoptions, dispatcher.locals)
        return (compiled, pipeline, is_open or _results(graph, dispatcher))

    def members() -> Mapping[str, object]:
        own = vars(dispatcher)
        added = own.keys() - internals.DISPATCHER_FIELDS
        return {name: own[name] for name in added if not name.startswith(("__", "_jitkit"))}

    node = graph.node(dispatcher, parts, label(function), members=members)
    return _with_body(graph, node, function, is_open)


def _kernel(graph: Graph, kernel: Any) -> object:
    function = kernel.py_func
    return graph.node(
        kernel,
        lambda: ("kernel", _compiled(graph, function, kernel.targetoptions, kernel.locals)),
        label(function),
    )


def _ufunc(graph: Graph, ufunc: Any) -> object:
    kernel, is_frozen = internals.ufunc_kernel(ufunc), internals.ufunc_is_frozen(ufunc)

    def parts() -> object:
        builder = getattr(ufunc, "gufunc_builder", None)
        layout = builder and (builder.signature, builder.writable_args)
        options = _sorted((builder or ufunc).targetoptions)
        results = is_frozen and _results(graph, kernel)
        return (type(ufunc), kernel, ufunc.identity, layout, options, results)

    node = graph.node(ufunc, parts, label(kernel.py_func))
    return _with_body(graph, node, kernel.py_func, not is_frozen)


def _callback(graph: Graph, callback: Any) -> object:
    function, compiler = (
        internals.callback_function(callback),
        internals.callback_compiler(callback),
    )

    def parts() -> object:
        compiled = _compiled(graph, function, compiler.targetoptions, compiler.locals)
        return ("cfunc", internals.callback_signature(callback), compiled, compiler.pipeline_class)

    return _with_body(
        graph, graph.node(callback, parts, label(function)), function, graph.is_running
    )


def _sorted(mapping: Mapping[str, object]) -> tuple[object, ...]:
    return tuple([(name, mapping[name]) for name in sorted(mapping)])


def _stencil(graph: Graph, stencil: Any) -> object:
    kernel = internals.stencil_kernel(stencil)
    function = kernel.func_id.func

    def parts() -> object:
        # The decorator has read the kernel's globals already, but not the attributes of modules.
        statements = (statement for block in kernel.blocks.values() for statement in block.body)
        assigned = (statement.value for statement in statements if isinstance(statement, ir.Assign))
        read = tuple(
            (value.name, value.value)
            for value in assigned
            if isinstance(value, ir.Global | ir.FreeVar)
        )
        return (graph.body(function, False), read, stencil.mode, _sorted(stencil.options))

    return graph.node(stencil, parts, label(function))


def _intrinsic(graph: Graph, intrinsic: Any) -> object:
    definition = internals.intrinsic_definition(intrinsic)
    if graph.origins.has_pinned_code(definition) and definition.__closure__ is None:
        return ("intrinsic", definition)
    attached = graph.attachments(intrinsic)
    return graph.node(intrinsic, lambda: ("intrinsic", definition, attached), label(definition))


def _module(graph: Graph, module: ModuleType) -> object:
    """Which submodules one of Numba's packages has depends on whether the refresh is done."""
    name = vars(module).get("__name__")
    if str(name).partition(".")[0] != "numba" or not graph.origins.is_pinned_module(name):
        return values.RULES[ModuleType](graph, module)

    def members() -> Mapping[str, object]:
        items = vars(module).items()
        return {k: v for k, v in items if type(v) is not ModuleType and k != "__getattr__"}

    return graph.node(module, lambda: name, name, members=members, is_foreign=False)


def _class(graph: Graph, cls: type) -> object:
    """The template of an overload or an intrinsic is a class that Numba has made."""
    members = vars(cls)
    worker = members.get(internals.overload_function.name) or members.get(
        internals.intrinsic_function.name
    )
    if worker is None:
        return values.RULES[type](graph, cls)
    worker = worker.__func__

    def parts() -> object:
        inlining = members.get(internals.overload_inlining.name)
        settings = (
            _sorted(members.get(internals.overload_options.name, {})),
            _sorted(members.get("metadata") or {}),
            inlining and inlining.__func__.value,
            members.get("prefer_literal"),
        )
        return (cls.__base__, worker, settings, graph.is_eager and _likely_result(graph, worker))

    return graph.node(cls, parts, f"the definition of {getattr(worker, '__qualname__', '')}")


def _likely_result(graph: Graph, worker: Any) -> object:
    """What tells the entries of one typing function from those of another, in a key."""
    if not hasattr(worker, "__code__"):
        return None
    if not graph.origins.has_pinned_code(worker):
        return graph.rules.summary(worker.__code__).digest
    # `register_jitable` returns the function that it has closed over.
    closed_over = map(cell_content, worker.__closure__ or ())
    return tuple(
        graph.body(function, False) for function in closed_over if type(function) is FunctionType
    )


def _type(graph: Graph, type_: Any) -> object:
    cls = type(type_)
    if cls in _SCALAR_TYPES or (cls is types.Array and type(type_.dtype) in _SCALAR_TYPES):
        return type_.name
    if cls is types.StringLiteral:
        # Compiled code can take the attribute of this name, with `getattr`.
        graph.names[False].add(type_.literal_value)
    if cls is types.Function:
        return (cls, type_.typing_key)
    if cls is types.ExternalFunction:
        return (cls, type_.symbol, type_.sig)
    name = ADDRESS.sub("", type_.name)

    def state() -> dict[str, Any]:
        own = values.attributes(type_)
        return {
            name: own[name] for name in own if name != "name" and name not in internals.TYPE_SCRATCH
        }

    if has_identity(type_):
        return graph.node(
            type_, lambda: (cls, name, *state().items()), f"the type {name}", members=state
        )
    return (cls, name, *state().items())


def has_identity(type_: Any) -> bool:
    """Whether a type is more than its description: a jitclass, a deferred one, or a foreign one."""
    cls = type(type_)
    return cls is types.ClassType or cls is types.DeferredType or not internals.is_numbas_type(cls)


def is_copied(array: np.ndarray) -> bool:
    """Whether Numba copies a global array into the code, rather than read it in place."""
    return bool(array.flags.forc and array.nbytes <= 10**6)


def _native_function(graph: Graph, function: Any) -> object:
    """It counts by its type. Its address is bound when the code is loaded."""

    def parts() -> object:
        if graph.is_running:
            return graph.opaque("a native function")
        try:
            type_ = typeof(function)
        except (NumbaError, TypeError, ValueError) as error:
            return type(error).__name__
        return (type_.sig, type_.cconv)

    return graph.node(function, parts, is_data=True)


def _wrapper(graph: Graph, wrapper: Any) -> object:
    """A native function behind Numba's protocol. A hit asks it for its type and address again."""
    if graph.is_running:
        return graph.opaque("a native function")
    return graph.node(wrapper, wrapper.signature)


def _llvm(graph: Graph, obj: Any) -> object:
    """These remember their own text once it is asked for, so their attributes will not do."""
    members = obj.elements if isinstance(obj, llvm_ir.IdentifiedStructType) else None
    return ("llvm", str(obj), tuple(map(str, members or ())))


def _machinery(graph: Graph, machinery: Any) -> object:
    """The compiler itself. What has been registered with it is counted where it is reached."""
    return ("machinery", type(machinery))


_RULES: dict[type, Rule] = {
    type: _class,
    ModuleType: _module,
    CFunc: _callback,
    CodeLibrary: lambda graph, _: graph.opaque("a library that was built outside of the compile"),
    Dispatcher: _dispatcher,
    DUFunc: _ufunc,
    GUFunc: _ufunc,
    Signature: lambda graph, sig: ("signature", sig.return_type, sig.args, sig.recvr),
    StencilFunc: _stencil,
    TargetConfig: lambda graph, flags: ("flags", _sorted(internals.flag_values(flags))),
    UFuncDispatcher: _kernel,
    internals.Intrinsic: _intrinsic,
    np.ndarray: lambda graph, array: values.array(graph, array, is_copied(array)),
    internals.NativeFunction: _native_function,
    types.WrapperAddressProtocol: _wrapper,
    types.Type: _type,
    **dict.fromkeys((llvm_ir.Constant, llvm_ir.Type), _llvm),
    **dict.fromkeys((AttributeTemplate, DataModelManager, FunctionTemplate), _machinery),
    **dict.fromkeys((RewriteRegistry, *registries.LISTS), _machinery),
    **dict.fromkeys((TargetContext, TargetDescriptor, TypingContext, type(rtsys)), _machinery),
}
