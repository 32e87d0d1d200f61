"""Checking what a compile has made, before it is saved.

The objects in the code are checked as they are pickled, and its libraries as they are linked.
"""

import contextlib
import re
from typing import Any

from jitkit.numba import internals
from jitkit.numba.library import NOT_YET
from jitkit.numba.request import Uncachable
from jitkit.numba.trace import Trace

NO_ADDRESS = (
    "it uses dynamic globals (such as ctypes pointers and large global arrays) that another process"
    " could not find; to cache it, make each a global, or pass it as an argument"
)

_INTEGER = re.compile(r"(inttoptr \(?)?i64 (\d{5,})\b")
# A plain integer below this is too likely to be an ordinary number.
_LOWEST_PLAIN_ADDRESS = 1 << 32


def check(result: Any, trace: Trace) -> None:
    """Raise `Uncachable` unless `result` would be the same in any process where `trace` holds."""
    if not all(lifted.can_cache for lifted in result.lifted):
        raise Uncachable("it uses lifted code; make its loops compile in nopython mode")
    if trace.awaits:
        raise Uncachable(NOT_YET)
    for reason, chain, advice, _ in trace.refusals:
        way = " > ".join(dict.fromkeys(chain))
        raise Uncachable(f"{reason} (through {way}); to cache it, {advice}")
    check_library(result.library)
    has_run_code = any(part.has_run_code for _, part in trace.with_callees())
    if has_run_code and _holds_an_address(result.library.get_llvm_str()):
        advice = "to cache it, bind a symbol at import and call that"
        raise Uncachable(f"an extension has put an address of this process into its code; {advice}")


def check_library(library: Any) -> None:
    if any(internals.TOKEN_PREFIX not in name for name in internals.dynamic_globals(library)):
        raise Uncachable(NO_ADDRESS)


def _holds_an_address(code: str) -> bool:
    mapped = _mapped_ranges()
    for as_pointer, digits in set(_INTEGER.findall(code)):
        number = int(digits)
        is_suspect = as_pointer or (mapped and number >= _LOWEST_PLAIN_ADDRESS)
        if is_suspect and (not mapped or any(number in span for span in mapped)):
            return True
    return False


def _mapped_ranges() -> list[range]:
    """This process's memory, where the system tells."""
    with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as file:
        return [range(*(int(bound, 16) for bound in line.split()[0].split(b"-"))) for line in file]
    return []
