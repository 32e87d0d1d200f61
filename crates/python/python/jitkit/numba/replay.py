"""Storing a trace, and checking a stored one against this process.

A trace, with those of its callees, is the one dependency of an entry. A replay repeats the steps
in order, and stops at the first whose answer has changed. So it runs and imports only what a
compile would have.
"""

import base64
import contextlib
import importlib
import inspect
import pickle
import zlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from numba.core import types
from numba.core.datamodel import default_manager
from numba.core.errors import NumbaError

from jitkit.fingerprint.lookups import Slot
from jitkit.fingerprint.origin import Origins
from jitkit.fingerprint.plain import encode_plain
from jitkit.numba import internals, pickling, promises
from jitkit.numba.answers import Answer, Question
from jitkit.numba.compile_warnings import issue_again
from jitkit.numba.recording import Recording
from jitkit.numba.request import Inherited, Request
from jitkit.numba.state import State
from jitkit.numba.trace import Event, Trace

_PREFIX = "trace "

#: The stored form of each trace, by its digest.
_Records = dict[bytes, Any]


def dependency(trace: Trace, origins: Origins) -> str:
    """The name of the dependency that stands for `trace`. Raises `Uncachable`."""
    data = pickle.dumps((trace.digest, _records(trace, origins)), protocol=5)
    return _PREFIX + base64.b64encode(zlib.compress(data, 1)).decode()


def _records(root: Trace, origins: Origins) -> _Records:
    for _, trace in root.with_callees():
        if trace.record is None:
            handles: dict[int, int] = {}
            steps = []
            for step in trace.steps:
                handles |= {id(trace.objects[i]): i for i in range(len(handles), step.known)}
                question = tuple(_store(part, handles, origins) for part in step.question)
                callee = step.callee and step.callee.digest
                steps.append((step.kind, question, step.answer, callee, step.marks))
            trace.record = steps, trace.helpers
    return {trace.digest: trace.record for _, trace in root.with_callees()}


def _store(value: object, handles: Mapping[int, int], origins: Origins) -> object:
    if id(value) in handles:
        return handles[id(value)]
    if encode_plain(value) is not None:
        return (value,)
    return pickling.dumps(value, handles, origins)[0]


class _Changed(Exception):
    """A step has another answer. The argument is what changed."""


@dataclass
class Confirmed:
    """A stored trace that holds, with what a hit has to do in the place of the compile."""

    trace: Trace
    #: The callees that it would compile, by their owner's id and their arguments.
    fresh: dict[tuple[int, Any], Trace] = field(default_factory=dict)
    helpers: dict[str, Hashable] = field(default_factory=dict)
    answers: list[Answer] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        """How long the compile would take."""
        return sum(trace.seconds for trace in (self.trace, *self.fresh.values()))

    def give_warnings(self) -> None:
        """Issue the compile's warnings, which include those of the callees that it compiled."""
        fresh = list(self.fresh.values())
        compiled_earlier = [callee for callee in self.trace.callees() if callee not in fresh]
        issued = [warning for callee in compiled_earlier for warning in callee.warnings]
        due = [
            new for new in self.trace.warnings if not any(old.text in new.text for old in issued)
        ]
        for warning in (it for callee in reversed(fresh) for it in callee.warnings):
            if not any(warning.text in given.text for given in due):
                due.append(warning)
        issue_again(due)

    def take_effect(self, state: State) -> None:
        for trace in self.fresh.values():
            promises.make(trace)
        for name, options in self.helpers.items():
            state.helper_options.setdefault(name, options)
        for obj in (obj for trace in (self.trace, *self.fresh.values()) for obj in trace.objects):
            if type(obj) is types.DeferredType:
                # Its first use gives it a layout, and later compiles count on that.
                internals.define_deferred_model(default_manager.lookup(obj))()
        for answer in self.answers:
            answer.held_back.clear()


