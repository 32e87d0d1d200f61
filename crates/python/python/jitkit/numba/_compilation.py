"""One call of Numba's `compile`: from the cache if it can be, and noted in any case.

Functions without a cache come through here too, since their callers may have one. All of it runs
under Numba's global compiler lock.
"""

import contextlib
import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from numba.core import config

from jitkit import _native
from jitkit._text import utf8
from jitkit.numba import _library, _payload, _statistics
from jitkit.numba._cache import FunctionCache, Handover
from jitkit.numba._key import drift, environment, frozen, origin
from jitkit.numba._key.parts import Uncachable
from jitkit.numba._key.snapshot import Request, Snapshot, serials

_T = TypeVar("_T")

# The compiles in progress, outermost first.
_stack: list["Compilation"] = []
# Where the wrapper of each cached kernel goes, by the kernel's library.
_wrapper_caches = weakref.WeakKeyDictionary[Any, _native.UnitCache | None]()


class _OutdatedKey(Exception):
    """A key missed, and describes code that a compile would not give."""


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
            with _as_refusal():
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

        unit = cache.unit() if isinstance(cache, FunctionCache) and cache.is_enabled else None
        try:
            if unit is None:
                call()
                _statistics.count(self.request, "not cached", "it has no cache")
            elif self.snapshot is None:
                self._refuse(cache, unit, call())
            else:
                self._get_or_compile(cache, unit, self.snapshot, call)
        except _OutdatedKey:
            return Compilation(self.request).serve(slot, stock)
        except Exception as error:
            if not returned:
                _statistics.count_failure(self.request, error)
            raise
        return returned[0]

    def _refuse(self, cache: FunctionCache, unit: _native.UnitCache, result: Any) -> None:
        reason = str(self.refusal)
        try:
            # Numba's own reasons come first: users know them.
            _payload.check_cachable(result)
        except Uncachable as refusal:
            reason = str(refusal)
        unit.refuse(self.request.signature, utf8(reason))
        _statistics.count(self.request, "uncachable", reason)
        cache.warn(reason)

    def _get_or_compile(
        self,
        cache: FunctionCache,
        unit: _native.UnitCache,
        snapshot: Snapshot,
        call: Callable[..., Any],
    ) -> None:
        def compile() -> Any:
            if snapshot.forget_implied_drift():
                raise _OutdatedKey
            return call()

        def reduce(result: Any) -> bytes:
            with _as_refusal():
                _payload.check_cachable(result)
                if self.refusal is not None:
                    raise Uncachable(self.refusal)
                return _payload.reduce_result(result, snapshot.left_behind(), snapshot.handles)

        def rebuild(payload: bytes) -> Any:
            result, left_behind = _payload.rebuild_result(payload, snapshot.handles)
            for owner, asked, state in left_behind:
                drift.implied(owner).setdefault(asked, replace(state, serial=next(serials)))
            return result

        result, source, reason = unit.get_or_compile(snapshot.inputs, compile, reduce, rebuild)
        _log(source, unit)
        _statistics.count(self.request, source, reason)
        if source == "loaded":
            call(result)
        if source != "uncachable":
            _wrapper_caches[result.library] = cache.unit("gufunc wrapper")
        elif reason != _library.NOT_YET:
            cache.warn(reason)

    def _remember(self, result: Any, was_loaded: bool) -> None:
        _library.note_definition(result)
        if self.snapshot is not None and self.refusal is None:
            # First, since a function that calls itself meets this very result in the check.
            frozen.remember(result, self.snapshot.state())
            try:
                with _as_refusal():
                    if not was_loaded:
                        self.snapshot.check_unchanged()
                drift.implied(self.request.owner).pop(self.snapshot.arguments, None)
                return
            except Uncachable as refusal:
                self.refusal = str(refusal)
        frozen.remember(result, frozen.Frozen.refused(next(serials), str(self.refusal)))


def serve_wrapper(wrapper: Any, name: str, stock: Callable[[], Any]) -> Any:
    """Get the loop around a gufunc's kernel: from the cache, if the kernel is in it."""
    kernel = wrapper.cres
    unit = _wrapper_caches.get(kernel.library)
    if not unit:
        return stock()
    # The kernel's symbol is unique to one compile of it, so the two can never be mismatched.
    state = frozen.frozen_state(kernel)
    inputs = [
        *environment.inputs(),
        environment.text_input(
            "signature", Request(None, wrapper.py_func, kernel.signature.args).signature
        ),
        environment.text_input("layout", f"{wrapper.sin} -> {wrapper.sout}"),
        (*environment.text_input("kernel", name)[:2], None),
    ]
    handles = dict(state.handles)

    def reduce(library: Any) -> bytes:
        with _as_refusal():
            return _payload.reduce_library(library, handles)

    def rebuild(payload: bytes) -> Any:
        return _payload.rebuild_library(payload, handles)

    library, source, _ = unit.get_or_compile(inputs, stock, reduce, rebuild)
    _log(source, unit)
    return library


@contextlib.contextmanager
def _as_refusal() -> Iterator[None]:
    """Users' objects can raise anything when they are examined. That must not fail a compile."""
    try:
        yield
    except Uncachable:
        raise
    except Exception as error:
        raise Uncachable(f"examining it raised {type(error).__name__}: {error}") from error


def _log(source: str, unit: _native.UnitCache) -> None:
    """Print the lines that `NUMBA_DEBUG_CACHE` asks for. The folder's listing is the index."""
    if config.DEBUG_CACHE and source != "uncachable":
        verb = "loaded from" if source == "loaded" else "saved to"
        print(f"[cache] index {verb} {unit.path!r}\n[cache] data {verb} {unit.path!r}")
