"""Each jitted function as a family of `jitkit.stats`."""

from numba.core.errors import ForceLiteralArg

from jitkit import stats
from jitkit.numba.names import unit_of
from jitkit.numba.request import Request


def count(request: Request, outcome: str, reason: str) -> None:
    """Count a request that was `loaded`, `compiled`, `recompiled`, `uncachable` or `not cached`."""
    family = stats.Family(_name(request))
    if outcome == "loaded":
        family.hit()
    else:
        family.specialization_success()
        family.note(reason, request.signature, outcome)
        (family.unquickened if outcome == "not cached" else family.miss)()
        if outcome == "recompiled":
            family.deopt()
    # A pool ends its workers with a signal, and this costs little beside a compile.
    stats._dump_quietly()


def count_failure(request: Request, error: Exception) -> None:
    """Count a compile that raised `error`."""
    # `ForceLiteralArg` is no failure: Numba raises it to compile again with literal types.
    if not isinstance(error, ForceLiteralArg):
        family = stats.Family(_name(request))
        family.fail(type(error).__name__, request.signature, "failed")
        stats._dump_quietly()


def _name(request: Request) -> str:
    return ".".join(unit_of(request)[:2])
