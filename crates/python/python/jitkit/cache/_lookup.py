"""`Lookup`: an entry to accept or reject, or a compile to save or refuse."""

import sys
from collections.abc import Callable, Mapping
from typing import Literal, Self

from jitkit import _native
from jitkit._text import readable
from jitkit.cache._inputs import Fingerprint, digest


class Lookup:
    """What `Cache.lookup` found. After a miss it holds the lock, until it is saved or closed.

    It may be handed to another thread, which then enters it with `with`.
    """

    #: The entry's bytes, or `None` if the caller has to compile.
    payload: bytes | None
    #: Why there is no payload.
    miss: str | None
    #: `compiled` is for an overload that is new to the cache, and `recompiled` for a changed one.
    origin: Literal["loaded", "compiled", "recompiled", "uncachable"]
    #: Why it is `uncachable`.
    refusal: str | None = None

    def __init__(
        self,
        search: _native.Lookup,
        resolve: Callable[[str], object] | None,
        describe: Callable[[str], str],
    ) -> None:
        self._search, self._resolve, self._describe = search, resolve, describe
        self._is_open = True
        self._advance()

    def __enter__(self) -> Self:
        self._search.adopt()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None and self._is_open and self.payload is not None:
            self.accept()
        self.close()

    @property
    def dependencies(self) -> dict[str, Fingerprint]:
        """What the entry was built from. A caller that includes its code saves these too."""
        return {name: Fingerprint(found) for name, found in self._dependencies}

    @property
    def wants_data(self) -> bool:
        """Whether `save` would store its data. If not, `b""` will do."""
        return self._search.wants_payload()

    def accept(self, *, saved_seconds: float | None = None) -> None:
        """Count the payload as a hit. Leaving the `with` block does so too.

        The time that it saves is how long its compile took, unless `saved_seconds` says otherwise.
        """
        self._expect("accept", a_payload=True)
        self._is_open = False
        self._search.accept(saved_seconds)

    def reject(self, reason: str) -> None:
        """Say why the payload cannot be used. It becomes the next entry's, or `None`."""
        self._expect("reject", a_payload=True)
        self._search.reject(readable(reason))
        self._advance()

    def save(self, data: bytes, dependencies: Mapping[str, object] | None = None) -> None:
        """Store what was compiled, and release the lock.

        `dependencies` is what the compile found as it went, in that order, with values like those
        of inputs. The entry hits only while `resolve` gives the same for each.
        """
        self._expect("save", a_payload=False)
        data = as_bytes(data, "data must be")
        if dependencies and self._resolve is None:
            raise ValueError("an entry with dependencies hits only if lookup() is given `resolve`")
        named = (dependencies or {}).items()
        self._dependencies = [(name, digest("dependency", name, value)) for name, value in named]
        self._is_open = False
        if (refusal := self._search.save(data, self._dependencies, _in_worker())) is not None:
            self.origin, self.refusal = "uncachable", refusal

    def refuse(self, reason: str) -> None:
        """Say why the result cannot be cached. From now on, nobody waits for this compile."""
        self._expect("refuse", a_payload=False)
        self._search.refuse(readable(reason))
        self._is_open, self.origin, self.refusal = False, "uncachable", reason

    def close(self) -> None:
        """Release the lock, without saving. Leaving the `with` block does so too."""
        self._is_open = False
        self._search.close()

    def _expect(self, action: str, *, a_payload: bool) -> None:
        if not self._is_open:
            raise ValueError(f"cannot {action}: this lookup has ended")
        if a_payload and self.payload is None:
            raise ValueError(f"cannot {action}: there is no payload, as {self.miss}")
        if not a_payload and self.payload is not None:
            raise ValueError(f"cannot {action}: there is a payload; reject it first")

    def _advance(self) -> None:
        # Each step returns here, so `resolve` and signal handlers run under no native frame.
        try:
            while not isinstance(step := self._search.step(), bytes | tuple):
                if step is not None:
                    self._answer(step)
        except BaseException:
            self.close()
            raise
        self._dependencies = self._search.dependencies()
        if isinstance(step, bytes):
            self.payload, self.miss, self.origin = step, None, "loaded"
        else:
            self.payload, (self.miss, is_new) = None, step
            self.origin = "compiled" if is_new else "recompiled"

    def _answer(self, name: str) -> None:
        found, why_not = None, "lookup() was given no `resolve`"
        if self._resolve is not None:
            try:
                found = digest("dependency", name, self._resolve(name))
            except Exception as error:
                why_not = f"{type(error).__name__}: {error}"
        holds = found is not None and found == self._search.recorded()
        description = name if holds else readable(self._describe(name))
        self._search.answer(found, readable(why_not), description)


def _in_worker() -> bool:
    """Whether `multiprocessing` has started this process, which a pool may end at any moment."""
    processes = sys.modules.get("multiprocessing.process")
    return processes is not None and processes.parent_process() is not None


def as_bytes(data: object, demand: str) -> bytes:
    """`data` as `bytes`. `demand` starts the message of the `TypeError`."""
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TypeError(f"{demand} bytes, not {type(data).__name__}")
    return bytes(data)
