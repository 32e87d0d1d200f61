"""The cache of the loops that Numba builds around the kernel of a ufunc or a gufunc."""

import weakref
from collections.abc import Callable
from typing import Any

from numba.np.ufunc.wrappers import _wrapper_info

from jitkit.cache import Fingerprint
from jitkit.numba import _library, _payload
from jitkit.numba._cache import FunctionCache, debug_log
from jitkit.numba._key import environment, frozen
from jitkit.numba._key.parts import as_refusal
from jitkit.numba._key.snapshot import signature_text

_GUFUNC = "gufunc wrapper"

# The cache and the state of each cached kernel, by the kernel's library.
_kernels = weakref.WeakKeyDictionary[Any, tuple[FunctionCache, frozen.Frozen]]()


def note_kernel(kernel: Any, cache: FunctionCache) -> None:
    """Note that `kernel` is in `cache`, so that a wrapper of it is worth keeping there too."""
    _kernels[kernel.library] = cache, frozen.frozen_state(kernel)


def gufunc_loop(wrapper: Any, name: str, stock: Callable[[], Any]) -> Any:
    """Stands in for `_GufuncWrapper._compile_wrapper`."""
    signature, layout = wrapper.cres.signature, f"{wrapper.sin} -> {wrapper.sout}"
    return _serve(_GUFUNC, wrapper.cres.library, name, signature, layout, stock)


def ufunc_loop(kernel: Any, signature: Any, in_object_mode: bool, stock: Callable[[], Any]) -> Any:
    """Stands in for `build_ufunc_wrapper`."""
    if kernel.library not in _kernels:
        return stock()
    name = f"__ufunc__.{kernel.fndesc.llvm_func_name}"
    layout = f"{signature.return_type}{' in object mode' * in_object_mode}"
    library = _serve("ufunc wrapper", kernel.library, name, signature, layout, _keeping(stock))
    return _wrapper_info(library=library, env=kernel.environment, name=name)


def parallel_loop(
    kernel_library: Any, inner: Any, signature: Any, dimensions: int, stock: Callable[[], Any]
) -> Any:
    """Stands in for `build_gufunc_kernel`, which spreads the loop `inner` over threads."""
    if kernel_library not in _kernels:
        return stock()
    layout = f"{signature.return_type}, {dimensions}"
    library = _serve(
        "parallel wrapper", kernel_library, inner.name, signature, layout, _keeping(stock)
    )
    # The middle of its name is an address in the process that built it.
    kernels = (it for it in _library.definitions(library) if it.startswith(".kernel."))
    name = next(it for it in kernels if it.endswith(f"_{inner.name}"))
    return _wrapper_info(library=library, env=inner.env, name=name)


def _keeping(build: Callable[[], Any]) -> Callable[[], Any]:
    def build_library() -> Any:
        library = build().library
        library.enable_object_caching()
        return library

    return build_library


def _serve(
    kind: str, kernel_library: Any, name: str, signature: Any, layout: str, build: Callable[[], Any]
) -> Any:
    """Get the library that `build` gives: from the cache, if the kernel is in it."""
    cache, state = _kernels.get(kernel_library, (None, None))
    store = cache and cache.store
    if not (cache and store and state):
        return build()
    inputs = [
        *environment.inputs(),
        environment.text_input("signature", signature_text(signature.args)),
        environment.text_input("layout", layout),
        # The kernel's symbol is unique to one compile of it, so the two can never be mismatched.
        ("kernel", Fingerprint(environment.text_input("kernel", name)[1].digest)),
    ]
    handles = dict(state.handles)

    def reduce(library: Any) -> bytes:
        with as_refusal():
            return _payload.reduce_library(library, handles)

    def rebuild(payload: bytes) -> Any:
        return _payload.rebuild_library(payload, handles)

    with store.lookup(cache.unit(kind), inputs, reproducible=False) as found:
        if (library := _payload.load(found, rebuild)) is None:
            library = build()
            _payload.save(found, reduce, library)
    # Those who read Numba's log count its lines, and stock caches no other kind of loop.
    if kind == _GUFUNC:
        debug_log(found.origin, store, cache.unit(kind))
    return library
