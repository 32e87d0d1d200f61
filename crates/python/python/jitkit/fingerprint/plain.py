"""Plain values: numbers, text, bytes, and tuples and frozen sets of them."""

import struct
from hashlib import sha256
from typing import Any


def encode_plain(value: Any) -> str | None:
    """A prefix-free encoding of `value` as text, or `None` if `value` is not plain."""
    kind = type(value)
    if kind is str:
        return f"s{len(value)}:{value}"
    if kind is int:
        return f"i{value:x};"
    if value is None or kind is bool or value is ... or value is NotImplemented:
        return f"{value};"
    if kind is float or kind is complex:
        return f"{kind.__name__}{struct.pack('<dd', value.real, value.imag).hex()};"
    if kind is bytes:
        return f"b{(value if len(value) <= 32 else sha256(value).digest() + b'+').hex()};"
    if kind is tuple or kind is frozenset:
        items = []
        for item in value:
            if (text := encode_plain(item)) is None:
                return None
            items.append(text)
        return f"({''.join(items)})" if kind is tuple else f"{{{''.join(sorted(items))}}}"
    return None


def digest(text: str) -> bytes:
    """The SHA-256 of some text."""
    return sha256(text.encode(errors="surrogatepass")).digest()
