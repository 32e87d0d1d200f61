"""What each line allocates, counted exactly.

with jitkit.memprof.Profiler(load) as profiler:
    load()
profiler.show()
"""

# Nothing is imported yet: under `-m`, a program's own `json.py` would be taken for Python's.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from jitkit.memprof._notebook import load_ipython_extension
    from jitkit.memprof._profile import Line, Profile
    from jitkit.memprof._profile_decorator import profile
    from jitkit.memprof._profiler import Profiler

__all__ = ["Line", "Profile", "Profiler", "load_ipython_extension", "profile"]

_MODULES = {
    "Line": "_profile",
    "Profile": "_profile",
    "Profiler": "_profiler",
    "load_ipython_extension": "_notebook",
    "profile": "_profile_decorator",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = getattr(__import__(f"{__name__}.{_MODULES[name]}", fromlist=[name]), name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
