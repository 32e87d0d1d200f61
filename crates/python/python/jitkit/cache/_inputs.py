"""Python values as the inputs and dependencies of a key."""

import contextlib
import reprlib
import struct
from collections.abc import Collection, Iterable, Mapping
from hashlib import sha256
from typing import NamedTuple

from jitkit import _native
from jitkit._text import readable, utf8

#: Values by name. As pairs, a name may come twice, and then keeps both values.
Inputs = Mapping[str, object] | Iterable[tuple[str, object]]

_ALWAYS_SHOWN = frozenset(_native.shown_inputs())


class Fingerprint(NamedTuple):
    """Stands for a value that the host has hashed itself."""

    #: 32 bytes from a collision-resistant hash, such as SHA-256.
    digest: bytes
    #: What to store and log for it, if anything. This is no part of the key.
    text: str | None = None


def encode_inputs(inputs: Inputs, show: Collection[str]) -> list[tuple[str, bytes, str | None]]:
    """Each input's name and digest, and its text if that is fit to show."""
    shown = _ALWAYS_SHOWN.union([show] if isinstance(show, str) else show)
    encoded = []
    for name, value in inputs.items() if isinstance(inputs, Mapping) else inputs:
        found = digest("input", name, value)
        text = value.text if type(value) is Fingerprint else _text(value) if name in shown else None
        encoded.append((utf8(name), found, text and readable(text[:1000])))
    return encoded


def digest(role: str, name: str, value: object) -> bytes:
    """The digest of an input or a dependency, or an error that names it."""
    if not isinstance(name, str):
        raise TypeError(f"the name of each {role} must be a str, not {name!r}")
    try:
        return _digest(value)
    except TypeError as error:
        raise TypeError(f"the {role} {name!r} holds {error}; give it as text or bytes") from None
    except RecursionError:
        raise ValueError(f"the {role} {name!r} contains itself, or is nested too deeply") from None


def _text(value: object) -> str | None:
    if isinstance(value, str):
        return value
    with contextlib.suppress(ValueError):  # Python will not spell out a huge integer.
        return None if isinstance(value, bytes | bytearray) else reprlib.repr(value)
    return None


def _digest(value: object) -> bytes:
    """Hash a value with its exact type, since a subclass may carry more than its base shows."""
    if type(value) is Fingerprint:
        if type(value.digest) is not bytes or len(value.digest) != 32:
            raise TypeError("a Fingerprint whose digest is not 32 bytes")
        return value.digest
    content: bytes | bytearray
    tag = type(value).__name__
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
        # A compile can see the order. Stored entries under the plain tag had their items sorted.
        tag = "dict in order" if len(value) > 1 else tag
        content = b"".join(map(_digest, value.items()))
    else:
        raise TypeError(f"a value of type {tag}")
    hasher = sha256(f"{tag}:".encode())
    hasher.update(content)
    return hasher.digest()
