"""Every private name of Numba's that the plug-in uses, and every function that it wraps.

Each is checked as it is declared, so importing this fails on a Numba that has renamed one, before
anything is patched. A test keeps such names out of the other modules.
"""

import ctypes
import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

from numba.core import (
    base,
    bytecode,
    caching,
    callconv,
    ccallback,
    codegen,
    datamodel,
    dispatcher,
    entrypoints,
    environment,
    extending,
    generators,
    interpreter,
    pythonapi,
    targetconfig,
    typed_passes,
    types,
)
from numba.core.runtime import nrtdynmod, rtsys
from numba.core.typing import context, templates
from numba.experimental.jitclass import boxing
from numba.np.ufunc import dufunc, gufunc, parallel, ufuncbuilder, wrappers
from numba.stencils import stencil

#: Numba uses these for itself where they are installed. They take no part in a compile.
OPTIONAL_PACKAGES = ("cffi", "colorama", "coverage", "yaml")


class Name:
    """An attribute of one of Numba's modules, of one of its classes, or of their instances."""

    def __init__(self, owner: Any, name: str, parameters: str | None = None) -> None:
        self.owner, self.name = owner, name
        place = f"{getattr(owner, '__name__', type(owner).__name__)}.{name}"
        if not hasattr(owner, name) and name not in _mentioned_by(owner):
            raise AttributeError(f"{place} is gone")
        if parameters is not None:
            found = ", ".join(inspect.signature(getattr(owner, name)).parameters)
            if found != parameters:
                raise TypeError(f"{place} has other parameters than ({parameters})")

    def __call__(self, obj: object = None) -> Any:
        """Its value on `obj`, or else on its owner."""
        return getattr(self.owner if obj is None else obj, self.name)

    def set(self, obj: object, value: object) -> None:
        setattr(obj, self.name, value)

    def wrap(self, replacement: Callable[..., Any]) -> None:
        """Replace the function by one that gets the original as its first argument."""
        stock = self()

        @functools.wraps(stock)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return replacement(stock, *args, **kwargs)

        is_method = type(inspect.getattr_static(self.owner, self.name)) is FunctionType
        self.set(self.owner, wrapper if is_method else staticmethod(wrapper))


@functools.cache
def _mentioned_by(owner: Any) -> frozenset[str]:
    """The attributes that the methods of a class use, which are those of its instances."""
    members = (member for cls in getattr(owner, "__mro__", ()) for member in vars(cls).values())
    functions = (inspect.unwrap(member) for member in members if type(member) is FunctionType)
    return frozenset(name for method in functions for name in method.__code__.co_names)


# Classes.
ControlFlowGraph = codegen._CFG
Intrinsic = extending._Intrinsic
IntrinsicTemplate = templates._IntrinsicTemplate
OverloadTemplate = templates._OverloadFunctionTemplate
NativeFunction: Any = ctypes.CFUNCTYPE(None).__base__
WrapperInfo = wrappers._wrapper_info

# Dispatchers, kernels of ufuncs, and callbacks.
_Dispatcher, _Kernel, _CFunc = dispatcher.Dispatcher, ufuncbuilder.UFuncDispatcher, ccallback.CFunc
compile_function = Name(_Dispatcher, "compile", "self, sig")
compile_kernel = Name(_Kernel, "_compile_core", "self, sig, flags, locals")
compile_callback = Name(_CFunc, "compile", "self")
enable_function_cache = Name(_Dispatcher, "enable_caching", "self")
enable_kernel_cache = Name(_Kernel, "enable_caching", "self")
enable_callback_cache = Name(_CFunc, "enable_caching", "self")
function_cache = Name(_Dispatcher, "_cache")
kernel_cache = Name(_Kernel, "cache")
callback_cache = Name(_CFunc, "_cache")
can_compile = Name(_Dispatcher, "_can_compile")
function_compiler = Name(_Dispatcher, "_compiler")
compile_afresh = Name(dispatcher._FunctionCompiler, "_compile_core", "self, args, return_type")
callback_compiler = Name(_CFunc, "_compiler")
callback_function = Name(_CFunc, "_pyfunc")
callback_signature = Name(_CFunc, "_sig")
locator_classes = Name(caching.CacheImpl, "_locator_classes")
flag_values = Name(targetconfig.TargetConfig, "_values")
#: What Numba itself keeps on a dispatcher.
DISPATCHER_FIELDS = _mentioned_by(_Dispatcher)

# Ufuncs and stencils.
ufunc_kernel = Name(dufunc.DUFunc, "_dispatcher")
ufunc_is_frozen = Name(dufunc.DUFunc, "_frozen")
type_ufunc = Name(dufunc.DUFunc, "_type_me", "self, argtys, kwtys")
type_gufunc = Name(gufunc.GUFunc, "_type_me", "self, argtys, kws")
gufunc_wrapper_cache = Name(wrappers, "GufWrapperCache")
build_gufunc_loop = Name(wrappers._GufuncWrapper, "build", "self")
compile_gufunc_loop = Name(wrappers._GufuncWrapper, "_compile_wrapper", "self, wrapper_name")
build_ufunc_loop = Name(
    ufuncbuilder, "build_ufunc_wrapper", "library, context, fname, signature, objmode, cres"
)
build_parallel_loop = Name(parallel, "build_gufunc_kernel", "library, ctx, info, sig, inner_ndim")
launch_threads = Name(parallel, "_launch_threads", "")
start_threads_at_load = Name(typed_passes, "_reload_parfors", "")
#: What a library has Numba's own cache call before it is loaded, in the releases that have that.
LOAD_ACTIONS = "_reload_init"
stencil_kernel = Name(stencil.StencilFunc, "kernel_ir")

