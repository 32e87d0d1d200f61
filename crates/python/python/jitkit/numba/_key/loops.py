"""The loops that a compile adds to ufuncs that have no list of signatures.

NumPy takes the first loop that the arguments can be cast to. So a loop that a jitted caller has
added decides the type of what Python gets from that ufunc later, and a caller that is loaded must
add it too. What it has to add depends on what is there, which is therefore in its key.
"""

from collections.abc import Iterable
from typing import Any

from numba.core.caching import NullCache
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc

from jitkit.numba import _serves_all
from jitkit.numba._key.graph import Node

#: A ufunc, and the signature of one of its kernels.
Loop = tuple[Any, Any]


def present(nodes: Iterable[Node]) -> dict[Node, list[Any]]:
    """The signatures of each ufunc among `nodes` whose loops are followed."""
    return {node: _signatures(node.obj) for node in nodes if _is_followed(node.obj)}


def _is_followed(obj: Any) -> bool:
    """Not one without a cache: a hit would have to compile it, as Numba's own hits do not."""
    if not issubclass(type(obj), DUFunc | GUFunc) or obj._frozen:
        return False
    return _serves_all() or not isinstance(obj._dispatcher.cache, NullCache)


def added_since(before: dict[Node, list[Any]]) -> list[Loop]:
    return [
        (node.obj, signature)
        for node, signatures in before.items()
        for signature in _signatures(node.obj)[len(signatures) :]
    ]


def add(loops: list[Loop]) -> None:
    """Add each loop as typing a call would."""
    for ufunc, signature in loops:
        if signature not in _signatures(ufunc):
            ufunc.add(signature.args if isinstance(ufunc, DUFunc) else signature)


def _signatures(ufunc: Any) -> list[Any]:
    return list(ufunc._dispatcher.overloads)
