"""What Numba is asked to compile, and the options that a callee takes from its caller."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from numba.core.compiler import Flags
from numba.core.cpu_options import FastMathOptions
from numba.core.targetconfig import ConfigStack

from jitkit.numba import internals
from jitkit.numba.rules import ADDRESS


class Uncachable(Exception):
    """Why a function cannot be cached, as a clause such as "it uses lifted code"."""


class Inherited(NamedTuple):
    """The flags that Numba passes on. A callee keeps those of whichever caller compiled it."""

    fastmath: tuple[str, ...] = ()
    error_model: str = "python"
    forceinline: bool = False
    nrt: bool = True

    @classmethod
    def passed_on_by(cls, flags: Any) -> "Inherited":
        """What a function with these flags passes on. Python passes on the defaults."""
        if flags is None:
            return cls()
        return cls(
            tuple(sorted(flags.fastmath.flags)), flags.error_model, flags.forceinline, flags.nrt
        )

    @classmethod
    def in_force(cls, options: Mapping[str, Any]) -> "Inherited":
        """What a function with these options of its own would be compiled with now."""
        outer = cls.passed_on_by(ConfigStack.top_or_none())
        return cls(
            tuple(sorted(FastMathOptions(options.get("fastmath", set(outer.fastmath))).flags)),
            options.get("error_model", outer.error_model),
            bool(options.get("forceinline", outer.forceinline)),
            bool(options.get("_nrt", outer.nrt)),
        )

    @contextlib.contextmanager
    def imposed(self) -> Iterator[None]:
        """Make the next compile inherit this."""
        flags = Flags()
        flags.fastmath = set(self.fastmath)
        flags.error_model, flags.forceinline, flags.nrt = self[1:]
        with ConfigStack().enter(flags):
            yield


class Request(NamedTuple):
    """One overload of a jitted function, of a ufunc's kernel, or of a callback."""

    owner: Any
    function: Any
    arguments: tuple[Any, ...]
    return_type: Any
    inherited: Inherited
    #: For a kernel, whose caller chooses them: its other flags, and the types of its locals.
    chosen: tuple[object, ...] = ()

    @classmethod
    def of_kernel(
        cls, kernel: Any, arguments: tuple[Any, ...], return_type: Any, flags: Any, locals: Any
    ) -> "Request":
        values = sorted(internals.flag_values(flags).items())
        chosen = (
            tuple(item for item in values if item[0] not in Inherited._fields),
            tuple(locals.items()),
        )
        inherited = Inherited.passed_on_by(flags)
        return cls(kernel, kernel.py_func, arguments, return_type, inherited, chosen)

    @property
    def signature(self) -> str:
        """The argument types, as messages show them."""
        return signature_text(self.arguments)


def signature_text(arguments: tuple[Any, ...]) -> str:
    """Argument types, without the addresses that some of their names hold."""
    return ADDRESS.sub("", f"({', '.join(map(str, arguments))})")
