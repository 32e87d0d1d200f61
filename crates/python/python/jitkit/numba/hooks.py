"""Where Numba's compiles enter the plug-in: those of jitted functions, kernels and callbacks."""

import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from numba.core import caching, sigutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target

from jitkit.fingerprint.origin import importable_name
from jitkit.numba import internals, promises
from jitkit.numba.function_cache import FunctionCache
from jitkit.numba.job import Job
from jitkit.numba.probes import Probes
from jitkit.numba.request import Inherited, Request
from jitkit.numba.state import State
from jitkit.numba.wrappers import Wrappers


class Hooks:
    """Each `_compile` method wraps one of Numba's, which it gets as `stock`."""

    def __init__(self, serves_all: Callable[[], bool]) -> None:
        self.state = State(serves_all)
        self._recorder = self.state.recorder
        self._probes = Probes(self.state)
        self._wrappers = Wrappers(self.state)

    def install(self) -> None:
        self.state.answers.install()
        self.state.constants.install()
        self.state.extensions.note_insertions()
        self._probes.install()
        self._wrappers.install()
        internals.compile_function.wrap(self._compile_function)
        internals.compile_kernel.wrap(self._compile_kernel)
        internals.compile_callback.wrap(self._compile_callback)
        internals.enable_function_cache.wrap(self._enable_function_cache)
        internals.enable_kernel_cache.wrap(self._enable_kernel_cache)
        internals.enable_callback_cache.wrap(self._enable_callback_cache)
        Dispatcher.overloads = property(self._overloads, _set_overloads)

    def _enable_function_cache(self, stock: Any, dispatcher: Any) -> None:
        if _is_ours(dispatcher):
            internals.function_cache.set(dispatcher, FunctionCache(self.state, dispatcher.py_func))
        else:
            stock(dispatcher)

    def _enable_kernel_cache(self, stock: Any, kernel: Any) -> None:
        internals.kernel_cache.set(kernel, FunctionCache(self.state, kernel.py_func))

    def _enable_callback_cache(self, stock: Any, callback: Any) -> None:
        function = internals.callback_function(callback)
        internals.callback_cache.set(callback, FunctionCache(self.state, function))

    def _overloads(self, dispatcher: Any) -> Any:
        """The program sees promised results as real ones. The compiler asks for those it needs."""
        if promises.has_any(dispatcher) and self._recorder.top is None:
            with global_compiler_lock:
                for arguments in list(promises.ledger(dispatcher).promised):
                    dispatcher.compile(arguments)
        return vars(dispatcher)["overloads"]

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
            return True
        return top.recording is not None and not self._is_for_an_import()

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
        is_for_a_cached_caller = is_part and any(it.is_cached for it in recorder.frames)
        try:
            with recorder.barrier(is_cached=isinstance(job.cache, FunctionCache)):
                if top is None:
                    self.state.environments.reload_settings()
                    with self.state.guard():
                        self.state.environments.look_for_patches()
                job.run(is_for_a_cached_caller)
        finally:
            if is_part and job.result is None:
                recorder.inherit(job.failure)
        if is_part and slot is not internals.callback_cache:
            recorder.use(job.result.library, request.return_type)
        if job.is_stored and slot is internals.kernel_cache:
            self._wrappers.note_kernel(job.result, job.cache)
        return job.returned

    def _give_a_cache(self, request: Request, slot: internals.Name) -> None:
        kind, top = type(slot(request.owner)), self._recorder.top
        is_callers_loop = slot is internals.kernel_cache and top is not None and top.is_cached
        # Numba's own is there if the function was decorated before the plug-in was installed.
        asked_for = kind is caching.FunctionCache
        if asked_for or (
            kind is caching.NullCache and (self.state.serves_all() or is_callers_loop)
        ):
            slot.set(
                request.owner, FunctionCache(self.state, request.function, asked_for=asked_for)
            )


def _set_overloads(dispatcher: Any, overloads: Any) -> None:
    vars(dispatcher)["overloads"] = overloads


def _is_ours(dispatcher: Any) -> bool:
    """Other targets, such as GPUs, keep their own caches."""
    is_for_cpu = dispatcher.targetctx is cpu_target.target_context
    return is_for_cpu and isinstance(dispatcher.py_func, FunctionType)
