"""The heap's old objects, between checks.

Old objects are frozen, so that a collection costs only as much as the young ones, and cushioned,
so that none is freed behind the watch's back. This module frees those that have died.
"""

import contextlib
import gc
import time
from collections.abc import Iterator
from typing import ClassVar

from jitkit import _native

#: Full collections take at most 1/20 of the time.
_COLLECTION_SHARE = 20


class Watch:
    _open: ClassVar["Watch | None"] = None

    def __init__(self) -> None:
        if not hasattr(_native, "LeakWatch"):
            raise RuntimeError(
                "the leak check needs a Python with a GIL: "
                "a free-threaded one does not keep exact reference counts"
            )
        # It empties the free lists, whose blocks would be reused without the allocator's knowing.
        gc.collect()
        self.heap = _native.LeakWatch()
        #: How often objects have been made old. A search that spans a change of it is void.
        self.generation = 0
        self._next_collection = 0.0
        Watch._open = self

    @classmethod
    @contextlib.contextmanager
    def shared(cls) -> Iterator["Watch"]:
        """The open watch, as under `pytest --leaks`, or else one for the block."""
        if cls._open:
            yield cls._open
        else:
            with contextlib.closing(cls()) as watch:
                yield watch

    def close(self) -> None:
        Watch._open = None
        self.heap.close()
        gc.unfreeze()

    def settle(self) -> None:
        """Free what has died, and make old all that lives."""
        start = time.monotonic()
        is_full = start >= self._next_collection
        self.free_dead(look=False)
        if is_full:
            self.heap.take_tracked()
            gc.unfreeze()
        gc.collect()
        self.heap.adopt(gc.get_objects() + (_types() if is_full else []), is_full)
        if is_full:
            self.free_dead(look=True)
            self._next_collection = start + (time.monotonic() - start) * _COLLECTION_SHARE
        gc.freeze()
        self.generation += 1

    def free_dead(self, *, look: bool) -> None:
        while self.heap.take_dead(look):
            look = False

    def suspend(self) -> None:
        """Give up the cushions and thaw, until the next `settle`."""
        self.free_dead(look=True)
        self.heap.take_tracked()
        gc.unfreeze()
        self._next_collection = 0.0


def _types() -> list[object]:
    """All types. The collector does not list those that are static."""
    found: dict[int, object] = {id(object): object}
    pending: list[type] = [object]
    while pending:
        subclasses: list[type] = type.__subclasses__(pending.pop())
        new = [cls for cls in subclasses if id(cls) not in found]
        found.update((id(cls), cls) for cls in new)
        pending += new
    return list(found.values())
