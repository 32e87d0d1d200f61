"""The Python functions behind a UDF. Their globals tell where their source is; code does not."""

import functools
from types import FunctionType, MethodType

from pyspark import worker


def functions_of(udf: object) -> list[FunctionType]:
    """The user's functions that a call of `udf` starts, outermost first."""
    found: list[FunctionType] = []
    # The values keep each id in use.
    seen: dict[int, object] = {}
    pending = [udf]
    while pending:
        target = pending.pop()
        if target is None or id(target) in seen:
            continue
        seen[id(target)] = target
        if isinstance(target, MethodType):
            pending.append(target.__func__)
        elif isinstance(target, functools.partial):
            pending.append(target.func)
        elif isinstance(target, FunctionType) and target.__globals__ is vars(worker):
            # The worker joins `g(f(x))` into one closure over the two.
            pending += [cell.cell_contents for cell in reversed(target.__closure__ or ())]
        elif isinstance(target, FunctionType):
            if not _is_the_older_routes_wrapper(target):
                found.append(target)
            pending.append(vars(target).get("__wrapped__"))
        elif callable(target):
            # Not `getattr`: a proxy would make up a new object each time, without end.
            pending.append(getattr(target, "__dict__", {}).get("__wrapped__"))
            if isinstance(call := type(target).__call__, FunctionType):
                pending.append(call)
    return found


def _is_the_older_routes_wrapper(function: FunctionType) -> bool:
    return function.__globals__.get("__name__") == "pyspark.sql.udf"
