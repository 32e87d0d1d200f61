"""The vocabulary in which an object is described to the graph."""

import contextlib
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass


class Uncachable(Exception):
    """Why a function cannot be cached, as a clause such as "it uses lifted code"."""


class Opaque(Exception):
    """An object has no fingerprint. The graph adds where it was found."""


@dataclass(slots=True)
class Shared:
    """An object with an identity: one node, however often and however cyclically it is reached."""

    obj: object
    parts: Callable[[], object]
    #: The name that a miss shows. By default, that of the place where it was first found.
    label: str | None = None
    #: What makes it one node, if not the identity of `obj`.
    key: Hashable = None
    #: What Numba has compiled for it so far, if it can compile more.
    memo: "Memo | None" = None


@dataclass(slots=True)
class Memo:
    """The results that Numba keeps on an object, and reuses whatever has changed since."""

    #: By what was asked for. The values are compile results, or else opaque.
    results: dict[object, object]
    #: The options that its callees inherit.
    options: dict[str, object]


@dataclass(slots=True)
class Named:
    """A value, with the name that a miss shows when it changes."""

    label: str
    value: object


@dataclass(slots=True)
class Called:
    """A value that jitted code refers to, so that Numba compiles it and Python never runs it."""

    value: object


@dataclass(slots=True)
class Unordered:
    """Values whose order means nothing, and may differ between processes."""

    values: list[object]


@contextlib.contextmanager
def as_refusal() -> Iterator[None]:
    """Users' objects can raise anything when they are examined. That must not fail a compile."""
    try:
        yield
    except Uncachable:
        raise
    except Exception as error:
        raise Uncachable(f"examining it raised {type(error).__name__}: {error}") from error
