"""The options that a callee takes from whichever caller happens to compile it first."""

from typing import Any

from numba.core.cpu_options import FastMathOptions
from numba.core.targetconfig import ConfigStack

#: `fastmath`, `error_model`, `forceinline` and `nrt`.
Inherited = tuple[object, ...]

_DEFAULTS: Inherited = ((), "python", False, True)


def from_caller() -> Inherited:
    """What a function would inherit if it were compiled now."""
    flags = ConfigStack.top_or_none()
    return _DEFAULTS if flags is None else of_flags(flags)


def of_flags(flags: Any) -> Inherited:
    """What a function that is compiled with `flags` passes on."""
    return (tuple(sorted(flags.fastmath.flags)), flags.error_model, flags.forceinline, flags.nrt)


def overridden(inherited: Inherited, options: dict[str, Any]) -> Inherited:
    """What is in force in a function that has `options` of its own."""
    fastmath, error_model, forceinline, nrt = inherited
    if "fastmath" in options:
        fastmath = tuple(sorted(FastMathOptions(options["fastmath"]).flags))
    return (
        fastmath,
        options.get("error_model", error_model),
        bool(options.get("forceinline", forceinline)),
        bool(options.get("_nrt", nrt)),
    )