class Replay:
    """Answers the cache's questions about the entries of one request."""

    def __init__(
        self, state: State, request: Request, promise: Trace | None, frozen: Mapping[Slot, object]
    ) -> None:
        #: By the name of the dependency.
        self.confirmed: dict[str, Confirmed] = {}
        #: What had changed, in the latest trace that no longer holds.
        self.change: str | None = None
        self._state = state
        self._request = request
        self._promise = promise
        self._frozen = frozen
        self._records: _Records = {}
        self._outcome: Confirmed
        self._equivalent: dict[tuple[Trace, bytes], Trace] = {}
        self._values: dict[bytes, object] = {}

    def resolve(self, name: str) -> bool:
        """Whether the trace that `name` stands for holds."""
        digest, self._records = pickle.loads(
            zlib.decompress(base64.b64decode(name[len(_PREFIX) :]))
        )
        # Its trace is known only at the end.
        outcome = self._outcome = Confirmed(cast(Trace, None))
        try:
            if self._promise is not None and self._promise.digest == digest:
                outcome.trace = self._promise
            else:
                outcome.trace = self._confirm(digest, self._request, self._frozen)
        except _Changed as changed:
            self.change = str(changed)
            return False
        self.confirmed[name] = outcome
        return True

    def describe(self, name: str) -> str:
        return self.change or "its trace"

    def _confirm(
        self, digest: bytes, request: Request, frozen: Mapping[Slot, object] = {}
    ) -> Trace:
        state, record = self._state, self._records[digest]
        recording = Recording(state.rules, state.environments.now(), request, frozen)
        steps, helpers = record
        events, asked = [], set[Answer]()
        for index, (kind, stored, answer, callee, marks) in enumerate(steps):
            if kind == "returned":
                self._confirm_helpers(recording, helpers)
            if kind != "start":
                question = [self._load(part, recording) for part in stored]
                event = Event(kind, self._ask(kind, question, callee, recording, asked))
                recording.apply(event)
                if kind not in ("registered", "returned"):
                    events.append(event)
            step = recording.steps[-1]
            if len(recording.steps) != index + 1 or step.answer != answer:
                raise _Changed(recording.blame(marks))
        events += (Event("helper", (name, *options)) for name, options in helpers.items())
        trace = recording.finish(events)
        trace.record = record
        return trace

    def _load(self, stored: Any, recording: Recording) -> Any:
        if type(stored) is not bytes:
            return recording.objects[stored] if type(stored) is int else stored[0]
        if stored in self._values:
            return self._values[stored]
        handles = []

        def resolve(handle: int) -> object:
            handles.append(handle)
            return recording.objects[handle]

        value = pickling.loads(stored, resolve)
        if not handles:
            self._values[stored] = value
        return value

    def _ask(
        self,
        kind: str,
        question: list[Any],
        callee: bytes,
        recording: Recording,
        asked: set[Answer],
    ) -> tuple[Any, ...]:
        """Do what the compile did at this step, and give the arguments of its event."""
        state = self._state
        if kind == "ran":
            return question[0].__code__, question[0].__globals__
        if kind == "registered":
            return (recording.environment.ambient[question[0]],)
        if kind == "typed":
            answer = state.answers.for_replay(Question(*question), afresh=False)
            if answer in asked:
                answer = state.answers.for_replay(answer.question, afresh=True)
            asked.add(answer)
            self._outcome.answers.append(answer)
            return (answer,)
        if kind == "called":
            owner, arguments, return_type, options = question
            arguments = _with_own_defaults(owner, arguments)
            request = Request(owner, owner.py_func, arguments, return_type, Inherited(*options))
            return self._callee(callee, request), return_type, request.inherited
        if kind == "module":
            with contextlib.suppress(ImportError):
                importlib.import_module(*question)
            state.rules.extensions.update(is_redone=True)
        elif kind == "looped":
            ufunc, arguments = question
            with contextlib.suppress(NumbaError):
                internals.type_ufunc(ufunc)(arguments, {})
        return tuple(question)

    def _callee(self, digest: bytes, request: Request) -> Trace:
        """The trace of what the compile would get for `request`, if that is the stored one."""
        place = id(request.owner), request.arguments
        present = self._outcome.fresh.get(place) or self._state.trace_of(request.owner, place[1])
        if present is None:
            if not self._state.can_compile(request.owner, request.arguments):
                raise _Changed(f"what was compiled for {request.function.__qualname__}")
            trace = self._confirm(digest, request)
            self._outcome.fresh.setdefault(place, trace)
            return trace
        if present.digest == digest:
            return present
        if (present, digest) not in self._equivalent:
            # Numba's own memos can change the order of the steps. If both traces hold now, then
            # both describe what a compile would give now.
            self._records |= _records(present, self._state.rules.origins)
            try:
                self._confirm(present.digest, present.request)
            except _Changed:
                name = request.function.__qualname__
                raise _Changed(f"what was compiled earlier for {name}") from None
            self._equivalent[present, digest] = self._confirm(digest, present.request)
        return self._equivalent[present, digest]

    def _confirm_helpers(self, recording: Recording, helpers: Mapping[str, Any]) -> None:
        for name, (asked, built) in helpers.items():
            first = self._outcome.helpers.setdefault(name, asked)
            if self._state.helper_options.get(name, first) != built:
                raise _Changed("the options of one of Numba's helpers")
        recording.helpers.update(helpers)


def _with_own_defaults(owner: Any, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """A copy of NaN does not equal it, and so neither does the type of a default that is NaN."""
    if types.Omitted not in map(type, arguments):
        return arguments
    parameters = inspect.signature(owner.py_func).parameters.values()
    own = (types.Omitted(parameter.default) for parameter in parameters)
    return tuple(
        mine if mine.name == argument.name else argument
        for argument, mine in zip(arguments, own, strict=True)
    )
