"""The cache of the loops that Numba builds around the kernel of a ufunc or a gufunc."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

from numba.core.caching import NullCache
from numba.core.compiler_lock import global_compiler_lock

from jitkit.cache import Fingerprint
from jitkit.fingerprint.plain import digest
from jitkit.numba import internals, library, payload
from jitkit.numba.environment import text_input
from jitkit.numba.function_cache import FunctionCache
from jitkit.numba.request import Uncachable, signature_text
from jitkit.numba.state import State

_GUFUNC = "gufunc wrapper"


class Wrappers:
    """Each of the middle methods wraps one of Numba's builders, which it gets as `stock`."""

    def __init__(self, state: State) -> None:
        self._state = state
        #: The cache of each kernel that is in one, by the kernel's library.
        self._caches = weakref.WeakKeyDictionary[Any, FunctionCache]()

    def install(self, is_excluded: Callable[[Any], bool]) -> None:
        cache, stock = internals.gufunc_wrapper_cache, internals.gufunc_wrapper_cache()
        cache.set(
            cache.owner, lambda py_func: stock(py_func) if is_excluded(py_func) else NullCache()
        )
        internals.build_gufunc_loop.wrap(self._gufunc_loop)
        internals.build_ufunc_loop.wrap(self._ufunc_loop)
        internals.build_parallel_loop.wrap(self._parallel_loop)

    def note_kernel(self, kernel: Any, cache: FunctionCache) -> None:
        """Note that `kernel` is in `cache`, so that a wrapper of it is worth keeping there too."""
        self._caches[kernel.library] = cache

    def _gufunc_loop(self, stock: Any, wrapper: Any) -> Any:
        kernel, layout = wrapper.cres, f"{wrapper.sin} -> {wrapper.sout}"
        if kernel.library not in self._caches:
            return stock(wrapper)
        # Gufuncs of one function load the same kernel, so its symbol alone would not do.
        name = f"__gufunc__.{kernel.fndesc.mangled_name}.{digest(layout).hex()[:16]}"
        build = functools.partial(internals.compile_gufunc_loop(wrapper), name)
        loop = self._serve(_GUFUNC, kernel.library, name, kernel.signature, layout, build)
        return internals.WrapperInfo(library=loop, env=wrapper.env, name=name)

    def _ufunc_loop(
        self, stock: Any, library: Any, context: Any, fname: str, sig: Any, objmode: Any, cres: Any
    ) -> Any:
        build = functools.partial(stock, library, context, fname, sig, objmode, cres)
        if cres.library not in self._caches:
            return build()
        name = f"__ufunc__.{cres.fndesc.llvm_func_name}"
        layout = f"{sig.return_type}{' in object mode' * bool(objmode)}"
        loop = self._serve("ufunc wrapper", cres.library, name, sig, layout, _keeping(build))
        return internals.WrapperInfo(library=loop, env=cres.environment, name=name)

    def _parallel_loop(
        self, stock: Any, kernel: Any, context: Any, inner: Any, sig: Any, dimensions: int
    ) -> Any:
        """It spreads the loop `inner` over threads."""
        build = functools.partial(stock, kernel, context, inner, sig, dimensions)
        if kernel not in self._caches:
            return build()
        layout = f"{sig.return_type}, {dimensions}"
        loop = self._serve("parallel wrapper", kernel, inner.name, sig, layout, _keeping(build))
        # The middle of its name is an address in the process that built it.
        names = (name for name in library.definitions(loop) if name.startswith(".kernel."))
        name = next(symbol for symbol in names if symbol.endswith(f"_{inner.name}"))
        return internals.WrapperInfo(library=loop, env=inner.env, name=name)

    def _serve(
        self,
        kind: str,
        kernel: Any,
        name: str,
        signature: Any,
        layout: str,
        build: Callable[[], Any],
    ) -> Any:
        """Get the library that `build` gives: from the cache, if the kernel is in it."""
        cache, trace = self._caches.get(kernel), self._state.recorder.trace_of(kernel)
        store = cache and cache.store
        if not (cache and store and trace):
            return build()
        inputs = [
            *self._state.environments.now().inputs,
            text_input("signature", signature_text(signature.args)),
            text_input("layout", layout),
            # The kernel's symbol is unique to one compile of it, so a loop never gets another.
            ("kernel", Fingerprint(digest(name))),
        ]
        codec = payload.Codec(self._state, trace)
        with (
            global_compiler_lock,
            self._state.recorder.barrier(),
            store.lookup(cache.unit(kind), inputs, reproducible=False) as found,
        ):
            try:
                loop = payload.load(found, codec.rebuild_library)
            except payload.InUse:
                found.close()
                return build()
            if loop is None:
                loop = build()
                try:
                    found.save(codec.reduce_library(loop) if found.wants_data else b"")
                except Uncachable as refusal:
                    found.refuse(str(refusal))
                except Exception as error:
                    self._state.fail(error)
        # Numba's own cache logs only gufunc wrappers, and some tests count the lines of that log.
        if kind == _GUFUNC:
            cache.debug_log(found.origin, kind)
        return loop


def _keeping(build: Callable[[], Any]) -> Callable[[], Any]:
    def build_library() -> Any:
        built = build().library
        built.enable_object_caching()
        return built

    return build_library
