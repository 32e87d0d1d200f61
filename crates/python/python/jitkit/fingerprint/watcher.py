"""Which foreign code one thread runs, and what that code reads from outside the process.

It leaves `sys.settrace` and `sys.setprofile` alone, so debuggers, coverage and profilers go on
working. Calls come from `sys.monitoring`, or on Python 3.11 from the frame evaluation hook. Files,
imports and effects come from audit events.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from types import CodeType, FrameType
from typing import Any, Protocol

from jitkit import _native
from jitkit.fingerprint.origin import Origins

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_APPEND
_EFFECTS = ("glob.", "os.", "shutil.", "socket.", "sqlite3.", "subprocess.", "urllib.")
# Foreign code that these call, such as a log handler, takes no part in the compile.
_BYSTANDERS = {"abc", "importlib", "inspect", "linecache", "logging", "warnings", "weakref"}


class Listener(Protocol):
    """Hears of what foreign code does."""

    def runs(self, code: CodeType, namespace: dict[str, Any], caller: FrameType) -> None:
        """Foreign code is about to run, perhaps as a bystander."""

    def reads(self, kind: str, name: str) -> None:
        """It is about to read a `file`, a `variable` (`""` for all), or a `module` by import."""

    def does(self, effect: str) -> None:
        """It is about to do something that cannot be redone."""


class Watcher:
    """Watches the thread that is inside `watching`."""

    def __init__(
        self, origins: Origins, hosts: Collection[str], bystanders: Collection[str]
    ) -> None:
        """`hosts` are the pinned packages that call foreign code, rather than serve it.

        `bystanders` are modules and packages that they call, but that cannot affect a compile.
        """
        self._origins = origins
        self._hosts = hosts
        self._bystanders = {*_BYSTANDERS, *bystanders}
        self._thread: int | None = None
        self._is_audited = False
        #: Who hears of events; `None` pauses the watcher.
        self.listener: Listener | None = None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """The time in which events are reported. Only the outermost use has any effect."""
        if self._thread is not None:
            yield
            return
        with self._calls(), self._variables():
            self._thread = threading.get_ident()
            try:
                yield
            finally:
                self._thread = None

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For the watched thread, a time in which nothing is reported."""
        listener, is_watched = self.listener, self._thread == threading.get_ident()
        if is_watched:
            self.listener = None
        try:
            yield
        finally:
            if is_watched:
                self.listener = listener

    def is_bystander(self, caller: FrameType | None) -> bool:
        """Whether an import, a log call or the like stands between this frame and ours."""
        while caller is not None and not str(caller.f_globals.get("__name__")).startswith(
            "jitkit."
        ):
            if self.is_bystander_module(caller.f_globals):
                return True
            caller = caller.f_back
        return False

    def is_bystander_module(self, namespace: dict[str, Any]) -> bool:
        """Whether these are the globals of a bystander."""
        module = str(namespace.get("__name__"))
        return module in self._bystanders or module.partition(".")[0] in self._bystanders

    def _calls(self) -> contextlib.AbstractContextManager[None]:
        if sys.version_info >= (3, 12):
            return _monitoring(self._on_start)
        else:
            return _frame_hook(self._on_start)

    def _on_start(self, code: CodeType, namespace: dict[str, Any], caller: Any) -> bool:
        """Returns whether code with these globals is of no interest, now or ever."""
        if self._origins.is_pinned_namespace(namespace):
            return True
        if str(namespace.get("__name__")).startswith("namedtuple_"):
            return True
        if self.listener is not None and self._thread == threading.get_ident():
            if not (self._is_audited or self.is_bystander_module(namespace)):
                # An audit hook cannot be removed, so add it only once foreign code runs.
                self._is_audited = True
                sys.addaudithook(self._on_audit)
            self.listener.runs(code, namespace, caller)
        return False

    def _on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self.listener is None:
            return
        if event == "import":
            if listener := self._listener_for(sys._getframe(1), is_import=True):
                listener.reads("module", arguments[0])
        elif event == "open":
            path, _, flags = arguments
            if not isinstance(path, int) and (listener := self._listener_for(sys._getframe(1))):
                if flags & _WRITING:
                    listener.does(f"writes {os.fsdecode(path)}")
                else:
                    listener.reads("file", os.fsdecode(path))
        elif event.startswith(_EFFECTS) and (listener := self._listener_for(sys._getframe(1))):
            listener.does(f"calls {event}")

    @contextlib.contextmanager
    def _variables(self) -> Iterator[None]:
        """`os.environ` passes each name that it is asked for, or lists, through a codec."""
        environ = vars(os.environ)
        codecs: dict[str, Any] = {
            name: environ[name] for name in ("encodekey", "decodekey") if name in environ
        }

        def spy(codec: Callable[[Any], Any], lists: bool) -> Callable[[Any], Any]:
            def convert(name: Any) -> Any:
                if self._is_audited and (listener := self._listener_for(sys._getframe(1))):
                    listener.reads("variable", "" if lists else name)
                return codec(name)

            return convert

        environ.update({name: spy(codec, name == "decodekey") for name, codec in codecs.items()})
        try:
            yield
        finally:
            environ.update(codecs)

    def _listener_for(self, frame: FrameType | None, is_import: bool = False) -> Listener | None:
        """The listener, if `frame` works for foreign code that takes part in the compile."""
        if self.listener is None or self._thread != threading.get_ident():
            return None
        while frame is not None and self._origins.is_pinned_namespace(frame.f_globals):
            package = frame.f_globals["__name__"].partition(".")[0]
            if package in self._hosts:
                return None
            if package in self._bystanders and not (is_import and package == "importlib"):
                return None
            frame = frame.f_back
        return None if frame is None or self.is_bystander(frame) else self.listener


_OnStart = Callable[[CodeType, dict[str, Any], FrameType | None], bool]

if sys.version_info >= (3, 12):

    @contextlib.contextmanager
    def _monitoring(on_start: _OnStart) -> Iterator[None]:
        monitoring = sys.monitoring

        def started(code: CodeType, _offset: int) -> object:
            frame = sys._getframe(1)
            return monitoring.DISABLE if on_start(code, frame.f_globals, frame.f_back) else None

        # These two ids have no customary use. Ours is kept, with the code that it has disabled.
        names = {tool: monitoring.get_tool(tool) for tool in (4, 3)}
        tool = next((number for number in names if names[number] == __name__), None)
        if tool is None:
            tool = next((number for number in names if names[number] is None), None)
            if tool is None:
                raise RuntimeError(f"sys.monitoring is taken by {' and '.join(names.values())}")
            monitoring.use_tool_id(tool, __name__)
        monitoring.register_callback(tool, monitoring.events.PY_START, started)
        monitoring.set_events(tool, monitoring.events.PY_START)
        try:
            yield
        finally:
            monitoring.set_events(tool, 0)

else:

    @contextlib.contextmanager
    def _frame_hook(on_start: _OnStart) -> Iterator[None]:
        def started(code: CodeType, namespace: dict[str, Any]) -> bool:
            return on_start(code, namespace, sys._getframe().f_back)

        _native.start_watching_calls(started)
        try:
            yield
        finally:
            _native.stop_watching_calls()
