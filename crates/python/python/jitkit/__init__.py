"""Tools for people who build and use JIT compilers.

Each tool is a submodule, imported when it is first used: `cache`, `memprof`, `numba` and `stats`.

PYTEST_DONT_REWRITE: `JITKIT_NUMBA` imports this before pytest starts, which would warn of that.
"""

TYPE_CHECKING = False  # `typing` is too slow to import at every start of the interpreter.
if TYPE_CHECKING:
    from jitkit import cache, memprof, numba, stats

__all__ = ["cache", "memprof", "numba", "stats"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'jitkit' has no attribute {name!r}")
    __import__(f"jitkit.{name}")
    return globals()[name]
