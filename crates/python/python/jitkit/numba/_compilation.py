"""One call of Numba's `compile`: from the cache if it can be, and noted in any case.

Functions without a cache come through here too, since their callers may have one. All of it runs
under Numba's global compiler lock.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from jitkit.cache import Cache
from jitkit.numba import _library, _payload, _refresh, _statistics, _wrappers
from jitkit.numba._cache import FunctionCache, Handover, debug_log
from jitkit.numba._key import drift, frozen, loops, origin
from jitkit.numba._key.parts import Uncachable, as_refusal
from jitkit.numba._key.snapshot import Request, Snapshot, serials

_T = TypeVar("_T")

# The compiles in progress, outermost first.
_stack: list["Compilation"] = []


class _OutdatedKey(Exception):
    """A compile is needed, and would not give the code that its key describes."""


def is_nested() -> bool:
    """Whether a compile is in progress."""
    return bool(_stack)


class Compilation:
    """A request, with its snapshot or the reason why it has none."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.snapshot: Snapshot | None = None
        self.refusal: str | None = None
        for outer in reversed(_stack):
            outer._meet(request)
        try:
            with as_refusal():
                self.snapshot = Snapshot(request, horizon=next(serials))
        except Uncachable as refusal:
            self.refusal = str(refusal)

    def _meet(self, inner: Request) -> None:
        """Hear that this compile has led to another."""
        if self.snapshot is None:
            return
        self.snapshot.note_typing()
        # A net under the walk. Generated code is exempt, since what generates it has been walked.
        function = inner.function
        is_exempt = origin.has_pinned_code(function) or function.__code__.co_filename[:1] == "<"
        if not is_exempt and not self.snapshot.covers(function.__code__):
            self.refusal = f"it reaches {origin.label(function)} in a way that cannot be tracked"

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """The time in which Numba compiles."""
        _stack.append(self)
        try:
            with self.snapshot.inheriting() if self.snapshot else contextlib.nullcontext():
                yield
        finally:
            _stack.pop()
            if self.snapshot is not None:
                self.snapshot.note_typing()

    def serve(self, slot: str, stock: Callable[[], _T]) -> _T:
        """Call `stock`, Numba's own `compile`, whose cache is the owner's attribute `slot`."""
        owner = self.request.owner
        in_slot = getattr(owner, slot)
        cache = in_slot.cache if isinstance(in_slot, Handover) else in_slot
        returned: list[_T] = []

        def call(loaded: Any = None) -> Any:
            if loaded is None:
                self._confirm_key()
            handover = Handover(cache, loaded)
            setattr(owner, slot, handover)
            try:
                with self.running():
                    returned.append(stock())
            finally:
                setattr(owner, slot, in_slot)
            if result := loaded or handover.compiled:
                self._remember(result, was_loaded=loaded is not None)
            return result

        store = cache.store if isinstance(cache, FunctionCache) and cache.is_enabled else None
        try:
            if store is None:
                call()
                _statistics.count_uncached(self.request)
            elif self.snapshot is None:
                self._refuse(cache, store, call())
            else:
                self._get_or_compile(cache, store, self.snapshot, call)
        except _OutdatedKey:
            return Compilation(self.request).serve(slot, stock)
        except Exception as error:
            if not returned:
                _statistics.count_failure(self.request, error)
            raise
        return returned[0]

    def _confirm_key(self) -> None:
        """Raise `_OutdatedKey` if a provisional key turns out differently after the refresh."""
        if self.snapshot is not None and self.snapshot.is_provisional:
            _refresh.catch_up()
            final = Compilation(self.request).snapshot
            if final is None or final.inputs != self.snapshot.inputs:
                raise _OutdatedKey

    def _refuse(self, cache: FunctionCache, store: Cache, result: Any) -> None:
        reason = str(self.refusal)
        try:
            # Numba's own reasons come first: users know them.
            _payload.check_cachable(result)
        except Uncachable as refusal:
            reason = str(refusal)
        store.refuse(cache.unit(), {"signature": self.request.signature}, reason)
        _statistics.count(self.request, "uncachable", reason)
        cache.warn(reason)

    def _get_or_compile(
        self,
        cache: FunctionCache,
        store: Cache,
        snapshot: Snapshot,
        call: Callable[..., Any],
    ) -> None:
        def reduce(result: Any) -> bytes:
            with as_refusal():
                _payload.check_cachable(result)
                if self.refusal is not None:
                    raise Uncachable(self.refusal)
                effects = snapshot.left_behind(), loops.added_since(snapshot.loops)
                return _payload.reduce_result(result, effects, snapshot.handles)

        new_loops: list[loops.Loop] = []

        def rebuild(payload: bytes) -> Any:
            result, (left_behind, new_loops[:]) = _payload.rebuild_result(payload, snapshot.handles)
            for owner, asked, state in left_behind:
                drift.implied(owner).setdefault(asked, replace(state, serial=next(serials)))
            return result

        with store.lookup(cache.unit(), snapshot.inputs, reproducible=False) as found:
            if (result := _payload.load(found, rebuild)) is None:
                if snapshot.forget_implied_drift():
                    raise _OutdatedKey
                result = call()
                _payload.save(found, reduce, result)
        source, reason = found.origin, found.refusal or found.miss or ""
        debug_log(source, store, cache.unit())
        _statistics.count(self.request, source, reason)
        if source == "loaded":
            call(result)
            loops.add(new_loops)
        if source == "uncachable" and reason != _library.NOT_YET:
            cache.warn(reason)
        # Where nothing is writable, a refusal is never asked for, and so is not the source.
        if source != "uncachable" and self.refusal is None and self.request.flags is not None:
            _wrappers.note_kernel(result, cache)

    def _remember(self, result: Any, was_loaded: bool) -> None:
        _library.note_definition(result)
        if self.snapshot is not None and self.refusal is None:
            # First, since a function that calls itself meets this very result in the check.
            frozen.remember(result, self.snapshot.state())
            try:
                with as_refusal():
                    if not was_loaded:
                        self.snapshot.check_unchanged()
                drift.implied(self.request.owner).pop(self.snapshot.arguments, None)
                return
            except Uncachable as refusal:
                self.refusal = str(refusal)
        frozen.remember(result, frozen.Frozen.refused(next(serials), str(self.refusal)))
