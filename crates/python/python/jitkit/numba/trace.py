"""The trace of one compile: each question that it put to the program, and a digest of the answer.

An entry holds as long as every question gets the same answer.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, NamedTuple

from jitkit.fingerprint.code import Lookup
from jitkit.fingerprint.lookups import Found
from jitkit.numba.compile_warnings import CompileWarning
from jitkit.numba.environment import Environment
from jitkit.numba.request import Request


class Event(NamedTuple):
    """Something that happened in a compile: a method of `Recording`, and its arguments."""

    kind: str
    arguments: tuple[Any, ...]

    @property
    def key(self) -> Hashable:
        """What makes it the same event as another."""
        first, *rest = self.arguments
        if self.kind in ("ran", "generated"):
            return id(first), id(rest[0])
        if self.kind in ("evaluated", "looped"):
            return self.kind, first if type(first) is str else id(first), *rest
        return self.kind, first if type(first) is str else id(first)


class Step(NamedTuple):
    kind: str
    #: What a replay needs in order to ask again.
    question: tuple[Any, ...]
    #: How many of the trace's objects were known when it was asked.
    known: int
    answer: bytes
    #: A 16-bit checksum of each part of the answer, so that a miss can name the part that changed.
    marks: bytes
    #: The trace of the callee that it is about, if any.
    callee: "Trace | None" = None


class Refusal(NamedTuple):
    """Why no entry can stand for a compile."""

    reason: str
    #: The labels that led to the cause.
    chain: tuple[str, ...]
    advice: str
    #: Whether the cause is a value with no fingerprint, for which a package's own key can stand.
    is_about_a_value: bool = True


@dataclass(eq=False)
class Trace:
    """A compile that has ended, or that a replay has shown would end the same."""

    request: Request
    environment: Environment
    #: Stands for the compiled code.
    digest: bytes
    steps: list[Step]
    #: A caller that cannot reach the owner by name copies these into its own trace.
    events: Iterable[Event]
    #: The objects that it met. Any process with the same trace has its own at the same places.
    objects: list[Any]
    #: The functions among them whose code counts.
    bodies: list[FunctionType]
    bindings: list[tuple[FunctionType, Lookup, Found]]
    #: Numba's shared helpers, each with the options that it was asked for and those that it has.
    helpers: dict[str, tuple[Hashable, Hashable]]
    return_type: Any
    #: The owners and arguments of the compiles that were in progress, and that it calls back.
    awaits: tuple[tuple[Any, Any], ...]
    warnings: tuple[CompileWarning, ...]
    refusals: list[Refusal]
    #: The CPU time of the compile, without that of its callees.
    seconds: float = 0.0
    #: Its stored form, once it has one.
    record: Any = field(default=None, repr=False)

    @property
    def has_run_code(self) -> bool:
        """Whether watched code took part, other than a template that is asked about any `+`."""
        codes = (step.question[0].__code__ for step in self.steps if step.kind == "ran")
        sources = (self.environment.reach.get(id(code)) for code in codes)
        return any(
            source is None or source.table not in ("attribute", "function", "global")
            for source in sources
        )

    def callees(self) -> list["Trace"]:
        return [step.callee for step in self.steps if step.callee is not None]

    def with_callees(self) -> Iterator[tuple[tuple[int, ...], "Trace"]]:
        """Itself and each trace below it once, with the way there through `callees`."""
        seen, queue = {self}, [(tuple[int, ...](), self)]
        for path, trace in queue:
            yield path, trace
            for index, callee in enumerate(trace.callees()):
                if callee not in seen:
                    seen.add(callee)
                    queue.append(((*path, index), callee))
