"""Where Numba's compiles enter the plug-in: those of jitted functions, kernels and callbacks."""

import functools
import sys
import time
from collections.abc import Callable
from operator import attrgetter
from types import FunctionType
from typing import Any, Protocol

from numba.core import caching, sigutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target

from jitkit.fingerprint.origin import importable_name
from jitkit.numba import internals, names, promises
from jitkit.numba.function_cache import FunctionCache
from jitkit.numba.job import Job
from jitkit.numba.probes import Probes
from jitkit.numba.request import Inherited, Request
from jitkit.numba.state import State
from jitkit.numba.wrappers import Wrappers


class Choices(Protocol):
    #: Whether functions without `cache=True` are to be cached.
    serves_all: bool
    #: The packages that are left to Numba's own cache.
    excluded: frozenset[str]


class Hooks:
    """Each `_compile` method wraps one of Numba's, which it gets as `stock`."""

    def __init__(self, choices: Choices) -> None:
        self.state = State()
        self._choices = choices
        self._recorder = self.state.recorder
        self._probes = Probes(self.state)
        self._wrappers = Wrappers(self.state)

    def install(self) -> None:
        self.state.answers.install()
        self.state.constants.install()
        self.state.extensions.note_insertions()
        self._probes.install()
        self._wrappers.install(self._is_excluded)
        internals.compile_function.wrap(self._compile_function)
        internals.compile_kernel.wrap(self._compile_kernel)
        internals.compile_callback.wrap(self._compile_callback)
        for enable, slot, function_of in (
            (internals.enable_function_cache, internals.function_cache, attrgetter("py_func")),
            (internals.enable_kernel_cache, internals.kernel_cache, attrgetter("py_func")),
            (
                internals.enable_callback_cache,
                internals.callback_cache,
                internals.callback_function,
            ),
        ):
            enable.wrap(functools.partial(self._enable_caching, slot, function_of))
        Dispatcher.overloads = property(self._overloads, _set_overloads)

    def _enable_caching(
        self, slot: internals.Name, function_of: Any, stock: Any, owner: Any
    ) -> None:
        is_ours = _is_ours(owner) if isinstance(owner, Dispatcher) else True
        if is_ours and not self._is_excluded(function_of(owner)):
            slot.set(owner, FunctionCache(self.state, function_of(owner)))
        else:
            stock(owner)

    def _is_excluded(self, function: FunctionType) -> bool:
        return bool(self._choices.excluded) and names.is_in(function, self._choices.excluded)

    def _overloads(self, dispatcher: Any) -> Any:
        """Load or compile the promised results when the program looks, but not for Numba itself."""
        if promises.has_any(dispatcher) and not self._is_the_compiler(sys._getframe(1)):
            with global_compiler_lock:
                for arguments in list(promises.ledger(dispatcher).promised):
                    dispatcher.compile(arguments)
        return vars(dispatcher)["overloads"]

    def _is_the_compiler(self, caller: Any) -> bool:
        while caller.f_globals.get("__name__") == Dispatcher.__module__ and caller.f_back:
            caller = caller.f_back
        is_pinned = self.state.origins.is_pinned_namespace(caller.f_globals)
        return is_pinned and self._recorder.top is not None

    def _compile_function(self, stock: Any, dispatcher: Any, sig: Any) -> Any:
        with global_compiler_lock:
            if not (internals.can_compile(dispatcher) and _is_ours(dispatcher)):
                return stock(dispatcher, sig)
            arguments, return_type = sigutils.normalize_signature(sig)
            arguments, function = tuple(arguments), dispatcher.py_func
            if (existing := vars(dispatcher)["overloads"].get(arguments)) is not None:
                if self.state.origins.has_pinned_code(function):
                    self._recorder.note_numbas_own(existing.library)
                self._recorder.use(existing.library, return_type)
                return existing.entry_point

            inherited = Inherited.in_force(dispatcher.targetoptions)
            request = Request(dispatcher, function, arguments, return_type, inherited)
            if (promise := promises.ledger(dispatcher).promised.get(arguments)) is not None:
                promised_type = promise.request.return_type
                sig = arguments if promised_type is None else promised_type(*arguments)
            elif self._is_helper(request):
                return self._compile_helper(request, lambda: stock(dispatcher, sig))
            entry_point = self._serve(
                request, internals.function_cache, lambda: stock(dispatcher, sig)
            )
            if promise is not None:
                promises.restore_order(dispatcher)
            return entry_point

    def _compile_kernel(self, stock: Any, kernel: Any, sig: Any, flags: Any, locals: Any) -> Any:
        with global_compiler_lock:
            arguments, return_type = sigutils.normalize_signature(sig)
            request = Request.of_kernel(kernel, tuple(arguments), return_type, flags, locals)
            return self._serve(
                request, internals.kernel_cache, lambda: stock(kernel, sig, flags, locals)
            )

    def _compile_callback(self, stock: Any, callback: Any) -> Any:
        with global_compiler_lock:
            function, sig = (
                internals.callback_function(callback),
                internals.callback_signature(callback),
            )
            inherited = Inherited.in_force(internals.callback_compiler(callback).targetoptions)
            request = Request(callback, function, sig.args, sig.return_type, inherited)
            return self._serve(request, internals.callback_cache, lambda: stock(callback))

    def _is_helper(self, request: Request) -> bool:
        """Whether the function is Numba's own, or was made by the compile that asks for it.

        No other process could name it, so its events count as its caller's.
        """
        top = self._recorder.top
        if top is None or (top.recording and top.recording.knows(request.owner)):
            return False
        if self.state.origins.has_pinned_code(request.function):
            return not self._is_worth_an_entry(request)
        return top.recording is not None and not self._is_for_an_import()

    def _is_worth_an_entry(self, request: Request) -> bool:
        """Whether this is Numba's implementation of a call that stands in a cached function.

        Such implementations take most of the time when that function is recompiled after an edit.
        """
        top, has_pinned_code = self._recorder.top, self.state.origins.has_pinned_code
        if top is None or top.recording is None or has_pinned_code(top.recording.request.function):
            return False
        is_direct = top.outer is None and importable_name(request.owner) is None
        return (
            is_direct and self._is_for_a_cached_caller() and not self._is_excluded(request.function)
        )

    def _is_for_a_cached_caller(self) -> bool:
        return any(frame.is_cached for frame in self._recorder.frames)

    def _is_for_an_import(self) -> bool:
        caller: Any = sys._getframe()
        while caller.f_globals.get("__package__") == __package__:
            caller = caller.f_back
        return self._recorder.watcher.is_bystander(caller)

    def _compile_helper(self, request: Request, stock: Callable[[], Any]) -> Any:
        failures = promises.ledger(request.owner).failures
        events = failures.setdefault(request.arguments, {})
        with self._recorder.helper(events):
            if (name := importable_name(request.owner)) is None:
                entry_point = stock()
            else:
                built = self._probes.first_options(
                    name + request.signature, tuple(request.inherited)
                )
                with Inherited(*built).imposed():
                    entry_point = stock()
        failures.pop(request.arguments, None)
        return entry_point

    def _serve(self, request: Request, slot: internals.Name, stock: Callable[[], Any]) -> Any:
        recorder, top = self._recorder, self._recorder.top
        self._give_a_cache(request, slot)
        job = Job(self.state, request, slot, stock)
        is_part = top is not None and top.events is not None and not self._is_for_an_import()
        is_for_a_cached_caller = is_part and self._is_for_a_cached_caller()
        started = time.thread_time()
        try:
            with recorder.barrier(is_cached=isinstance(job.cache, FunctionCache)):
                if top is None:
                    self.state.environments.reload_settings()
                    with self.state.guard():
                        self.state.environments.look_for_patches()
                job.run(is_for_a_cached_caller)
        finally:
            if not self.state.origins.has_pinned_code(request.function):
                recorder.spent_on_a_callee(time.thread_time() - started)
            if is_part and job.result is None:
                recorder.inherit(job.failure)
        if is_part and slot is not internals.callback_cache:
            recorder.use(job.result.library, request.return_type)
        if job.is_stored and slot is internals.kernel_cache:
            self._wrappers.note_kernel(job.result, job.cache)
        return job.returned

    def _give_a_cache(self, request: Request, slot: internals.Name) -> None:
        kind, function = type(slot(request.owner)), request.function
        if kind not in (caching.FunctionCache, caching.NullCache) or self._is_excluded(function):
            return
        # Numba's own is there if the function was decorated before the plug-in was installed.
        asked_for = kind is caching.FunctionCache
        is_part = slot is internals.kernel_cache or self.state.origins.has_pinned_code(function)
        if asked_for or self._choices.serves_all or (is_part and self._is_for_a_cached_caller()):
            slot.set(request.owner, FunctionCache(self.state, function, asked_for=asked_for))


def _set_overloads(dispatcher: Any, overloads: Any) -> None:
    vars(dispatcher)["overloads"] = overloads


def _is_ours(dispatcher: Any) -> bool:
    """Other targets, such as GPUs, keep their own caches."""
    is_for_cpu = dispatcher.targetctx is cpu_target.target_context
    return is_for_cpu and isinstance(dispatcher.py_func, FunctionType)
