"""Tools for people who build and use JIT compilers.

Each tool is a submodule, imported on first use: `cache`, `leaks`, `memprof`, `numba` and `stats`.

PYTEST_DONT_REWRITE: `JITKIT_NUMBA` imports this before pytest starts, which would warn of that.
"""

TYPE_CHECKING = False  # `typing` is too slow to import at every start of the interpreter.
if TYPE_CHECKING:
    from jitkit import cache, leaks, memprof, numba, stats

__all__ = ["cache", "leaks", "memprof", "numba", "stats"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'jitkit' has no attribute {name!r}")
    __import__(f"jitkit.{name}")
    return globals()[name]
