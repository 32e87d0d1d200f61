"""The rules that describe Numba's own kinds of object."""

import re
import weakref
from typing import Any

from llvmlite import ir as llvm_ir
from numba.core import config, ir, types
from numba.core.base import BaseContext as TargetContext
from numba.core.ccallback import CFunc
from numba.core.datamodel.manager import DataModelManager
from numba.core.descriptors import TargetDescriptor
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.registry import cpu_target
from numba.core.runtime.nrt import rtsys
from numba.core.targetconfig import TargetConfig
from numba.core.typing.context import BaseContext as TypingContext
from numba.core.typing.templates import AttributeTemplate, FunctionTemplate
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc
from numba.np.ufunc.ufuncbuilder import UFuncDispatcher
from numba.stencils.stencil import StencilFunc

from jitkit.numba._key import origin
from jitkit.numba._key.code import code_of
from jitkit.numba._key.describe import attributes, rule
from jitkit.numba._key.extensions import extensions
from jitkit.numba._key.frozen import frozen_state
from jitkit.numba._key.parts import Memo, Named, Opaque, Shared

# Where the name of one of Numba's types holds an address.
ADDRESS = re.compile(
    r" at 0x[0-9a-fA-F]+|(?<=\w)#[0-9a-f]+(?=<)|(?<=deferred\.)\d+|(?<=DeferredType)#\d+"
)
# What a type keeps for this process alone.
_INCIDENTAL = {
    *("_code", "_depth", "_impl_keys", "_key", "_literal_type_cache", "_value_key"),
    *("class_doc", "name"),
}


@rule(Dispatcher)
def _describe_dispatcher(dispatcher: Any) -> object:
    function, options = dispatcher.py_func, dispatcher.targetoptions
    if dispatcher.targetctx is not cpu_target.target_context:
        raise Opaque("a function for another target")
    if origin.has_pinned_code(function) and function.__closure__ is None:
        return ("jitted", code_of(function), _sorted(options))
    label = origin.label(function)
    pipeline = (type(dispatcher), dispatcher._compiler.pipeline_class)
    if dispatcher._can_compile or options.get("inline", "never") != "never":
        closed = () if dispatcher._can_compile else _results(dispatcher)
        return Shared(
            dispatcher,
            lambda: (_source(function, options, dispatcher.locals), pipeline, closed),
            label,
            memo=Memo(dispatcher.overloads, options),
        )
    # It compiles no more, so what its globals hold by now is of no account.
    code = function.__code__
    call = (code.co_varnames[: code.co_argcount], function.__defaults__)
    return Shared(dispatcher, lambda: (_results(dispatcher), call), label)


@rule(UFuncDispatcher)
def _describe_kernel(kernel: Any) -> object:
    function, options = kernel.py_func, kernel.targetoptions
    return Shared(
        kernel,
        lambda: ("kernel", _source(function, options, kernel.locals)),
        origin.label(function),
        memo=Memo(kernel.overloads, {**options, "error_model": "numpy"}),
    )


@rule(DUFunc, GUFunc)
def _describe_ufunc(ufunc: Any) -> object:
    kernel = ufunc._dispatcher

    def parts() -> object:
        builder = getattr(ufunc, "gufunc_builder", None)
        layout = builder and (
            builder.signature,
            builder.writable_args,
            _sorted(builder.targetoptions),
        )
        return (type(ufunc), ufunc.identity, layout, _results(kernel) if ufunc._frozen else kernel)

    return Shared(ufunc, parts, origin.label(kernel.py_func))


@rule(CFunc)
def _describe_cfunc(callback: Any) -> object:
    function, compiler = callback._pyfunc, callback._compiler
    options = compiler.targetoptions
    return Shared(
        callback,
        lambda: ("cfunc", _source(function, options, compiler.locals), compiler.pipeline_class),
        origin.label(function),
        memo=Memo({}, options),
    )


def _source(function: Any, options: dict[str, object], locals: dict[str, object]) -> object:
    code = function.__code__
    # Only a debugger needs the lines to be right.
    lines = options.get("debug", config.DEBUGINFO_DEFAULT) and (
        code.co_filename,
        code.co_firstlineno,
        code.co_linetable,
    )
    # A compile adds `x.1` and so on, with the type of `x`, for a variable that is assigned again.
    declared = {name: it for name, it in locals.items() if name.isidentifier()}
    settings = Named(f"{origin.label(function)}'s options", (_sorted(options), _sorted(declared)))
    return (code_of(function, jitted=True), settings, lines)


def _results(owner: Any) -> tuple[object, ...]:
    return tuple(frozen_state(result) for result in owner.overloads.values())


def _sorted(mapping: dict[str, object]) -> tuple[object, ...]:
    return tuple(sorted(mapping.items(), key=lambda item: item[0]))


@rule(StencilFunc)
def _describe_stencil_func(stencil: Any) -> object:
    function = stencil.kernel_ir.func_id.func

    def parts() -> object:
        # The decorator has read the kernel's globals already.
        statements = (it for block in stencil.kernel_ir.blocks.values() for it in block.body)
        values = (it.value for it in statements if isinstance(it, ir.Assign))
        frozen = {it.name: it.value for it in values if isinstance(it, ir.Global | ir.FreeVar)}
        return (code_of(function, True, frozen), stencil.mode, _sorted(stencil.options))

    return Shared(stencil, parts, origin.label(function), memo=Memo(stencil._type_cache, {}))


@rule(_Intrinsic)
def _describe_intrinsic(intrinsic: Any) -> object:
    definition = intrinsic._defn
    if origin.has_pinned_code(definition) and definition.__closure__ is None:
        return ("intrinsic", code_of(definition))
    return Shared(intrinsic, lambda: ("intrinsic", definition, extensions.anchored_to(intrinsic)))


@rule(types.Type)
def _describe_numba_type(type_: Any) -> object:
    def parts() -> object:
        state = {name: it for name, it in vars(type_).items() if name not in _INCIDENTAL}
        return (type(type_), ADDRESS.sub("", type_.name), attributes(type_, state))

    may_hold_itself = {types.ClassType, types.DeferredType} & {*type(type_).__mro__}
    if may_hold_itself or not origin.is_pinned_module(type(type_).__module__):
        return Shared(type_, parts, f"the type {ADDRESS.sub('', type_.name)}")
    return parts()


@rule(weakref.ref)
def _describe_weak_reference(reference: Any) -> object:
    return ("weak", reference())


@rule(TargetConfig)
def _describe_target_config(flags: Any) -> object:
    return ("flags", _sorted(flags._values))


@rule(llvm_ir.Type, llvm_ir.Constant)
def _describe_llvm(obj: Any) -> object:
    """These remember their own text once it is asked for, so their attributes will not do."""
    members = obj.elements if isinstance(obj, llvm_ir.IdentifiedStructType) else None
    return ("llvm", str(obj), tuple(map(str, members or ())))


@rule(
    AttributeTemplate,
    DataModelManager,
    FunctionTemplate,
    TargetContext,
    TargetDescriptor,
    TypingContext,
    type(rtsys),
)
def _describe_machinery(machinery: Any) -> object:
    """The compiler itself. What has been registered with it is counted where it is reached."""
    return ("machinery", type(machinery))
