"""The cache of the loop that Numba builds around a gufunc's kernel."""

import weakref
from collections.abc import Callable
from typing import Any

from jitkit.numba import _payload
from jitkit.numba._cache import FunctionCache, debug_log
from jitkit.numba._key import environment, frozen
from jitkit.numba._key.parts import as_refusal
from jitkit.numba._key.snapshot import signature_text

# The cache of each cached kernel, by the kernel's library.
_caches = weakref.WeakKeyDictionary[Any, FunctionCache]()


def note_kernel(kernel: Any, cache: FunctionCache) -> None:
    """Note that `kernel` is in `cache`, so that a wrapper of it is worth keeping there too."""
    _caches[kernel.library] = cache


def serve_wrapper(wrapper: Any, name: str, stock: Callable[[], Any]) -> Any:
    """Get the loop around a gufunc's kernel: from the cache, if the kernel is in it."""
    kernel = wrapper.cres
    cache = _caches.get(kernel.library)
    unit = cache and cache.unit("gufunc wrapper")
    if not unit:
        return stock()
    # The kernel's symbol is unique to one compile of it, so the two can never be mismatched.
    state = frozen.frozen_state(kernel)
    inputs = [
        *environment.inputs(),
        environment.text_input("signature", signature_text(kernel.signature.args)),
        environment.text_input("layout", f"{wrapper.sin} -> {wrapper.sout}"),
        (*environment.text_input("kernel", name)[:2], None),
    ]
    handles = dict(state.handles)

    def reduce(library: Any) -> bytes:
        with as_refusal():
            return _payload.reduce_library(library, handles)

    def rebuild(payload: bytes) -> Any:
        return _payload.rebuild_library(payload, handles)

    library, source, _ = unit.get_or_compile(inputs, stock, reduce, rebuild, reproducible=False)
    debug_log(source, unit)
    return library
