"""One call of Numba's `compile` for one of the program's functions: key, look up, load or compile,
save. A function without a cache comes through here too, since its callers may have one.
"""

import contextlib
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

from jitkit.cache import Cache, Lookup
from jitkit.fingerprint.lookups import Slot
from jitkit.numba import (
    audit,
    environment,
    internals,
    key,
    names,
    payload,
    promises,
    replay,
    spares,
    statistics,
)
from jitkit.numba.function_cache import FunctionCache, Handover
from jitkit.numba.library import NOT_YET
from jitkit.numba.recorder import Events, Frame
from jitkit.numba.recording import Recording
from jitkit.numba.replay import Confirmed, Replay
from jitkit.numba.request import Request, Uncachable
from jitkit.numba.state import State
from jitkit.numba.trace import Trace


class Job:
    """Runs under Numba's global compiler lock, and inside a barrier of the recorder."""

    def __init__(
        self, state: State, request: Request, slot: internals.Name, stock: Callable[[], Any]
    ) -> None:
        """`stock` is Numba's own `compile`, whose cache is the owner's attribute `slot`."""
        self._state = state
        self._slot = slot
        self._stock = stock
        self._ledger = promises.ledger(request.owner)
        self._promise = self._ledger.promised.pop(request.arguments, None)
        self._frozen: Mapping[Slot, object] = {}
        self.request = self._promise.request if self._promise else request
        in_slot = slot(request.owner)
        self.cache = in_slot.cache if isinstance(in_slot, Handover) else in_slot
        #: What `stock` has returned, the compile result, and its trace.
        self.returned: Any = None
        self.result: Any = None
        self.trace: Trace | None = None
        #: Whether the result is in the cache.
        self.is_stored = False
        #: What happened in a compile that failed.
        self.failure: Events = {}

    def run(self, is_for_a_cached_caller: bool) -> None:
        state, promise, found, confirmed = self._state, self._promise, None, None
        with contextlib.ExitStack() as stack:
            with state.guard():
                if promise is not None:
                    self._frozen = stack.enter_context(promises.keeping(promise))
                    self.result = spares.load(state, promise)
                    confirmed = self.result and Confirmed(promise)
                if confirmed is None and (store := self._store()) is not None:
                    found, confirmed = self._look_up(store)
                    stack.enter_context(found)
            if confirmed is not None:
                self._hand_over(confirmed)
                if found is not None:
                    found.accept(saved_seconds=0.0 if promise else confirmed.seconds)
            else:
                self._compile()
                if found is not None:
                    self._save(found)
        if is_for_a_cached_caller and self.trace is not None and promise is None:
            with state.guard():
                spares.save(state, self.trace, self.result)
        self._report(found)

    def _store(self) -> Cache | None:
        is_ours = isinstance(self.cache, FunctionCache) and self.cache.is_enabled
        return self.cache.store if is_ours and not environment.wants_diagnostics() else None

    def _look_up(self, store: Cache) -> tuple[Lookup, Confirmed | None]:
        """Find an entry and load it into `result`, or else take the lock for the compile."""
        state, request, may_look_again = self._state, self.request, True
        while True:
            before = state.environments.now()
            inputs = key.inputs(state.rules, before, request, self._frozen)
            if (stated := key.stated_key(state.origins, request.function)) is not None:
                inputs.append(environment.text_input("its package's key", stated))
            own_inputs = b"".join([part.digest for _, part in inputs[len(before.inputs) :]])
            if copy := state.copies.get(own_inputs):
                inputs.append(environment.text_input("copy", str(copy)))
            checker, modules = Replay(state, request, self._promise, self._frozen), len(sys.modules)
            found = store.lookup(
                names.unit_of(request),
                inputs,
                resolve=checker.resolve,
                describe=checker.describe,
                reproducible=False,
            )
            try:
                if confirmed := self._load(found, checker):
                    return found, confirmed
                # A replay that failed may have imported what a newer trace starts from.
                has_imported = checker.change is not None and len(sys.modules) != modules
                state.refresh.catch_up()
                is_outdated = has_imported or state.environments.now().digest != before.digest
                if not (is_outdated and may_look_again):
                    return found, None
                may_look_again = False
            except payload.InUse:
                state.copies[own_inputs] = (copy or 0) + 1
            except BaseException:
                found.close()
                raise
            found.close()

    def _load(self, found: Lookup, checker: Replay) -> Confirmed | None:
        def rebuild(data: bytes) -> Confirmed:
            (confirmed,) = (checker.confirmed[name] for name in found.dependencies)
            self.result = payload.Codec(self._state, confirmed.trace).rebuild_result(data)
            return confirmed

        confirmed: Confirmed | None = payload.load(found, rebuild)
        return confirmed

    def _hand_over(self, confirmed: Confirmed) -> None:
        if self._promise is None:
            confirmed.give_warnings()
        if confirmed.trace is not self._promise:
            promises.freeze(confirmed.trace)
        self._call_stock(self.result)
        self._remember(confirmed.trace)
        with self._state.guard():
            confirmed.take_effect(self._state)
        self.is_stored = True

    def _compile(self) -> None:
        state, request, events, recording = self._state, self.request, Events(), None
        state.refresh.catch_up()
        with state.guard():
            recording = Recording(state.rules, state.environments.now(), request, self._frozen)
        frame = Frame(events, recording, frozen=self._frozen, is_muted=self._promise is not None)
        started = time.thread_time()
        try:
            with state.recorder.within(frame):
                was_compiled = self._call_stock().was_compiled
        except Exception as error:
            self.failure = self._ledger.failures.setdefault(request.arguments, events)
            if self._promise is not None:
                del self._ledger.traces[request.arguments]
            if not state.origins.has_pinned_code(request.function):
                statistics.count_failure(request, error)
            raise
        with state.guard():
            if recording is not None and was_compiled:
                object_code = internals.object_code(self.result.library)()
                recording.end_of_compile(self.result.signature.return_type, object_code)
                trace = recording.finish([saved.event for saved in events.values()])
                trace.seconds = time.thread_time() - started - frame.seconds_of_callees
                self._remember(trace)
        if self.trace is None:
            cause = "jitkit has failed on" if was_compiled else "another cache has loaded"
            state.recorder.note_untracked(self.result.library, cause)

    def _call_stock(self, loaded: Any = None) -> Handover:
        owner, handover = self.request.owner, Handover(self.cache, loaded)
        in_slot = self._slot(owner)
        self._slot.set(owner, handover)
        try:
            self.returned = self._stock()
        finally:
            self._slot.set(owner, in_slot)
        self.result = handover.result
        return handover

    def _remember(self, trace: Trace) -> None:
        self.trace = self._ledger.traces[self.request.arguments] = trace
        self._state.recorder.note_trace(self.result.library, trace)
        self._state.linker.note_definition(self.result)

    def _save(self, found: Lookup) -> None:
        if self.trace is None:
            return found.refuse("jitkit failed")
        try:
            audit.check(self.result, self.trace)
            name = replay.dependency(self.trace, self._state.origins)
            codec = payload.Codec(self._state, self.trace)
            found.save(codec.reduce_result(self.result), {name: True})
            self.is_stored = found.refusal is None
        except Uncachable as refusal:
            found.refuse(str(refusal))
        except Exception as error:
            self._state.fail(error)
            found.refuse(f"jitkit failed: {error!r}")

    def _report(self, found: Lookup | None) -> None:
        if found is None:
            if self.is_stored:
                statistics.count(self.request, "loaded", "")
            elif not self._state.origins.has_pinned_code(self.request.function):
                statistics.count(self.request, "not cached", "it has no cache")
            return
        reason = found.refusal or found.miss or ""
        self.cache.debug_log(found.origin)
        statistics.count(self.request, found.origin, reason)
        if found.origin == "uncachable" and reason != NOT_YET and not reason.startswith("jitkit"):
            self.cache.warn(reason)
