"""Triton's cache, on jitkit's: `TRITON_CACHE_MANAGER=jitkit.triton:CacheManager`.

See `docs/triton.md`.

    _manager   the class that Triton calls
    _claim     the lock of a compile, whose failure Triton does not announce
    _archive   a group of files as one payload
    _folder    the private files that Triton is handed
"""

from jitkit.triton._manager import CacheManager

__all__ = ["CacheManager"]
