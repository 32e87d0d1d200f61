"""From a callable to the code that it runs, and from code to its text."""

import functools
import inspect
import linecache
from types import CodeType, FrameType, FunctionType, MethodType

_MAX_WRAPPERS = 100


def codes_of(target: object, depth: int = 0) -> list[CodeType]:
    """The code that the user means by `target`: one object, but more for a class or a property."""
    if isinstance(target, CodeType):
        return [target]
    if depth > _MAX_WRAPPERS:  # A cycle, or a mock that has every attribute.
        return []
    codes = [code for inner in _inside(target) for code in codes_of(inner, depth + 1)]
    # A wrapper counts only if what it wraps has no code.
    if not codes and isinstance(target, FunctionType):
        return [target.__code__]
    if not codes and isinstance(
        call := inspect.getattr_static(type(target), "__call__", None), FunctionType
    ):
        return codes_of(call, depth + 1)
    return codes


def _inside(target: object) -> list[object]:
    if isinstance(target, functools.partial | functools.partialmethod | functools.cached_property):
        return [target.func]
    if isinstance(target, MethodType | staticmethod | classmethod):
        return [target.__func__]
    if isinstance(target, property):
        return [target.fget, target.fset, target.fdel]
    if isinstance(target, type):
        return [inspect.getattr_static(target, name) for name in ("__new__", "__init__")]
    wrapped = getattr(target, "__wrapped__", None)
    return [] if wrapped is None else [wrapped]


def nested_in(code: CodeType) -> list[CodeType]:
    """Closures, lambdas, comprehensions and class bodies, at any depth."""
    found = [code]
    for outer in found:
        found.extend(it for it in outer.co_consts if isinstance(it, CodeType))
    return found[1:]


def is_being_defined(target: object, caller: FrameType | None) -> bool:
    """Whether `caller` is at one of the decorators of `target`."""
    return caller is not None and any(
        code.co_name != "<lambda>"
        and any(constant is code for constant in caller.f_code.co_consts)
        and code.co_firstlineno <= caller.f_lineno <= last_line(code)
        for code in codes_of(target)
    )


def last_line(code: CodeType) -> int:
    ends = (end or 0 for it in [code, *nested_in(code)] for _, end, _, _ in it.co_positions())
    return max(code.co_firstlineno, *ends)


def source(code: CodeType, first_line: int) -> list[str]:
    """The text from `first_line` through the code's end; nothing if this machine lacks it."""
    linecache.checkcache(code.co_filename)
    lines = linecache.getlines(code.co_filename)
    end = last_line(code)
    # A file that is too short is not the one that the code came from.
    return lines[max(first_line - 1, 0) : end] if len(lines) >= end else []
