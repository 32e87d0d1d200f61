"""The walk from some objects to all that they reach, and digests of what it finds."""

import struct
from collections.abc import Hashable, Iterator
from hashlib import sha256
from typing import Any

from jitkit.numba._key import code, jitted, values  # noqa: F401 (They add the rules.)
from jitkit.numba._key.describe import describe
from jitkit.numba._key.frozen import Frozen
from jitkit.numba._key.parts import Called, Memo, Named, Opaque, Shared, Uncachable, Unordered

#: A walk that meets more values than this has wandered from code into data.
MAX_VALUES = 2_000_000


class Node:
    """One object: a digest of its own content, and the nodes that fill the gaps in that."""

    __slots__ = ("children", "label", "local", "memo", "obj", "results")

    def __init__(self, obj: object, label: str, memo: Memo | None = None) -> None:
        self.obj = obj
        self.label = label
        self.memo = memo
        self.local = b""
        self.children: list[Node] = []
        #: The compile results that stand in it for code that is gone.
        self.results: list[Frozen] = []


class Graph:
    """Holds every object that it has seen, so that no `id` is used twice while it lives."""

    def __init__(self) -> None:
        self._nodes: dict[Hashable, Node] = {}
        self._pending: list[tuple[Node, Any]] = []
        self._digests: dict[Node, bytes] = {}
        self._values = 0
        self._holders: dict[int, tuple[object, Node]] = {}

    def add(self, label: str, value: object) -> Node:
        """Walk `value`, into a new node that holds it. Raises `Uncachable`."""
        root = Node(None, label)
        self._pending.append((root, lambda: value))
        while self._pending:
            node, parts = self._pending.pop()
            tokens: list[str] = []
            try:
                self._encode(parts(), node, node.label, tokens)
            except Opaque as opaque:
                raise Uncachable(f"it uses {node.label}, {opaque}") from opaque
            except RecursionError:
                raise Uncachable(f"it uses {node.label}, which is nested too deeply") from None
            node.local = sha256("".join(tokens).encode(errors="surrogatepass")).digest()
        return root

    def digest(self, root: Node) -> bytes:
        """Stands for `root` and all that it reaches, whatever else is in the graph."""
        if root not in self._digests:
            index = {node: number for number, node in enumerate(reachable(root))}
            hasher = sha256()
            for node in index:
                hasher.update(node.local)
                hasher.update(repr([index[child] for child in node.children]).encode())
            self._digests[root] = hasher.digest()
        return self._digests[root]

    def digest_of(self, value: object) -> bytes:
        """The digest of a value that is no part of the graph, walked only the first time."""
        if id(value) not in self._holders:
            self._holders[id(value)] = value, self.add("", value)
        return self.digest(self._holders[id(value)][1])

    def _encode(self, value: Any, node: Node, place: str, out: list[str]) -> None:
        """Spell `value` so that no other value starts the same."""
        self._values += 1
        kind = type(value)
        if kind is str:
            out.append(f"s{len(value)}:{value}")
        elif kind is tuple:
            if self._values + len(value) > MAX_VALUES:
                raise Opaque(f"which leads to more than {MAX_VALUES:,} values")
            out.append("(")
            for item in value:
                self._encode(item, node, place, out)
            out.append(")")
        elif value is None or kind is bool or value is ... or value is NotImplemented:
            out.append(f"{value};")
        elif kind is int:
            out.append(f"i{value:x};")
        elif kind is bytes:
            out.append(f"b{(value if len(value) <= 32 else sha256(value).digest() + b'+').hex()};")
        elif kind is float or kind is complex:
            out.append(f"{kind.__name__}{struct.pack('<dd', value.real, value.imag).hex()};")
        elif kind is Named:
            self._encode_named(value, node, out)
        elif kind is Shared:
            node.children.append(self._node(value, place))
            out.append("*")
        elif kind is Unordered:
            self._encode(tuple(sorted(value.values, key=_rough_order)), node, place, out)
        elif kind is Frozen:
            node.results.append(value)
            out.append(f"r{value.digest.hex()};")
        else:
            out.append("?")
            self._encode(describe(value), node, place, out)

    def _encode_named(self, named: Named, node: Node, out: list[str]) -> None:
        """Give a value a node of its own, so that a change in it is not blamed on its reader."""
        child = Node(None, named.label)
        tokens: list[str] = []
        try:
            self._encode(named.value, child, named.label, tokens)
        except Opaque as opaque:
            raise Uncachable(f"it uses {named.label}, {opaque}") from opaque
        if callable(named.value) or type(named.value) is Called:
            # Functions and classes have their own names, and there are too many of Numba's.
            node.children += child.children
            node.results += child.results
            out += tokens
        else:
            child.local = sha256("".join(tokens).encode(errors="surrogatepass")).digest()
            node.children.append(child)
            out.append("*")

    def _node(self, shared: Shared, place: str) -> Node:
        key = shared.key or id(shared.obj)
        if key not in self._nodes:
            self._nodes[key] = Node(shared.obj, shared.label or place, shared.memo)
            self._pending.append((self._nodes[key], shared.parts))
        return self._nodes[key]


def reachable(*roots: Node, skipping: tuple[type, ...] = ()) -> Iterator[Node]:
    """Each node once, in an order that follows from their content alone."""
    seen = set()
    stack = list(reversed(roots))
    while stack:
        node = stack.pop()
        if node not in seen and type(node.obj) not in skipping:
            seen.add(node)
            yield node
            stack += reversed(node.children)


def _rough_order(value: Any) -> tuple[str, str]:
    """An order that seldom differs between processes. Where it does, that costs a miss."""
    return type(value).__name__, getattr(value, "__qualname__", None) or repr(value)
