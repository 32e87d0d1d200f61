"""A group of files as one payload.

payload = count, count * (name size, content size, name, content)

Each number is 8 bytes, little-endian.
"""

import os
import struct
from collections.abc import Mapping

_COUNT = struct.Struct("<Q")
_SIZES = struct.Struct("<QQ")

Content = bytes | memoryview


def is_plain(name: str) -> bool:
    """Whether `name` can only mean a file directly in a folder."""
    return name not in ("", ".", "..") and "/" not in name and "\0" not in name


def pack(files: Mapping[str, Content]) -> bytes:
    parts: list[Content] = [_COUNT.pack(len(files))]
    for name, content in files.items():
        encoded = os.fsencode(name)
        parts += [_SIZES.pack(len(encoded), len(content)), encoded, content]
    return b"".join(parts)


def unpack(payload: bytes) -> dict[str, Content]:
    """The files, in the order that they were packed. Any other payload raises `ValueError`."""
    files: dict[str, Content] = {}
    view, end = memoryview(payload), _COUNT.size
    try:
        for _ in range(_COUNT.unpack_from(payload)[0]):
            name_size, size = _SIZES.unpack_from(payload, end)
            start = end + _SIZES.size + name_size
            name, end = os.fsdecode(payload[start - name_size : start]), start + size
            if not is_plain(name):
                raise ValueError(f"it holds a file named {name!r}")
            files[name] = view[start:end]
    except (struct.error, OverflowError):
        end = -1
    if end != len(payload):
        raise ValueError("it is not a group of files")
    return files
