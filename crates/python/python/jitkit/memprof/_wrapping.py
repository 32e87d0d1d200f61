"""Running a function inside a context, for as long as its body runs."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def wrap(function: F, context: AbstractContextManager[object]) -> F:
    """A function of the same kind, name and attributes.

    A generator or a coroutine stays in the context while it is suspended. Otherwise what it
    allocates in one step would be unknown when it frees that in the next.
    """
    if isinstance(function, staticmethod | classmethod):
        return cast(F, type(function)(wrap(function.__func__, context)))
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"only a function can be decorated, and {function!r} is none")

    def plain(*args: Any, **kwargs: Any) -> Any:
        with context:
            return function(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with context:
            return (yield from function(*args, **kwargs))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with context:
            return await function(*args, **kwargs)

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        with context:
            inner = function(*args, **kwargs)
            step = inner.asend(None)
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

    kinds: list[tuple[Callable[[object], bool], Callable[..., Any]]] = [
        (inspect.isgeneratorfunction, generator),
        (inspect.iscoroutinefunction, coroutine),
        (inspect.isasyncgenfunction, async_generator),
    ]
    bodies = (function, type(function).__call__)
    wrapper = next((it for is_kind, it in kinds if any(map(is_kind, bodies))), plain)
    return cast(F, functools.update_wrapper(wrapper, function))
