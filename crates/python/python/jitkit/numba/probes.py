"""The places where Numba's compiler is observed, or given the values of an earlier moment."""

import contextlib
from collections.abc import Hashable
from hashlib import sha256
from types import FunctionType
from typing import Any

from numba.core import ir, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.cpu_options import FastMathOptions
from numba.core.datamodel import default_manager
from numba.core.registry import cpu_target

from jitkit.fingerprint.lookups import ABSENT, Slot, cell_content
from jitkit.numba import internals
from jitkit.numba.state import State


class Probes:
    """Each method wraps one function of Numba's, which it gets as `stock`."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._recorder = state.recorder

    def install(self) -> None:
        internals.identify.wrap(self._identify)
        internals.global_value.wrap(self._global_value)
        internals.cell_value.wrap(self._cell_value)
        internals.find_in_progress.wrap(self._find_in_progress)
        internals.type_ufunc.wrap(self._type_ufunc)
        internals.type_gufunc.wrap(self._type_ufunc)
        internals.compile_subroutine.wrap(self._compile_subroutine)
        internals.make_box.wrap(self._make_box)
        internals.new_library.wrap(self._new_library)
        internals.link_library.wrap(self._link_library)
        self._watch_models()

    def first_options(self, name: str, asked: Hashable) -> Any:
        """The options of a helper that Numba builds once: those of its first user."""
        name = sha256(name.encode(errors="surrogatepass")).hexdigest()[:20]
        built = self._state.helper_options.setdefault(name, asked)
        self._recorder.emit("helper", name, asked, built)
        return built

    def _identify(self, stock: Any, function: Any) -> Any:
        watcher = self._recorder.watcher
        # Some packages draw the function's number with code of their own.
        with watcher.paused():
            identity = stock(function)
        if type(identity.func) is FunctionType:
            self._recorder.read(identity.func)
        return identity

    def _global_value(self, stock: Any, interpreter: Any, name: str) -> Any:
        slot = id(interpreter.func_id.func.__globals__), name
        return self._frozen(slot, stock(interpreter, name))

    def _cell_value(self, stock: Any, interpreter: Any, index: int) -> Any:
        slot = id(interpreter.func_id.func.__closure__[index]), ""
        return self._frozen(slot, stock(interpreter, index))

    def _frozen(self, slot: Slot, present: object) -> object:
        value = top.frozen.get(slot, present) if (top := self._recorder.top) else present
        return ir.UNDEFINED if value is ABSENT else value

    def _find_in_progress(self, stock: Any, stack: Any, function: Any, arguments: Any) -> Any:
        if (frame := stock(stack, function, arguments)) is not None:
            self._recorder.call_back(function, tuple(arguments))
        return frame

    def _type_ufunc(self, stock: Any, ufunc: Any, arguments: Any, keywords: Any) -> Any:
        recorder = self._recorder
        if recorder.top is None or internals.ufunc_is_frozen(ufunc):
            return stock(ufunc, arguments, keywords)
        try:
            # A hit types the call again, and so adds the same loop.
            with recorder.barrier():
                return stock(ufunc, arguments, keywords)
        finally:
            recorder.emit("looped", ufunc, tuple(arguments))

    def _compile_subroutine(
        self, stock: Any, context: Any, builder: Any, impl: Any, sig: Any, *args: Any, **kwargs: Any
    ) -> Any:
        if context.typing_context is not cpu_target.typing_context or self._recorder.top is None:
            return stock(context, builder, impl, sig, *args, **kwargs)
        if kwargs.get("caching", True):
            # Numba keeps the result by these, whatever options the context has.
            code, cells = impl.__code__, [cell_content(cell) for cell in impl.__closure__ or ()]
            kept_by = (code.co_qualname, code.co_code, str(sig), type(context.error_model))
            name = repr((*kept_by, [_identity(value) for value in cells]))
            fastmath = tuple(sorted(context.fastmath.flags)) if context.fastmath else ()
            asked = (fastmath, bool(context.enable_boundscheck))
            if (built := self.first_options(name, asked)) != asked:
                fastmath_options = FastMathOptions(set(built[0]))
                context = context.subtarget(fastmath=fastmath_options, enable_boundscheck=built[1])
        with self._recorder.helper({}):
            return stock(context, builder, impl, sig, *args, **kwargs)

    def _make_box(self, stock: Any, type_: Any) -> Any:
        """It compiles a jitclass's getters, and a hit that needs the box calls it again."""
        with global_compiler_lock, self._recorder.barrier():
            return stock(type_)

    def _new_library(self, stock: Any, library: Any, *args: Any, **kwargs: Any) -> None:
        stock(library, *args, **kwargs)
        self._recorder.note_new(library)

    def _link_library(self, stock: Any, owner: Any, library: Any) -> None:
        stock(owner, library)
        self._recorder.use(library)

    def _watch_models(self) -> None:
        """Numba makes a type's data model once, so each compile makes it again, to be watched."""
        stock, recorder = internals.find_model(), self._recorder
        flag, classes = internals.is_numbas_type.name, internals.model_classes

        # Without `wrap`, since a compile calls it thousands of times.
        def lookup(manager: Any, fetype: types.Type) -> Any:
            model = stock(manager, fetype)
            if not getattr(fetype, flag) and (top := recorder.top) and id(model) not in top.models:
                top.models.add(id(model))
                if top.events is not None and type(fetype) in classes(default_manager):
                    with contextlib.suppress(Exception):
                        classes(default_manager)[type(fetype)](manager, fetype)
            return model

        internals.find_model.set(internals.find_model.owner, lookup)


def _identity(value: Any) -> object:
    """Text that is equal only for equal values, and the same in every process where it can be."""
    is_plain = type(value).__module__.partition(".")[0] in ("builtins", "numba", "numpy")
    return repr(value) if is_plain else id(value)
