"""Uses a newly installed jitkit, with `JITKIT_NUMBA=on`, and prints `compiled` or `loaded`."""

import sys
from importlib import metadata
from unittest.mock import Mock

assert "jitkit.numba" in sys.modules, "jitkit.pth did not run"

installed = {it.name for it in metadata.distributions()} - {"pip", "setuptools"}
assert installed == {"jitkit"}, f"pip installed {installed}"

compiler = Mock(return_value=b"code")
cache = sys.modules["jitkit"].cache.Cache()
assert cache.get_or_compile("unit", {"source": "1 + 1"}, compiler) == b"code"
print("compiled" if compiler.called else "loaded")
