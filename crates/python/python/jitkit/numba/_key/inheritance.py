"""The options that a callee takes from whichever caller compiles it first, and then keeps."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from numba.core.compiler import Flags
from numba.core.cpu_options import FastMathOptions
from numba.core.targetconfig import ConfigStack


class Inherited(NamedTuple):
    """The flags that Numba passes from caller to callee."""

    fastmath: tuple[str, ...] = ()
    error_model: str = "python"
    forceinline: bool = False
    nrt: bool = True

    def overridden(self, options: dict[str, Any]) -> "Inherited":
        """What is in force in a function that has `options` of its own."""
        fastmath = FastMathOptions(options.get("fastmath", set(self.fastmath))).flags
        return Inherited(
            tuple(sorted(fastmath)),
            options.get("error_model", self.error_model),
            bool(options.get("forceinline", self.forceinline)),
            bool(options.get("_nrt", self.nrt)),
        )


def passed_on_by(flags: Any) -> Inherited:
    """What a function that is compiled with `flags` passes on. Python passes on the defaults."""
    if flags is None:
        return Inherited()
    fastmath = tuple(sorted(flags.fastmath.flags))
    return Inherited(fastmath, flags.error_model, flags.forceinline, flags.nrt)


def from_caller() -> Inherited:
    """What a function would inherit if it were compiled now."""
    return passed_on_by(ConfigStack.top_or_none())


@contextlib.contextmanager
def imposed(inherited: Inherited, flags: Any = None) -> Iterator[None]:
    """Make the next compile inherit this; through its `flags`, if those have been made already."""
    flags = Flags() if flags is None else flags
    flags.fastmath = set(inherited.fastmath)
    flags.error_model, flags.forceinline, flags.nrt = inherited[1:]
    with ConfigStack().enter(flags):
        yield
