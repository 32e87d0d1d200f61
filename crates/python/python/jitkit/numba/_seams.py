"""What the plug-in needs of Numba's internals, checked before any of them is touched."""

import importlib
import inspect
import warnings
from typing import Any

# Each is `module:attribute`, with the parameters that a function must have.
_SEAMS = """
    numba.cloudpickle.cloudpickle:_DYNAMIC_CLASS_TRACKER_BY_ID
    numba.core.base:BaseContext.get_constant_generic(self, builder, ty, val)
    numba.core.bytecode:FunctionIdentity._unique_ids
    numba.core.caching:FunctionCache
    numba.core.caching:NullCache
    numba.core.ccallback:CFunc.compile(self)
    numba.core.ccallback:CFunc.enable_caching(self)
    numba.core.codegen:JITCodeLibrary._finalize_final_module(self)
    numba.core.codegen:JITCodeLibrary._get_module_for_linking(self)
    numba.core.codegen:JITCodeLibrary._set_compiled_object(self, value)
    numba.core.codegen:JitEngine._load_defined_symbols(self, mod)
    numba.core.codegen:JitEngine.is_symbol_defined(self, name)
    numba.core.codegen:RuntimeLinker.scan_unresolved_symbols(self, module, engine)
    numba.core.compiler:CompileResult(typing_context, target_context, entry_point, typing_error, \
type_annotation, signature, objectmode, lifted, fndesc, library, call_helper, environment, \
metadata, reload_init, referenced_envs)
    numba.core.datamodel:default_manager._handlers
    numba.core.dispatcher:Dispatcher._memo
    numba.core.dispatcher:Dispatcher.compile(self, sig)
    numba.core.dispatcher:Dispatcher.enable_caching(self)
    numba.core.entrypoints:init_all()
    numba.core.environment:Environment._memo
    numba.core.extending:_Intrinsic._memo
    numba.core.generators:GeneratorDescriptor.from_generator_fndesc(func_ir, fndesc, gentype, \
mangler)
    numba.core.pythonapi:_boxers.functions
    numba.core.rewrites:rewrite_registry.rewrites
    numba.core.runtime.nrtdynmod:compile_nrt_functions(ctx)
    numba.core.runtime:rtsys.initialize(ctx)
    numba.core.typing.templates:_IntrinsicTemplate
    numba.core.typing.templates:_OverloadFunctionTemplate._get_impl(self, args, kws)
    numba.np.ufunc.parallel:_launch_threads()
    numba.np.ufunc.parallel:build_gufunc_kernel(library, ctx, info, sig, inner_ndim)
    numba.np.ufunc.ufuncbuilder:build_ufunc_wrapper(library, context, fname, signature, objmode, \
cres)
    numba.np.ufunc.ufuncbuilder:UFuncDispatcher._compile_core(self, sig, flags, locals)
    numba.np.ufunc.ufuncbuilder:UFuncDispatcher.enable_caching(self)
    numba.np.ufunc.wrappers:GufWrapperCache
    numba.np.ufunc.wrappers:_GufuncWrapper._compile_wrapper(self, wrapper_name)
    numba.np.ufunc.wrappers:_wrapper_info._fields
    numba.stencils.stencil:StencilFunc._type_me(self, argtys, kwtys)
"""


def patch_if_possible() -> None:
    """Install the plug-in whole; or, on a Numba that is not as expected, warn and do nothing."""
    try:
        for seam in _SEAMS.strip().splitlines():
            _check(seam.strip())
        from jitkit.numba import _patches
    except (AttributeError, ImportError, TypeError, ValueError) as error:
        version = getattr(importlib.import_module("numba"), "__version__", "of unknown version")
        message = f"jitkit does not fit Numba {version}, and leaves its own cache in place: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    else:
        _patches.apply()


def _check(seam: str) -> None:
    place, is_function, parameters = seam.removesuffix(")").partition("(")
    module, path = place.split(":")
    found: Any = importlib.import_module(module)
    for name in path.split("."):
        found = getattr(found, name)
    if is_function and ", ".join(inspect.signature(found).parameters) != parameters:
        raise TypeError(f"{path} has other parameters than ({parameters})")
