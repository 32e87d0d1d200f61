"""Handing each event to the compiles that it is part of.

Numba memoizes what it has compiled or typed, so a later compile that reuses the result runs none of
that code again. The events therefore belong to the memoized result, and each compile that uses it
inherits them. A function of the program has a trace, which its callers refer to. One of Numba's own
helpers has only a list of events, which its callers copy into their own traces.

All of it runs under Numba's global compiler lock.
"""

import contextlib
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from numba.core.runtime import rtsys

from jitkit.fingerprint.lookups import Slot, look_up
from jitkit.fingerprint.plain import encode_plain
from jitkit.fingerprint.watcher import Watcher
from jitkit.numba import internals
from jitkit.numba.compile_warnings import CompileWarning, intercepting_warnings
from jitkit.numba.recording import Recording
from jitkit.numba.request import Inherited
from jitkit.numba.rules import NumbaRules
from jitkit.numba.trace import Event, Trace

# The recursion limit is raised by these, so that the plug-in's own stack frames never make a deep
# chain of jitted calls overflow it.
_FRAMES_PER_COMPILE = 20
_FRAMES_FOR_A_WALK = 100
_BYSTANDERS = (
    # Numba tells its listeners of every pass.
    *("numba.core.event", "numba.misc.coverage_support"),
    # It asks a native function for its type and its address, as a hit does.
    "numba.experimental.function_type",
    *internals.OPTIONAL_PACKAGES,
)


class SavedEvent(NamedTuple):
    """An event, with the globals that its code saw, as labels and values."""

    event: Event
    globals: tuple[tuple[str, object], ...] = ()


Events = dict[Hashable, SavedEvent]


@dataclass(eq=False)
class Frame:
    """A compile or a typing in progress."""

    #: `None` for a barrier: events inside it are recorded for no compile.
    events: Events | None = None
    #: Where its events become steps.
    recording: Recording | None = None
    #: For a helper: the frame that it works for.
    outer: "Frame | None" = None
    #: Globals and cells that Numba is to read as they once were.
    frozen: Mapping[Slot, object] = field(default_factory=dict)
    is_cached: bool = False
    #: Whether its warnings have been given already.
    is_muted: bool = False
    #: The warning filters at its start. If they differ later, Numba is holding warnings back.
    filters: object = field(default_factory=lambda: warnings.filters)
    #: The modules whose import has begun since the last event.
    imports: list[str] = field(default_factory=list)
    #: The CPU time that functions with traces of their own have taken within it.
    seconds_of_callees: float = 0.0
    #: The ids of the data models of foreign types that it has used.
    models: set[int] = field(default_factory=set)


