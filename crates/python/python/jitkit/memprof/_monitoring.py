"""Events from `sys.monitoring`, which slows no other code and has room for other tools."""

import contextlib
import sys
from collections.abc import Iterable
from types import CodeType
from weakref import WeakValueDictionary

from jitkit import _native

assert sys.version_info >= (3, 12)

_NAME = "jitkit.memprof"
_TAKEN = "another tool took the profiler out of sys.monitoring, so lines may be missing"
# Those that are not customary for any kind of tool come first.
_TOOLS = (3, 4, sys.monitoring.OPTIMIZER_ID, sys.monitoring.PROFILER_ID)

_on = sys.monitoring.events
_call, _line, _leave, _suspend, _resume = _native.memprof_callbacks()
_OF_EACH_CODE = {
    _on.PY_START: _call,
    _on.LINE: _line,
    _on.PY_RETURN: _leave,
    _on.PY_YIELD: _suspend,
    _on.PY_RESUME: _resume,
}
# These can be had only for all code.
_OF_ALL_CODE = {_on.PY_UNWIND: _leave, _on.PY_THROW: _resume}


class Events:
    """Each method may be repeated, and `stop` cleans up after a `start` that was cut short."""

    def __init__(self) -> None:
        self._tool: int | None = None
        self._watched = WeakValueDictionary[int, CodeType]()

    def start(self) -> None:
        if self._tool is not None:
            return
        users = {tool: sys.monitoring.get_tool(tool) for tool in _TOOLS}
        free = [tool for tool, user in users.items() if user is None]
        if not free:
            names = ", ".join(map(repr, users.values()))
            raise RuntimeError(f"sys.monitoring has no room for a profiler beside {names}")
        tool = self._tool = free[0]
        sys.monitoring.use_tool_id(tool, _NAME)
        for event, callback in (_OF_EACH_CODE | _OF_ALL_CODE).items():
            sys.monitoring.register_callback(tool, event, callback)
        sys.monitoring.set_events(tool, sum(_OF_ALL_CODE))

    def watch(self, codes: Iterable[CodeType]) -> None:
        for code in codes:
            if self._tool is not None and id(code) not in self._watched:
                self._watched[id(code)] = code
                sys.monitoring.set_local_events(self._tool, code, sum(_OF_EACH_CODE))

    def hear_of_all_calls(self, wanted: bool) -> None:
        if self._tool is not None and sys.monitoring.get_tool(self._tool) == _NAME:
            sys.monitoring.set_events(self._tool, sum(_OF_ALL_CODE) | (_on.PY_START * wanted))

    def stop(self) -> list[str]:
        if (tool := self._tool) is None:
            return []
        is_ours = sys.monitoring.get_tool(tool) == _NAME
        if is_ours:
            for code in self._watched.values():
                sys.monitoring.set_local_events(tool, code, 0)
            sys.monitoring.set_events(tool, 0)
            with contextlib.suppress(Exception):  # From an audit hook that refused them before.
                for event in _OF_EACH_CODE | _OF_ALL_CODE:
                    sys.monitoring.register_callback(tool, event, None)
            sys.monitoring.free_tool_id(tool)
        self._tool = None
        self._watched.clear()
        return [] if is_ours else [_TAKEN]
