"""The code of callees that no later compile could be sure to make again.

A promised callee is normally compiled on demand, with its globals as they were at the hit. That
fails for a code generator, which is Python and reads the program's present state. So a callee that
used a code generator is stored under the digest of its trace, even if it has no cache of its own.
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
        # Its caller is then uncachable too, and reports the reason.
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
