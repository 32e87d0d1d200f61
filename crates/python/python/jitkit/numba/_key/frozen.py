"""What each compiled result was built from. Numba keeps results, and not what made them."""

import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any

from jitkit.numba._key.inheritance import Inherited
from jitkit.numba._key.parts import Opaque


@dataclass(frozen=True, eq=False)
class Frozen:
    """The state in which something was compiled, loaded or typed."""

    #: Counts up with each one, so that a compile can tell its own results from earlier ones.
    serial: int
    #: The digest of its function, with all that this reaches.
    content: bytes
    #: The digest of the settings, and of the extensions that any function can reach.
    environment: bytes
    #: The digest of what had drifted below it.
    drift: bytes
    #: For a compile result: the digest of its argument types, and what it inherited.
    arguments: bytes = b""
    inherited: Inherited | None = None
    #: The digest of the return type or the types of locals, if its caller chose them.
    request: bytes = b""
    #: The digest of the rest: its flags, and what its callees had inherited from others.
    flags: bytes = b""
    #: How many loops each ufunc that it reaches had before.
    loops: tuple[int, ...] = ()
    #: The objects in it that its machine code may refer to, by a name that any process gives them.
    handles: Mapping[str, object] = field(default_factory=dict)
    #: Why it has no fingerprint, if so.
    refusal: str | None = None

    @classmethod
    def refused(cls, serial: int, reason: str) -> "Frozen":
        """The state of a result that has no fingerprint."""
        return cls(serial, b"", b"", b"", refusal=reason)

    @cached_property
    def digest(self) -> bytes:
        """Stands for the result's code."""
        parts = (self.content, self.environment, self.drift, self.arguments, self.request)
        return sha256(repr((parts, self.inherited, self.flags)).encode()).digest()


_by_library: weakref.WeakKeyDictionary[Any, Frozen] = weakref.WeakKeyDictionary()


def remember(result: Any, state: Frozen) -> None:
    """Note the state of a compile result, for as long as the result lives."""
    _by_library[result.library] = state


def is_compile_result(result: object) -> bool:
    """Whether `result` is compiled code, rather than what a template or a stencil has typed."""
    return hasattr(result, "fndesc")


def noted_state(result: Any) -> Frozen | None:
    """The state of a compile result, unless it was made without the plug-in's knowledge."""
    return _by_library.get(result.library) if is_compile_result(result) else None


def frozen_state(result: Any) -> Frozen:
    """The state of a compile result that has a fingerprint."""
    return usable(noted_state(result))


def usable(state: Frozen | None) -> Frozen:
    """`state`, if it has a fingerprint."""
    if state is None:
        raise Opaque("which was compiled before jitkit was installed, or by another cache")
    if state.refusal is not None:
        raise Opaque(f"which cannot be cached as {state.refusal}")
    return state
