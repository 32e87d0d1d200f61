"""What each line allocates, counted exactly.

with jitkit.memprof.Profiler(load) as profiler:
    load()
profiler.show()
"""

from jitkit.memprof._profile import Line, Profile
from jitkit.memprof._profile_decorator import profile
from jitkit.memprof._profiler import Profiler

__all__ = ["Line", "Profile", "Profiler", "profile"]
