"""What Numba has frozen that differs from the present.

A callee that was compiled before its global was rebound keeps the old value, and so does every
caller that is compiled afterwards. Such a result is part of the caller's key. One that is just what
compiling would give now is not, so that the key does not depend on the order in which things ran.
"""

import weakref
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from numba.core import typing

from jitkit.numba._key.frozen import Frozen, noted_state, usable
from jitkit.numba._key.graph import Graph, Node
from jitkit.numba._key.inheritance import Inherited, Pin, pins
from jitkit.numba._key.parts import Opaque, Uncachable

# The results of templates and stencils have nowhere to carry their state, so it is kept here.
_typed: weakref.WeakKeyDictionary[Any, dict[object, Frozen]] = weakref.WeakKeyDictionary()


def unnoted(node: Node) -> list[object]:
    """The requests that `node` has results for, whose state nobody has noted."""
    results, noted = node.memo.results if node.memo else {}, _typed.get(node.obj, {})
    return [it for it, result in results.items() if it not in noted and not _is_overload(result)]


def note(node: Node, requests: list[object], state: Frozen) -> None:
    """Note the state in which `node` got its results for `requests`."""
    _typed.setdefault(node.obj, {}).update(dict.fromkeys(requests, state))


def all_pins(node: Node) -> dict[bytes, Pin]:
    """What the overloads of `node` have inherited, or will, by the digest of their types."""
    states = map(noted_state, node.memo.results.values() if node.memo else ())
    compiled = {it.arguments: Pin(it.inherited, it.serial) for it in states if it and it.inherited}
    return pins(node.obj) | compiled if node.memo else {}


class Drift:
    """The frozen results below some nodes that differ from what compiling would give now."""

    def __init__(self, graph: Graph, environment: bytes, horizon: int) -> None:
        self._graph = graph
        self._environment = environment
        #: Results from this serial on were made by the compile that asks.
        self._horizon = horizon
        self.found: dict[tuple[Node, Frozen, bytes], bytes] = {}
        #: The overloads that inherited something else than they would here, by their types.
        self.pinned: dict[tuple[Node, bytes], Inherited] = {}

    def search(self, roots: list[Node], inherited: Inherited) -> None:
        """Look below `roots`, which are compiled for a caller that passes on `inherited`."""
        seen = set()
        stack = [(root, inherited) for root in reversed(roots)]
        while stack:
            node, inherited = visit = stack.pop()
            if visit in seen:
                continue
            seen.add(visit)
            if node.memo is not None:
                inherited = inherited.overridden(node.memo.options)
                for arguments, pin in sorted(all_pins(node).items()):
                    if pin.serial < self._horizon and pin.inherited != inherited:
                        self.pinned[node, arguments] = pin.inherited
                try:
                    self.found.update(self._drifted(node))
                except Opaque as opaque:
                    raise Uncachable(f"it uses {node.label}, {opaque}") from opaque
            stack += ((child, inherited) for child in reversed(node.children))

    @property
    def digest(self) -> bytes:
        """Empty if nothing has drifted."""
        return sha256(b"".join(self.found.values())).digest() if self.found else b""

    def _drifted(self, node: Node) -> Iterator[tuple[Any, bytes]]:
        assert node.memo is not None
        for request, result in list(node.memo.results.items()):
            is_overload = _is_overload(result)
            state = noted_state(result) if is_overload else _typed.get(node.obj, {}).get(request)
            if state is not None and state.serial >= self._horizon:
                continue
            state = usable(state)
            is_fresh = (
                (state.content, state.environment) == (self._graph.digest(node), self._environment)
                and not (state.drift or state.request)
                and state.arguments in (b"", is_overload and self._arguments(request))
            )
            if not is_fresh:
                asked = b"" if is_overload else self._graph.digest(self._graph.add("", request))
                yield (node, state, asked), self._graph.digest(node) + asked + state.digest

    def _arguments(self, request: Any) -> bytes:
        arguments = request.args if isinstance(request, typing.Signature) else request
        return self._graph.digest(self._graph.add("", tuple(arguments)))


def _is_overload(result: object) -> bool:
    return hasattr(result, "fndesc")
