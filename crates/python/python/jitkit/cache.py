"""The compile cache, for any compiler that is written in Python."""

import os
import struct
from collections.abc import Callable, Mapping
from hashlib import sha256

from jitkit import _native
from jitkit._text import utf8

__all__ = ["Cache"]


class Cache:
    """Compiled code on disk, shared by threads and processes.

    `directory` takes the place of `JITKIT_CACHE_DIR`. The other settings come from the
    environment, and a bad one raises `ValueError`.
    """

    def __init__(self, directory: str | os.PathLike[str] | None = None) -> None:
        self._store = _native.Store(directory)

    def get_or_compile(
        self, unit: str, inputs: Mapping[str, object], compile: Callable[[], bytes]
    ) -> bytes:
        """Return what `compile()` once gave for this unit and these inputs, or else call it.

        `unit` names what is compiled. `inputs` holds everything that shapes the result, as
        `None`, `bool`, `int`, `float`, `str`, `bytes`, and lists, tuples, sets and dicts of them.
        Any other value raises `TypeError`, since nothing could tell when it changes.

        Of all who ask at once, one compiles; the others wait, without holding the GIL. Trouble in
        the cache raises nothing. What `compile` raises passes through.
        """

        def compile_bytes() -> bytes:
            code: object = compile()
            if not isinstance(code, bytes | bytearray | memoryview):
                raise TypeError(f"compile() must return bytes, not {type(code).__name__}")
            return bytes(code)

        if not isinstance(unit, str):
            raise TypeError(f"unit must be a str, not {type(unit).__name__}")
        named = [_input(name, value) for name, value in inputs.items()]
        cache = _native.UnitCache(self._store, "python", "", "", utf8(unit))
        return cache.get_or_compile(named, compile_bytes, bytes, bytes, reproducible=True)[0]


def _input(name: str, value: object) -> tuple[str, bytes, str | None]:
    if not isinstance(name, str):
        raise TypeError(f"the name of an input must be a str, not {name!r}")
    try:
        digest = _digest(value)
    except TypeError as error:
        raise TypeError(f"the input {name!r} holds {error}; give it as text or bytes") from None
    except RecursionError:
        raise ValueError(f"the input {name!r} contains itself, or is nested too deeply") from None
    return utf8(name), digest, utf8(value[:1000]) if isinstance(value, str) else None


def _digest(value: object) -> bytes:
    """Hash a value with its exact type, since a subclass may carry more than its base shows."""
    content: bytes | bytearray
    if value is None or type(value) is bool:
        content = repr(value).encode()
    elif type(value) is int:
        content = hex(value).encode()
    elif type(value) is float:
        content = struct.pack("<d", value)
    elif type(value) is str:
        content = value.encode(errors="surrogatepass")
    elif type(value) is bytes or type(value) is bytearray:
        content = value
    elif type(value) is list or type(value) is tuple:
        content = b"".join(map(_digest, value))
    elif type(value) is set or type(value) is frozenset:
        content = b"".join(sorted(map(_digest, value)))
    elif type(value) is dict:
        content = b"".join(sorted(map(_digest, value.items())))
    else:
        raise TypeError(f"a value of type {type(value).__name__}")
    digest = sha256(f"{type(value).__name__}:".encode())
    digest.update(content)
    return digest.digest()
