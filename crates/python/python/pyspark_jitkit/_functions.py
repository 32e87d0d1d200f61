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
        it = pending.pop()
        if it is None or id(it) in seen:
            continue
        seen[id(it)] = it
        if isinstance(it, MethodType):
            pending.append(it.__func__)
        elif isinstance(it, functools.partial):
            pending.append(it.func)
        elif isinstance(it, FunctionType) and it.__globals__ is vars(worker):
            # The worker joins `g(f(x))` into one closure over the two.
            pending += [cell.cell_contents for cell in reversed(it.__closure__ or ())]
        elif isinstance(it, FunctionType):
            if not _is_the_older_routes_wrapper(it):
                found.append(it)
            pending.append(vars(it).get("__wrapped__"))
        elif callable(it):
            # Not `getattr`: a proxy would make up a new object each time, without end.
            pending.append(getattr(it, "__dict__", {}).get("__wrapped__"))
            if isinstance(call := type(it).__call__, FunctionType):
                pending.append(call)
    return found


def _is_the_older_routes_wrapper(function: FunctionType) -> bool:
    return function.__globals__.get("__name__") == "pyspark.sql.udf"