# Reading a function.
identify = Name(bytecode.FunctionIdentity, "from_function", "pyfunc")
function_ids = Name(bytecode.FunctionIdentity, "_unique_ids")
global_value = Name(interpreter.Interpreter, "get_global_value", "self, name")
cell_value = Name(interpreter.Interpreter, "get_closure_value", "self, index")

# Typing.
find_overload = Name(OverloadTemplate, "_get_impl", "self, args, kws")
overload_function = Name(OverloadTemplate, "_overload_func")
overload_decorator = Name(OverloadTemplate, "_get_jit_decorator", "self")
overload_options = Name(OverloadTemplate, "_jit_options")
overload_inlining = Name(OverloadTemplate, "_inline")
type_intrinsic = Name(IntrinsicTemplate, "generic", "self, args, kws")
intrinsic_function = Name(IntrinsicTemplate, "_definition_func")
intrinsic_definition = Name(Intrinsic, "_defn")
overloaded_attribute = Name(templates._OverloadAttributeTemplate, "_attr")
find_in_progress = Name(context.CallStack, "match", "self, py_func, args")
intern_type = Name(type(types.Type), "_intern", "cls, inst")
is_numbas_type = Name(types.Type, "_is_internal")
#: What a type keeps for this process alone.
TYPE_SCRATCH = frozenset(
    ("_code", "_depth", "_impl_keys", "_key", "_literal_type_cache", "_value_key", "class_doc")
)

# Registries.
installed_registries = Name(context.BaseContext, "_registries")
model_classes = Name(datamodel.DataModelManager, "_handlers")
find_model = Name(datamodel.DataModelManager, "lookup", "self, fetype")
define_deferred_model = Name(datamodel.models.DeferredStructModel, "_define", "self")
boxers = pythonapi._boxers.functions
unboxers = pythonapi._unboxers.functions
reflectors = pythonapi._reflectors.functions
load_entry_points = Name(entrypoints, "init_all", "")
insert_global = Name(context.BaseContext, "insert_global", "self, gv, gty")
insert_function = Name(context.BaseContext, "insert_function", "self, ft")
insert_attributes = Name(context.BaseContext, "insert_attributes", "self, at")
insert_user_function = Name(context.BaseContext, "insert_user_function", "self, fn, ft")
insert_lowerings = Name(base.BaseContext, "insert_func_defn", "self, defns")

# Lowering.
compile_subroutine = Name(
    base.BaseContext, "compile_subroutine", "self, builder, impl, sig, locals, flags, caching"
)
lower_constant = Name(base.BaseContext, "get_constant_generic", "self, builder, ty, val")
lower_array = Name(base.BaseContext, "make_constant_array", "self, builder, typ, ary")
lower_address = Name(base.BaseContext, "add_dynamic_addr", "self, builder, intaddr, info")
#: How the name of a variable starts that makes Numba's own cache refuse a library.
DYNAMIC_GLOBAL = "numba.dynamic.globals"
#: How our own additions to Numba's `serialize` start.
TOKEN_PREFIX = "constant_"
boxes = Name(boxing, "_cache_specialized_box")
make_box = Name(boxing, "_specialize_box", "typ")
#: Where the constructor of a jitclass finds its class.
JITCLASS_GLOBAL = "__numba_cls_"
generator_descriptors = Name(base.BaseContext, "_generators")
describe_generator = Name(
    generators.GeneratorDescriptor, "from_generator_fndesc", "func_ir, fndesc, gentype, mangler"
)
describe_exception = Name(
    callconv.CPUCallConv, "build_excinfo_struct", "self, exc, exc_args, loc, func_name"
)
pickle_shared = Name(pythonapi.PythonAPI, "serialize_object", "self, obj")
pickle_once = Name(pythonapi.PythonAPI, "serialize_uncached", "self, obj")
environments = Name(environment.Environment, "_memo")
build_runtime = Name(nrtdynmod, "compile_nrt_functions", "ctx")
runtime_library = Name(type(rtsys), "_library")

# Libraries.
_Library = codegen.JITCodeLibrary
new_library = Name(codegen.CodeLibrary, "__init__", "self, codegen, name")
link_library = Name(codegen.CPUCodeLibrary, "add_linking_library", "self, library")
module_for_linking = Name(_Library, "_get_module_for_linking", "self")
kept_module = Name(_Library, "_shared_module")
object_code = Name(_Library, "_get_compiled_object", "self")
set_object_code = Name(_Library, "_set_compiled_object", "self, value")
load_library = Name(_Library, "_finalize_final_module", "self")
dynamic_globals = Name(_Library, "_dynamic_globals")
engine = Name(codegen.JITCPUCodegen, "_engine")
target_machine = Name(codegen.JITCPUCodegen, "_tm")
late_linker = Name(codegen.JITCPUCodegen, "_rtlinker")
engine_symbols = Name(codegen.JitEngine, "_defined_symbols")
late_linker_symbols = Name(codegen.RuntimeLinker, "_defined")
