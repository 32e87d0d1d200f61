"""The code of callees that no later compile could be sure to make again.

A promise is kept by compiling with the globals of its moment. A code generator is Python, though,
and reads the program as it is by then. So a callee that has used one is stored along with its
caller, under the digest of its trace, whether or not it has a cache.
"""

from typing import Any

from numba.core import config

from jitkit.cache import Fingerprint, Lookup
from jitkit.numba import audit, payload
from jitkit.numba.names import unit_of
from jitkit.numba.request import Uncachable
from jitkit.numba.state import State
from jitkit.numba.trace import Trace


def save(state: State, trace: Trace, result: Any) -> None:
    if (found := _look_up(state, trace)) is None:
        return
    try:
        if found.payload is None and found.wants_data:
            audit.check(result, trace)
            found.save(payload.Codec(state, trace).reduce_result(result))
    except Uncachable:
        # Then so is its caller, which says why.
        pass
    finally:
        found.close()


def load(state: State, promise: Trace) -> Any:
    """The result that was promised, or `None`."""
    if (found := _look_up(state, promise)) is None:
        return None
    try:
        if result := payload.load(found, payload.Codec(state, promise).rebuild_result):
            found.accept()
        return result
    except payload.InUse:
        return None
    finally:
        found.close()


def _look_up(state: State, trace: Trace) -> Lookup | None:
    store = state.store(config.CACHE_DIR)
    if store is None or trace.refusals or not trace.has_run_code:
        return None
    if state.origins.has_pinned_code(trace.request.function):
        return None
    unit = unit_of(trace.request)._replace(kind="callee")
    inputs = {"signature": trace.request.signature, "trace": Fingerprint(trace.digest)}
    return store.lookup(unit, inputs, reproducible=False)