class Recorder:
    """The stack of what is in progress, and what each library was made from."""

    def __init__(self, rules: NumbaRules, fail: Callable[[Exception], None]) -> None:
        self.frames: list[Frame] = []
        self.watcher = Watcher(
            rules.origins,
            hosts=("jitkit", "llvmlite", "numba"),
            bystanders=_BYSTANDERS,
        )
        self._rules = rules
        self._fail = fail
        self._thread: int | None = None
        self._is_watching = False
        #: The events of traces whose function a caller cannot reach by name, and so must copy.
        self._events = weakref.WeakKeyDictionary[Trace, Events]()
        self._made = weakref.WeakKeyDictionary[Any, Events | weakref.ref[Trace]]()

    @property
    def top(self) -> Frame | None:
        """The innermost frame, if it is this thread's."""
        return self.frames[-1] if self.frames and self._thread == threading.get_ident() else None

    @property
    def recording(self) -> Recording | None:
        return top.recording if (top := self.top) else None

    @contextlib.contextmanager
    def within(self, frame: Frame) -> Iterator[Frame]:
        limit, listener = sys.getrecursionlimit(), self.watcher.listener
        raised = limit + (_FRAMES_PER_COMPILE if self.frames else _FRAMES_FOR_A_WALK)
        with contextlib.ExitStack() as stack:
            if frame.events is not None and not self._is_watching:
                self._start_watching(stack, frame)
            sys.setrecursionlimit(raised)
            self.frames.append(frame)
            self._thread = threading.get_ident()
            self.watcher.listener = None if frame.events is None else self
            try:
                yield frame
            finally:
                self._take_imports(frame)
                self.frames.pop()
                self.watcher.listener = listener
                if sys.getrecursionlimit() == raised:
                    sys.setrecursionlimit(limit)

    def barrier(self, is_cached: bool = False) -> contextlib.AbstractContextManager[Frame]:
        """For our own work, and for code that a replay runs again."""
        return self.within(Frame(is_cached=is_cached))

    def helper(self, events: Events) -> contextlib.AbstractContextManager[Frame]:
        """For something that Numba keeps, and that has no trace. `events` may hold earlier ones."""
        self.inherit(events)
        if (top := self.top) is None or top.events is None:
            return self.within(Frame(events))
        return self.within(Frame(events, top.recording, top, top.frozen))

    def emit(self, kind: str, *arguments: object) -> None:
        """Report an event, unless this frame already has it."""
        if (top := self.top) is not None and top.events is not None:
            event = Event(kind, arguments)
            if event.key not in top.events:
                self._deliver(top, self._snapshot(event))

    def refuse(self, reason: str, advice: str) -> None:
        """Make the compile uncachable, even if its package has a cache locator of its own."""
        self.emit("refused", reason, advice, False)

    def inherit(self, events: Events) -> None:
        if events and (top := self.top) is not None and top.events is not None:
            for saved in [saved for key, saved in events.items() if key not in top.events]:
                self._deliver(top, saved, is_inherited=True)

    def spent_on_a_callee(self, seconds: float) -> None:
        for frame in reversed(self.frames):
            if frame.recording is not None and frame.outer is None:
                frame.seconds_of_callees += seconds
                return

    # Libraries.

    def note_new(self, library: Any) -> None:
        if (top := self.top) is not None:
            self._made[library] = {} if top.events is None else top.events

    def note_numbas_own(self, library: Any) -> None:
        """Numba's version stands for a helper that was compiled before the plug-in was there."""
        self._made.setdefault(library, {})

    def note_trace(self, library: Any, trace: Trace) -> None:
        self._made[library] = weakref.ref(trace)
        if self._rules.origins.has_pinned_code(trace.request.function):
            self._events_of(trace)

    def note_untracked(self, library: Any, cause: str) -> None:
        reason = f"it uses {library.name}, which {cause}"
        event = Event("refused", (reason, "let jitkit serve that too", False))
        self._made[library] = {event.key: SavedEvent(event)}

    def trace_of(self, library: Any) -> Trace | None:
        origin = self._made.get(library)
        return origin() if isinstance(origin, weakref.ref) else None

    def use(self, library: Any, return_type: Any = None) -> None:
        """The compile in progress builds on `library`."""
        if (top := self.top) is None or top.events is None:
            return
        if isinstance(origin := self._made.get(library), dict):
            self.inherit(origin)
        elif (trace := self.trace_of(library)) is not None:
            self.call(trace, return_type)
        elif library is not vars(rtsys).get(internals.runtime_library.name):
            reason = f"it uses {library.name}, which was compiled before jitkit was installed"
            self.refuse(reason, "install it sooner, or set JITKIT_NUMBA")

    def call(self, callee: Trace, return_type: Any = None) -> None:
        top = self.top
        if top is None or top.events is None or ("called", id(callee)) in top.events:
            return
        options = callee.request.owner.targetoptions
        self.emit("called", callee, return_type, Inherited.in_force(options))
        for owner, arguments in callee.awaits:
            if (result := vars(owner)["overloads"].get(arguments)) is not None:
                self.use(result.library)
            else:
                self.call_back(owner.py_func, arguments)

    def call_back(self, function: FunctionType, arguments: tuple[Any, ...]) -> None:
        """The compile in progress calls a function whose own compile has led to it."""
        caller = self.recording
        for outer in (frame.recording for frame in self.frames):
            request = outer and outer.request
            is_callee = request and (request.function, request.arguments) == (function, arguments)
            if caller and request and is_callee and outer is not caller:
                caller.awaits[request.owner, arguments] = None

    # Code.

    def read(self, function: FunctionType) -> None:
        if not self._rules.origins.has_pinned_code(function):
            self.emit("read", function)

    def runs(self, code: CodeType, namespace: dict[str, Any], caller: FrameType) -> None:
        top, key = self.frames[-1], (id(code), id(namespace))
        if top.events is None or key in top.events:
            return
        is_known = top.recording and top.recording.knows_code(code)
        if not is_known and (
            self.watcher.is_bystander_module(namespace) or self.watcher.is_bystander(caller)
        ):
            return
        if code.co_name == "<module>":
            is_foreign = not self._rules.origins.is_pinned_namespace(caller.f_globals)
            self.emit("generated", code, namespace, is_foreign)
        else:
            self.emit("ran", code, namespace)

    def reads(self, kind: str, name: str) -> None:
        if kind == "module":
            # What the import registers can be seen only once it has finished.
            self._rules.extensions.update(is_redone=bool(self.frames[-1].imports))
            self.frames[-1].imports.append(name)
        else:
            self.emit(kind, name)

    def does(self, effect: str) -> None:
        self.emit("refused", f"it {effect} while it is compiled")

    def _snapshot(self, event: Event) -> SavedEvent:
        """Snapshot the code's globals: a later compile inherits it only if they are unchanged."""
        if event.kind == "ran":
            code, namespace = event.arguments
        elif event.kind == "read":
            code, namespace = event.arguments[0].__code__, event.arguments[0].__globals__
        else:
            return SavedEvent(event)
        lookups = (
            lookup for lookup in self._rules.summary(code).lookups if lookup.scope == "global"
        )
        found = [
            look_up(lookup, namespace, None, {}, lambda module, _: module) for lookup in lookups
        ]
        return SavedEvent(event, tuple((it.label, it.value) for it in found))

    def _events_of(self, trace: Trace) -> Events:
        if trace not in self._events:
            self._events[trace] = {event.key: self._snapshot(event) for event in trace.events}
        return self._events[trace]

    def _deliver(self, top: Frame, saved: SavedEvent, is_inherited: bool = False) -> None:
        self._take_imports(top)
        event, recording = saved.event, top.recording
        if recording and event.kind == "called":
            callee = event.arguments[0]
            if not recording.has_met(callee.request.owner):
                return self.inherit(self._events_of(callee))
        frame: Frame | None = top
        while frame is not None and frame.events is not None:
            if event.key in frame.events:
                return
            frame.events[event.key], frame = saved, frame.outer
        if recording is None:
            return
        listener, self.watcher.listener = self.watcher.listener, None
        self.frames.append(Frame())
        try:
            if is_inherited:
                self._expect_same_globals(recording, saved)
            recording.apply(event)
        except Exception as error:
            self._fail(error)
            recording.refused(f"jitkit failed: {error!r}", "report this", False)
        finally:
            self.frames.pop()
            self.watcher.listener = listener

    def _expect_same_globals(self, recording: Recording, saved: SavedEvent) -> None:
        now = self._snapshot(saved.event).globals if saved.globals else ()
        for (name, old), (present_name, new) in zip(saved.globals, now, strict=True):
            if (
                name == present_name
                and old is not new
                and encode_plain(old) != (encode_plain(new) or "")
            ):
                reason = f"Numba has kept code that was made before {name} changed"
                recording.refused(reason, "set it before the first compile")

    def _take_imports(self, frame: Frame) -> None:
        while frame.imports:
            names, frame.imports = frame.imports, []
            self._rules.extensions.update(is_redone=True)
            for name in names:
                self.emit("module", name)

    def _start_watching(self, stack: contextlib.ExitStack, frame: Frame) -> None:
        self._is_watching = True
        stack.callback(setattr, self, "_is_watching", False)
        try:
            stack.enter_context(self.watcher.watching())
        except RuntimeError as error:
            self._fail(error)
            if frame.recording is not None:
                frame.recording.refused(str(error), "run it with one tool less", False)
        stack.enter_context(intercepting_warnings(self._on_warning))

    def _on_warning(self, warning: CompileWarning, source: FrameType) -> bool:
        """Record a warning that escapes the compile, and return whether to issue it."""
        frame = self.top
        while frame is not None and frame.outer is not None:
            frame = frame.outer
        if frame is None or frame.filters is not warnings.filters:
            return True
        if frame.recording is not None and not self.watcher.is_bystander(source):
            frame.recording.warnings.append(warning)
        return not frame.is_muted
