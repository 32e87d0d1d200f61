"""Running a function inside a context, for as long as its body runs."""

import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager, _GeneratorContextManagerBase
from typing import Any, TypeVar, cast

from jitkit.memprof._code import codes_of

F = TypeVar("F", bound=Callable[..., Any])

_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
#: What a class may hold in a method's place, though it cannot be called.
ATTRIBUTES = (property, functools.cached_property, functools.singledispatchmethod)


def wrap(
    function: F,
    context: AbstractContextManager[object],
    decorated: Sequence[types.CodeType] = (),
    **attributes: object,
) -> F:
    """A function of the same kind, name and attributes, and with further `attributes`.

    A generator or a coroutine stays in the context while it is suspended. Otherwise what it
    allocates in one step would be unknown when it frees that in the next.
    """

    def inner(part: Any) -> Any:
        return wrap(part, context, decorated, **attributes)

    if isinstance(function, staticmethod | classmethod):
        return cast(F, type(function)(inner(function.__func__)))
    if isinstance(function, functools.cached_property | functools.singledispatchmethod):
        return cast(F, type(function)(inner(function.func)))
    if isinstance(function, property):
        return cast(F, _wrap_accessors(function, inner, decorated))
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"only a function can be decorated, and {function!r} is none")

    bodies = (function, type(function).__call__)
    wrapper = _wrapper_of_its_kind(bodies, function, context)
    codes = codes_of(function)
    if wrapper is None:
        wrapper = _plain(function, context, any(code.co_flags & _SUSPENDS for code in codes))
    elif any(code.co_flags & inspect.CO_ITERABLE_COROUTINE for code in codes):
        wrapper = types.coroutine(wrapper)
    functools.update_wrapper(wrapper, function)
    # Such as `cache_clear`, which is in no `__dict__`.
    for name in dir(type(function)):
        if not name.startswith("_") and inspect.isroutine(getattr(type(function), name, None)):
            vars(wrapper).setdefault(name, getattr(function, name))
    vars(wrapper).update(attributes)
    return cast(F, wrapper)


def _wrap_accessors(
    attribute: property, wrap: Callable[..., Any], decorated: Sequence[types.CodeType]
) -> property:
    """Wrap the accessor that is being defined, or else all of them."""
    kinds = {"getter": attribute.fget, "setter": attribute.fset, "deleter": attribute.fdel}
    accessors = {kind: method for kind, method in kinds.items() if method is not None}
    new = {
        kind: method for kind, method in accessors.items() if set(codes_of(method)) & set(decorated)
    }
    for kind, accessor in (new or accessors).items():
        attribute = getattr(attribute, kind)(wrap(accessor))
    return attribute


def _plain(
    function: Callable[..., Any], context: AbstractContextManager[object], suspends: bool
) -> Callable[..., Any]:
    """With `suspends`, another decorator hides a generator, whose body runs after the call."""

    def follow(result: Any) -> Any:
        if isinstance(result, _GeneratorContextManagerBase):
            result.gen = follow(result.gen)
        wrapper = _wrapper_of_its_kind([result], lambda: result, context)
        return result if wrapper is None else wrapper()

    def plain(*args: Any, **kwargs: Any) -> Any:
        with context:
            result = function(*args, **kwargs)
        return follow(result) if suspends else result

    return plain


def _wrapper_of_its_kind(
    samples: Iterable[object],
    function: Callable[..., Any],
    context: AbstractContextManager[object],
) -> Callable[..., Any] | None:
    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with context:
            return (yield from function(*args, **kwargs))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with context:
            return await function(*args, **kwargs)

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        with context:
            inner = function(*args, **kwargs)
            step = _first_step(inner)
            while True:
                try:
                    # In a list, so that it is not kept alive while the consumer has it.
                    item = [await step]
                except StopAsyncIteration:
                    return
                try:
                    step = inner.asend((yield item.pop()))
                except GeneratorExit:
                    await inner.aclose()
                    raise
                except BaseException as error:
                    step = inner.athrow(error)

    for sample in samples:
        if inspect.isgeneratorfunction(sample) or inspect.isgenerator(sample):
            return generator
        if inspect.iscoroutinefunction(sample) or inspect.iscoroutine(sample):
            return coroutine
        if inspect.isasyncgenfunction(sample) or inspect.isasyncgen(sample):
            return async_generator
    return None


def _first_step(inner: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Start `inner` unseen by the event loop, which would close it while its wrapper does."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, None)
    try:
        return inner.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
