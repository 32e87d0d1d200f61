"""Warms the code up, repeats it, and reads the heap in between.

Most code leaves the heap just as it was, which two quick readings show. Only the rest pays for
careful readings, which leave out what caches and excused owners keep; and only a leak pays for the
three runs under tracemalloc that find its line.
"""

import collections
import gc
import itertools
import sys
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from types import ModuleType

from jitkit import _native
from jitkit.leaks._caches import Caches
from jitkit.leaks._findings import Leak, short_repr
from jitkit.leaks._watch import Watch

REPEATS = 5
#: The runs of one search are numbered, in 14 bits.
MAX_REPEATS = 1000

Line = tuple[str, int]
#: The name of an object's type, and the line that made it.
Origin = tuple[str, Line | None]


class NotCheckedError(RuntimeError):
    """The code cannot be checked, for the reason given."""


@dataclass
class Owners:
    """What `roots` lead to is no leak. The search stops at instances of `barriers`."""

    roots: Callable[[], Sequence[object]] = tuple
    barriers: Sequence[type] = ()


def search(
    watch: Watch, run: Callable[[], object], repeats: int, owners: Owners | None = None
) -> list[Leak]:
    """What `run` leaks. The watch has settled, and `run` has been called once since."""
    # What that call made to last, as by an import, needs its cushion before the next one.
    watch.settle()
    return _Search(watch, run, owners or Owners()).leaks(repeats)


