"""After a hit, the function's callees have the signatures that its compile would have given them.

A replay has shown what compiling each callee would give, so the callee gets a *promise* of that
result. The result is loaded or compiled only when something asks for it, and then with the globals
and settings of the moment when the promise was made.
"""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np

from jitkit.fingerprint.lookups import Slot, look_up
from jitkit.fingerprint.plain import encode_plain
from jitkit.numba.environment import settings_as_in
from jitkit.numba.recorder import Events
from jitkit.numba.rules import is_copied
from jitkit.numba.trace import Trace

_LEDGER = "_jitkit_ledger"
_Arguments = tuple[Any, ...]


@dataclass(eq=False)
class Ledger:
    """What is known of one owner's overloads. The owner holds it, so that both can be freed."""

    owner: Any
    #: The trace of each result, real or promised, in the order of a run without a cache.
    traces: dict[_Arguments, Trace] = field(default_factory=dict)
    promised: dict[_Arguments, Trace] = field(default_factory=dict)
    #: Numba keeps a failed compile too, and its callers depend on why it failed.
    failures: dict[_Arguments, Events] = field(default_factory=dict)


def ledger(owner: Any) -> Ledger:
    found: Ledger | None = vars(owner).get(_LEDGER)
    # `functools.wraps` copies it to another owner.
    if found is None or found.owner is not owner:
        found = vars(owner)[_LEDGER] = Ledger(owner)
    return found


def has_any(owner: Any) -> bool:
    found = vars(owner).get(_LEDGER)
    return found is not None and found.owner is owner and bool(found.promised)


def make(trace: Trace) -> None:
    """Promise the result that `trace` describes, unless its owner has one for those arguments."""
    known, arguments = ledger(trace.request.owner), trace.request.arguments
    if arguments not in known.promised and arguments not in vars(known.owner)["overloads"]:
        freeze(trace)
        known.promised[arguments] = known.traces[arguments] = trace


def freeze(trace: Trace) -> None:
    """Copy the arrays that a compile would have copied, since the program may write to them."""
    for index, (function, lookup, found) in enumerate(trace.bindings):
        if (copied := _copied(found.value)) is not found.value:
            trace.bindings[index] = function, lookup, found._replace(value=copied)


def restore_order(owner: Any) -> None:
    """Put an owner's overloads in the order in which they would have been compiled."""
    overloads = vars(owner)["overloads"]
    for arguments in ledger(owner).traces:
        if arguments in overloads:
            overloads.move_to_end(arguments)


@contextlib.contextmanager
def keeping(trace: Trace) -> Iterator[Mapping[Slot, object]]:
    """The context to compile in for the result of `trace`. Gives what has been rebound since."""
    frozen: dict[Slot, object] = {}
    for function, lookup, found in trace.bindings:
        now = look_up(lookup, function.__globals__, function, {}, lambda module, _: module)
        if now.path != found.path or not _is_same(now.value, found.value):
            frozen[found.slot] = _with(frozen.get(found.slot, found.root), found.path, found.value)
    with settings_as_in(trace.environment), trace.request.inherited.imposed():
        yield frozen


def _with(module: Any, path: tuple[str, ...], value: object) -> object:
    """A copy of `module` in which `path` leads to `value`."""
    if not path:
        return value
    copy = ModuleType("")
    vars(copy).update(getattr(module, "__dict__", {}))
    vars(copy)[path[0]] = _with(vars(copy).get(path[0]), path[1:], value)
    return copy


def _is_mutable_constant(value: Any) -> bool:
    kind = type(value)
    return issubclass(kind, np.void) or (issubclass(kind, np.ndarray) and is_copied(value))


def _copied(value: Any) -> Any:
    if _is_mutable_constant(value):
        return value.copy(order="A")
    if isinstance(value, tuple):
        items = [_copied(item) for item in value]
        if any(new is not old for new, old in zip(items, value, strict=True)):
            return tuple.__new__(type(value), items)
    return value


def _is_same(now: Any, then: Any) -> bool:
    if now is then or type(now) is not type(then):
        return now is then
    if isinstance(now, np.ndarray | np.void):
        layouts = [(array.dtype, array.shape, array.strides) for array in (now, then)]
        return (
            _is_mutable_constant(now)
            and layouts[0] == layouts[1]
            and now.tobytes() == then.tobytes()
        )
    if isinstance(now, tuple):
        return len(now) == len(then) and all(map(_is_same, now, then))
    return encode_plain(now) == (encode_plain(then) or "")
