"""Where the plug-in enters Numba. `_seams` has checked that each of these places exists."""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

from numba.core import caching, sigutils
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target
from numba.np.ufunc import parallel, ufuncbuilder, wrappers
from numba.np.ufunc.ufuncbuilder import UFuncDispatcher

from jitkit.numba import _serves_all, _symbols, _wrappers
from jitkit.numba._cache import FunctionCache
from jitkit.numba._compilation import Compilation, is_nested
from jitkit.numba._key.inheritance import Inherited
from jitkit.numba._key.origin import has_pinned_code
from jitkit.numba._key.snapshot import Request


def apply() -> None:
    _symbols.patch()

    def serve(request: Request, slot: str, stock: Callable[[], Any]) -> Any:
        cache = type(getattr(request.owner, slot))
        if cache is caching.FunctionCache:
            # It was decorated before the plug-in was installed.
            setattr(request.owner, slot, FunctionCache(request.function))
        elif (
            cache is caching.NullCache and _serves_all() and not _is_numbas_helper(request.function)
        ):
            setattr(request.owner, slot, FunctionCache(request.function, asked_for=False))
        return Compilation(request).serve(slot, stock)

    @_wrap(Dispatcher, "enable_caching")
    def dispatcher_enable_caching(stock: Any, self: Any) -> None:
        if not _is_ours(self):
            return stock(self)  # type: ignore[no-any-return]
        self._cache = FunctionCache(self.py_func)

    @_wrap(Dispatcher, "compile")
    def dispatcher_compile(stock: Any, self: Any, sig: Any) -> Any:
        with global_compiler_lock:
            function = self.py_func
            is_helper = _is_numbas_helper(function) and function.__closure__ is None
            if is_helper or not (self._can_compile and _is_ours(self)):
                return stock(self, sig)
            arguments, return_type = sigutils.normalize_signature(sig)
            if tuple(arguments) in self.overloads:
                return stock(self, sig)
            request = Request(self, function, tuple(arguments), return_type)
            return serve(request, "_cache", lambda: stock(self, sig))

    @_wrap(UFuncDispatcher, "enable_caching")
    def ufuncdispatcher_enable_caching(stock: Any, self: Any) -> None:
        self.cache = FunctionCache(self.py_func)

    @_wrap(UFuncDispatcher, "_compile_core")
    def ufuncdispatcher_compile_core(
        stock: Any, self: Any, sig: Any, flags: Any, locals: Any
    ) -> Any:
        with global_compiler_lock:
            arguments, return_type = sigutils.normalize_signature(sig)
            own = tuple(
                it for it in sorted(flags._values.items()) if it[0] not in Inherited._fields
            )
            request = Request(self, self.py_func, tuple(arguments), return_type, flags, locals, own)
            return serve(request, "cache", lambda: stock(self, sig, flags, locals))

    @_wrap(CFunc, "enable_caching")
    def cfunc_enable_caching(stock: Any, self: Any) -> None:
        self._cache = FunctionCache(self._pyfunc)

    @_wrap(CFunc, "compile")
    def cfunc_compile(stock: Any, self: Any) -> Any:
        with global_compiler_lock:
            request = Request(self, self._pyfunc, self._sig.args, self._sig.return_type)
            return serve(request, "_cache", lambda: stock(self))

    _patch_wrappers()


def _patch_wrappers() -> None:
    wrappers.GufWrapperCache = lambda py_func: caching.NullCache()

    @_wrap(wrappers._GufuncWrapper, "_compile_wrapper")
    def gufuncwrapper_compile_wrapper(stock: Any, self: Any, wrapper_name: str) -> Any:
        return _wrappers.gufunc_loop(self, wrapper_name, lambda: stock(self, wrapper_name))

    @_wrap(ufuncbuilder, "build_ufunc_wrapper")
    def build_ufunc_wrapper(
        stock: Any, library: Any, context: Any, fname: str, signature: Any, objmode: bool, cres: Any
    ) -> Any:
        build = functools.partial(stock, library, context, fname, signature, objmode, cres)
        return _wrappers.ufunc_loop(cres, signature, bool(objmode), build)

    @_wrap(parallel, "build_gufunc_kernel")
    def build_gufunc_kernel(
        stock: Any, library: Any, ctx: Any, info: Any, sig: Any, inner_ndim: int
    ) -> Any:
        build = functools.partial(stock, library, ctx, info, sig, inner_ndim)
        return _wrappers.parallel_loop(library, info, sig, inner_ndim, build)


def _is_numbas_helper(function: FunctionType) -> bool:
    """Such code is in its caller's entry, and Numba's version and the caller's walk cover it."""
    return is_nested() and has_pinned_code(function)


def _is_ours(dispatcher: Any) -> bool:
    """Other targets, such as GPUs, keep their own caches."""
    is_for_cpu = dispatcher.targetctx is cpu_target.target_context
    return is_for_cpu and isinstance(dispatcher.py_func, FunctionType)


def _wrap(owner: object, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replace a method or a function by one that gets the original as its first argument."""

    def replace(replacement: Callable[..., Any]) -> None:
        stock = getattr(owner, name)

        @functools.wraps(stock)
        def method(*args: Any, **kwargs: Any) -> Any:
            return replacement(stock, *args, **kwargs)

        setattr(owner, name, method)

    return replace
