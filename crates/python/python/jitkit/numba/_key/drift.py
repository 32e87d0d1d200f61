"""What Numba has frozen that differs from the present.

A callee that was compiled before its global was rebound keeps the old value, and so does every
caller that is compiled afterwards. Such a result is part of the caller's key. One that is just what
compiling would give now is not, so that the key does not depend on the order in which things ran.

A caller that is loaded compiles no callee. So its entry lists the results that its compile left
behind, and loading it makes them *implied*: later keys are then the same as if it had compiled.
"""

import weakref
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, NamedTuple

from numba.core import typing

from jitkit.numba._key.frozen import Frozen, is_compile_result, noted_state, usable
from jitkit.numba._key.graph import Graph, Node
from jitkit.numba._key.inheritance import Inherited
from jitkit.numba._key.parts import Opaque, Uncachable

# The results of templates and stencils have nowhere to carry their state, so it is kept here.
_typed = weakref.WeakKeyDictionary[Any, dict[object, Frozen]]()
_implied = weakref.WeakKeyDictionary[Any, dict[bytes, Frozen]]()


def implied(owner: object) -> dict[bytes, Frozen]:
    """The results that `owner` would have without a cache, by the digest of what was asked."""
    return _implied.setdefault(owner, {})


def unnoted(node: Node) -> list[object]:
    """The requests that `node` has results for, whose state nobody has noted."""
    results, noted = node.memo.results if node.memo else {}, _typed.get(node.obj, {})
    return [
        it for it, result in results.items() if it not in noted and not is_compile_result(result)
    ]


def note(node: Node, requests: list[object], state: Frozen) -> None:
    """Note the state in which `node` got its results for `requests`."""
    _typed.setdefault(node.obj, {}).update(dict.fromkeys(requests, state))


class Result(NamedTuple):
    """One of a node's results."""

    #: The digest of what was asked: the argument types, as they are now.
    asked: bytes
    state: Frozen | None


def results(graph: Graph, node: Node) -> Iterator[Result]:
    """The results of `node`, real and implied."""
    if node.memo is None:
        return
    real = set()
    for request, result in list(node.memo.results.items()):
        state = noted_state(result) or _typed.get(node.obj, {}).get(request)
        # A ufunc files its results by signature, and a dispatcher by the argument types alone.
        arguments = request.args if isinstance(request, typing.Signature) else request
        real.add(asked := graph.digest_of(arguments))
        yield Result(asked, state)
    for asked, state in implied(node.obj).items():
        if asked not in real:
            yield Result(asked, state)


class Drift:
    """The results below some nodes that differ from what compiling would give now."""

    def __init__(self, graph: Graph, environment: bytes, horizon: int) -> None:
        self._graph = graph
        self._environment = environment
        #: Results from this serial on were made by the compile that asks.
        self._horizon = horizon
        #: Those that were built from other content, by node and by what was asked.
        self.outdated: dict[tuple[Node, bytes], Frozen] = {}
        #: Those that inherited something else than they would here.
        self.inherited: dict[tuple[Node, bytes], Inherited] = {}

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
                try:
                    self._examine(node, inherited)
                except Opaque as opaque:
                    raise Uncachable(f"it uses {node.label}, {opaque}") from opaque
            stack += ((child, inherited) for child in reversed(node.children))

    @property
    def digest(self) -> bytes:
        """Stands for the outdated results; empty if there are none."""
        digests = [
            self._graph.digest(n) + asked + it.digest for (n, asked), it in self.outdated.items()
        ]
        return sha256(b"".join(digests)).digest() if digests else b""

    def _examine(self, node: Node, inherited: Inherited) -> None:
        for asked, state in sorted(results(self._graph, node), key=lambda it: it.asked):
            if state is not None and state.serial >= self._horizon:
                continue
            state = usable(state)
            now = (self._graph.digest(node), self._environment)
            has_old_arguments = state.arguments not in (b"", asked)
            if (
                (state.content, state.environment) != now
                or has_old_arguments
                or state.drift
                or state.request
            ):
                self.outdated[node, asked] = state
            elif state.inherited is not None and state.inherited != inherited:
                self.inherited[node, asked] = state.inherited