class _Search:
    def __init__(self, watch: Watch, run: Callable[[], object], owners: Owners) -> None:
        self._watch, self._heap, self._function, self._owners = watch, watch.heap, run, owners
        self._generation = watch.generation

    def leaks(self, repeats: int) -> list[Leak]:
        self._heap.restart()
        # Here and below, no counter is kept: its value would be an object whose count moves.
        for _ in itertools.repeat(None, 2):
            self._run()
            _collect()
            if not self._heap.read([], ()):
                return []
        caches = Caches(self._heap)
        while (is_steady := self._is_steady(caches, repeats)) is None:
            pass
        return self._explain(caches) if is_steady else []

    def _run(self) -> None:
        self._heap.next_run()
        self._function()
        if self._watch.generation != self._generation:
            raise NotCheckedError("it runs a leak check of its own")

    def _is_steady(self, caches: Caches, repeats: int) -> bool | None:
        """Whether anything moves at every repeat, or `None` if the readings must start again."""
        self._heap.restart()
        steps = itertools.chain([_nothing], itertools.repeat(_Search._run, repeats))
        for step in steps:
            step(self)
            if caches.empty():
                return None
            roots = self._roots(caches)
            _collect()
            if not self._heap.read(roots, self._owners.barriers):
                return False
            del roots
        return True

    def _roots(self, caches: Caches) -> list[object]:
        return [*self._owners.roots(), *caches.roots, caches]

    def _explain(self, caches: Caches) -> list[Leak]:
        moving, growing = self._heap.moving_counts(), dict(self._heap.growing_types())
        targets = [target for target, _ in moving]
        was_tracing = tracemalloc.is_tracing()
        tracemalloc.start()
        try:
            first = self._heap.next_run()
            holdings, origins = [], []
            for _ in itertools.repeat(None, 3):
                self._run()
                caches.empty()
                _collect()
                holdings.append(self._heap.holdings(targets, first))
                origins.append(
                    collections.Counter(origin for origin, _ in self._made(first, caches))
                )
            made = list(self._made(first, caches))
        finally:
            if not was_tracing:
                tracemalloc.stop()

        outermost = self._outermost(made) if len(growing) > 1 else set(growing)
        # The earliest of each origin: a variable may hold the latest, and no other.
        examples = dict(made)
        found: list[tuple[Leak, object]] = []
        # A line that replaces its own last object gains nothing. It can seem to gain once, when the
        # object that it replaces was made before tracemalloc started. So prefer lines that gained
        # in both runs.
        earlier, latest = (after - before for before, after in itertools.pairwise(origins))
        for name, changes in growing.items():
            lines = _lines_of(name, earlier & latest) or _lines_of(name, latest)
            example = examples.get((name, lines[0])) if lines else None
            found.append((Leak("objects", name, tuple(changes), lines), example))
        for (target, changes), before, after in zip(moving, *holdings[1:], strict=True):
            held, held_by_new = after[0] - before[0], after[1] - before[1]
            name, value = type(target).__name__, short_repr(target)
            # A container that lets go of its items releases nothing that it does not own.
            if changes[-1] < min(held, 0):
                found.append((Leak("released", name, tuple(changes), value=value), target))
            # The references that leaked objects hold would only repeat those findings.
            elif changes[-1] > (max(held_by_new, 0) if growing else 0):
                found.append((Leak("references", name, tuple(changes), value=value), target))
        leaks = self._with_variables(found) if found else []
        return sorted(leaks, key=lambda leak: _rank(leak, outermost))

    def _outermost(self, made: list[tuple[Origin, object]]) -> set[str]:
        """The types that were leaked themselves: they have references that no object holds."""
        values = [value for _, value in made]
        holdings = self._heap.holdings(values, 0)
        counts = list(map(sys.getrefcount, values))  # Each includes the argument's.
        loose = collections.Counter(
            origin
            for (origin, _), count, (held, _) in zip(made, counts, holdings, strict=True)
            if count - 1 > held
        )
        # Running frames also hold references that no object does: to the latest object of each
        # origin, and to our own objects, which have no line.
        return {name for (name, line), number in loose.items() if line and number > 1}

    def _made(self, first: int, caches: Caches) -> Iterator[tuple[Origin, object]]:
        """The objects that runs from `first` on have left, the latest first."""
        roots = self._roots(caches)
        for name, value, block in self._heap.survivors(first, roots, self._owners.barriers):
            line = _line(value, block)
            yield (name, line if line and line[0] != __file__ else None), value

    def _with_variables(self, found: list[tuple[Leak, object]]) -> list[Leak]:
        variables = {
            f"{module_name}.{name}": value
            for module_name, module in reversed(list(sys.modules.items()))
            if type(module) is ModuleType
            for name, value in list(vars(module).items())
        }
        names, targets = list(variables), [target for _, target in found]
        nearest = self._heap.nearest_roots(targets, list(variables.values()))
        return [
            leak
            if index is None or _is_common(target)
            else replace(leak, reached_from=names[index])
            for (leak, target), index in zip(found, nearest, strict=True)
        ]


def _rank(leak: Leak, outermost: set[str]) -> tuple[bool, int, int, str]:
    """What leaked objects hold comes last: an exception brings every frame of the stack."""
    is_inner = leak.kind == "objects" and leak.type not in outermost
    kind = ["released", "objects", "references"].index(leak.kind)
    return is_inner, kind, -abs(leak.changes[-1]), leak.type


def _lines_of(name: str, gains: collections.Counter[Origin]) -> tuple[Line, ...]:
    return tuple(line for (of, line), _ in gains.most_common() if of == name and line)


def _nothing(_: _Search) -> None:
    pass


def _collect() -> None:
    # A finalizer may let go of more garbage. The limit is for threads that keep making some.
    for _ in itertools.repeat(None, 10):
        if not gc.collect():
            break


def _is_common(value: object) -> bool:
    """Whether so many variables lead to it that naming one would mislead."""
    if type(value) in (tuple, str, bytes):
        return not value
    return value is None or type(value) is bool or (type(value) is int and -5 <= value <= 256)


def _line(value: object, block: int) -> Line | None:
    if sys.version_info < (3, 12):
        frames = _native.traceback_of_block(block)
        return frames[0] if frames else None
    else:
        trace = tracemalloc.get_object_traceback(value)
        return (trace[-1].filename, trace[-1].lineno) if trace else None
