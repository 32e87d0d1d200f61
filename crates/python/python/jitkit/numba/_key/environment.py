"""What shapes the code of every function: versions, the target, and Numba's settings."""

import functools
import sys
from hashlib import sha256

import llvmlite
import numba
import numpy as np
from numba.core import config
from numba.core.registry import cpu_target

from jitkit.cache import Fingerprint
from jitkit.numba import _refresh

#: Raised when a fix to the plug-in makes its earlier entries suspect.
REVISION = 2

# A setting counts unless it is known to leave the code alone, so that a new one is safe.
_HARMLESS_PREFIXES = ("CACHE_", "CUDA_", "DEBUG_PRINT_", "DUMP_", "THREADING_LAYER")
_HARMLESS = {
    *("ALWAYS_WARN_UNINIT_VAR", "ANNOTATE", "CHROME_TRACE", "COLOR_SCHEME", "DEBUG"),
    *("DEBUG_ARRAY_OPT", "DEBUG_ARRAY_OPT_STATS", "DEBUG_CACHE", "DEBUG_FRONTEND"),
    *("DEBUG_INLINE_CLOSURE", "DEBUG_TYPEINFER", "DEVELOPER_MODE", "DISABLE_CUDA"),
    *("DISABLE_PERFORMANCE_WARNINGS", "DISABLE_TYPEINFER_FAIL_CACHE", "ENABLE_CUDASIM"),
    *("ENABLE_SYS_MONITORING", "FORCE_CUDA_CC", "FULL_TRACEBACKS", "FUNCTION_CACHE_SIZE"),
    *("HIGHLIGHT_DUMPS", "HTML", "LLVM_PASS_TIMINGS", "NRT_STATS", "PARALLEL_DIAGNOSTICS"),
    *("NUMBA_DEFAULT_NUM_THREADS", "NUMBA_NUM_THREADS", "SHOW_HELP", "TRACE"),
    # These are in the target.
    *("CPU_FEATURES", "CPU_NAME"),
}

Input = tuple[str, Fingerprint]

# The other values that settings have had in this process.
_history: dict[str, dict[str, None]] = {}


def text_input(name: str, text: str) -> Input:
    """An input that a miss can show."""
    return name, Fingerprint(sha256(text.encode(errors="surrogatepass")).digest(), text)


def inputs() -> list[Input]:
    """The inputs that every key has."""
    blas = _cached_input("BLAS", str(_refresh.has_blas()))
    return [*_fixed(), blas, *(_setting(name, value) for name, value in _settings())]


@functools.cache
def _fixed() -> list[Input]:
    version = ".".join(map(str, sys.version_info))
    python = f"{sys.implementation.cache_tag} {version}{getattr(sys, 'abiflags', '')}"
    return [
        # `-O` takes the assertions out of Numba's own implementations.
        text_input("python", python + " -O" * sys.flags.optimize),
        text_input("numba", numba.__version__),
        text_input("llvmlite", llvmlite.__version__),
        text_input("numpy", np.__version__),
        text_input("target", " ".join(cpu_target.target_context.codegen().magic_tuple())),
        text_input("plug-in revision", str(REVISION)),
    ]


def _settings() -> list[tuple[str, str]]:
    values = vars(config)
    return [(name, repr(values[name])) for name in _setting_names(tuple(values))]


@functools.lru_cache(maxsize=1)
def _setting_names(names: tuple[str, ...]) -> list[str]:
    public = (name for name in names if name.isupper() and not name.startswith("_"))
    return [it for it in public if it not in _HARMLESS and not it.startswith(_HARMLESS_PREFIXES)]


def _setting(name: str, value: str) -> Input:
    """Numba goes on using the helpers that it compiled under a setting's earlier values."""
    seen = _history.setdefault(name, {})
    seen[value] = None
    text = value if len(seen) == 1 else f"{value}, after {' and '.join(seen)}"
    return _cached_input(f"NUMBA_{name}", text)


_cached_input = functools.cache(text_input)
