"""The compile cache, for any compiler that is written in Python. See `docs/python.md`."""

from jitkit._native import check_settings
from jitkit.cache._cache import Cache, Unit
from jitkit.cache._inputs import Fingerprint
from jitkit.cache._lookup import Lookup

__all__ = ["Cache", "Fingerprint", "Lookup", "Unit", "check_settings"]
