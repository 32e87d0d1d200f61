"""Warnings for the executor's log, which is all that a failure of the profiler may cost."""

import contextlib
import functools
import sys
from collections.abc import Iterator


@functools.cache
def warn(message: str) -> None:
    """Print `message`, once in this process."""
    # Not `warnings`, which the user's code may have set to raise.
    with contextlib.suppress(OSError, ValueError):
        print(f"pyspark_jitkit: {message}", file=sys.__stderr__, flush=True)


@contextlib.contextmanager
def tolerating(what: str) -> Iterator[None]:
    """Turn an exception into a warning that starts with `what`."""
    try:
        yield
    except Exception as error:
        warn(f"{what}: {type(error).__name__}: {error}")
