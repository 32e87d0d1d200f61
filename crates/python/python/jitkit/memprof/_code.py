"""From a callable to the code that it runs, and from code to its text."""

import ast
import contextlib
import functools
import inspect
import linecache
import sys
from collections.abc import Sequence
from types import CodeType, FrameType, FunctionType, MethodType

_MAX_WRAPPERS = 100
_GO_BETWEENS = ("jitkit.memprof.", "contextlib")
_WITH_FUNC = (
    functools.partial,
    functools.partialmethod,
    functools.cached_property,
    functools.singledispatchmethod,
)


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
    if isinstance(target, _WITH_FUNC):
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
        found.extend(const for const in outer.co_consts if isinstance(const, CodeType))
    return found[1:]


def caller() -> FrameType:
    """The innermost frame that is the user's, also through an `ExitStack`."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_GO_BETWEENS):
        frame = frame.f_back
    return frame


def being_decorated() -> list[CodeType]:
    """The function whose decorators the user's code is at, whatever those below have made of it."""
    frame = caller()
    constants = (const for const in frame.f_code.co_consts if isinstance(const, CodeType))
    return [
        code
        for outer in constants
        if outer.co_firstlineno <= frame.f_lineno <= last_line(outer)
        # A generic function's code is inside that of its type parameters.
        for code in (outer.co_consts if outer.co_name.startswith("<generic") else [outer])
        if isinstance(code, CodeType)
        and code.co_flags & inspect.CO_OPTIMIZED
        and not code.co_name.startswith(("<", "__annotate__"))
    ]


def codes_meant(target: object, decorated: Sequence[CodeType]) -> list[CodeType]:
    """As `codes_of`, for what a decorator has been given."""
    codes = codes_of(target)
    return [code for code in codes if code in decorated] or [*codes, *decorated]


def block_at(code: CodeType, line: int) -> tuple[int, int]:
    """The first and last line of the `with` statement there, or else the rest of the code."""
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename)))):
            if isinstance(node, ast.With):
                items_end = max(item.context_expr.end_lineno or 0 for item in node.items)
                if node.lineno <= line <= items_end:
                    return node.lineno, node.end_lineno or line
    return line, last_line(code)


def last_line(code: CodeType) -> int:
    ends = (end or 0 for body in [code, *nested_in(code)] for _, end, _, _ in body.co_positions())
    return max(code.co_firstlineno, *ends)


def source(code: CodeType, first_line: int) -> list[str]:
    """The text from `first_line` through the code's end; nothing if this machine lacks it."""
    linecache.checkcache(code.co_filename)
    lines = linecache.getlines(code.co_filename)
    end = last_line(code)
    # A file that is too short is not the one that the code came from.
    return lines[max(first_line - 1, 0) : end] if len(lines) >= end else []
