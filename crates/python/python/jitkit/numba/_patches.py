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
from numba.np.ufunc import wrappers
from numba.np.ufunc.ufuncbuilder import UFuncDispatcher

from jitkit.numba import _symbols
from jitkit.numba._cache import FunctionCache
from jitkit.numba._compilation import Compilation, is_nested
from jitkit.numba._key.inheritance import Inherited
from jitkit.numba._key.origin import has_pinned_code
from jitkit.numba._key.snapshot import Request
from jitkit.numba._wrappers import serve_wrapper


def apply(serve_all: Callable[[], bool]) -> None:
    """Patch Numba. `serve_all` says whether functions without `cache=True` are to be cached."""
    _symbols.patch()

    def serve(request: Request, slot: str, stock: Callable[[], Any]) -> Any:
        cache = type(getattr(request.owner, slot))
        if cache is caching.FunctionCache:
            # It was decorated before the plug-in was installed.
            setattr(request.owner, slot, FunctionCache(request.function))
        elif cache is caching.NullCache and serve_all() and not has_pinned_code(request.function):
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
            # Numba's own helpers are covered by its version, and by the walk of their caller.
            is_helper = is_nested() and function.__closure__ is None and has_pinned_code(function)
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

    wrappers.GufWrapperCache = lambda py_func: caching.NullCache()

    @_wrap(wrappers._GufuncWrapper, "_compile_wrapper")
    def gufuncwrapper_compile_wrapper(stock: Any, self: Any, wrapper_name: str) -> Any:
        return serve_wrapper(self, wrapper_name, lambda: stock(self, wrapper_name))


def _is_ours(dispatcher: Any) -> bool:
    """Other targets, such as GPUs, keep their own caches."""
    is_for_cpu = dispatcher.targetctx is cpu_target.target_context
    return is_for_cpu and isinstance(dispatcher.py_func, FunctionType)


def _wrap(cls: type, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replace a method by a function that gets the original as its first argument."""

    def replace(replacement: Callable[..., Any]) -> None:
        stock = getattr(cls, name)

        @functools.wraps(stock)
        def method(*args: Any, **kwargs: Any) -> Any:
            return replacement(stock, *args, **kwargs)

        setattr(cls, name, method)

    return replace
