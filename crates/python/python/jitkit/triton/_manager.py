"""The class that Triton calls, with one instance for each of its keys.

For a kernel Triton calls `get_group`, and after a miss `put` for each stage and then `put_group`.
For a launcher or an autotuning result it calls `get_file`, and after a miss `put`.
"""

import functools
import hashlib
import json
import os
import platform
import sys
from collections.abc import Mapping
from pathlib import Path
from types import FrameType

from triton import knobs
from triton.runtime import cache as stock

from jitkit.cache import Cache, Fingerprint, Lookup, Unit
from jitkit.triton import _archive, _folder
from jitkit.triton._claim import Claim

#: Increase it when a change here makes earlier entries suspect.
_REVISION = 1
_GROUP, _FILE = "", "file"
#: The methods that lead to a lookup. They go by name, so that a subclass's count too.
_OWN_FRAMES = ("_load", "get_file", "get_group")


@functools.cache
def _cache() -> Cache:
    return Cache(compiler="triton", fetch_ahead=True)


class CacheManager(stock.CacheManager):  # type: ignore[misc]
    """Keeps each of Triton's groups of files as one checked entry of jitkit's cache."""

    def __new__(cls, key: str, override: bool = False, dump: bool = False) -> "CacheManager":
        if override or dump:  # These two folders are the user's to read and edit.
            return stock.FileCacheManager(key, override=override, dump=dump)  # type: ignore[no-any-return]
        return super().__new__(cls)  # type: ignore[no-any-return]

    def __init__(self, key: str, override: bool = False, dump: bool = False) -> None:
        self.key = key
        self._digest = hashlib.sha256(key.encode()).digest()
        self._claims: dict[tuple[str, str], Claim] = {}
        #: The files that this manager has handed over, by name.
        self._paths: dict[str, str] = {}
        self._is_compiling = False

    def __del__(self) -> None:
        # Only this manager could have saved, and the caller's frame may last until the exit.
        for claim in getattr(self, "_claims", {}).values():
            claim.release()

    def get_group(self, filename: str) -> dict[str, str] | None:
        """The paths of a kernel's files, or `None` if the caller is to compile it."""
        is_forced = knobs.compilation.always_compile or _refusal_by_settings()
        paths = None if is_forced else self._load(_GROUP, filename, holds_lock=True)
        self._is_compiling = paths is None
        return paths

    def put_group(self, filename: str, group: Mapping[str, str]) -> None:
        """Store a kernel's files as one entry."""
        self._is_compiling = False
        files = {_checked(name): Path(path).read_bytes() for name, path in group.items()}
        self._save(_GROUP, filename, files, _refusal_by_settings() or _refusal(files.get(filename)))

    def get_file(self, filename: str) -> str | None:
        """The path of one file, or `None`."""
        if (path := self._paths.get(filename)) is not None and os.path.exists(path):
            return path
        if self._is_compiling:
            return None
        # Ranks may tune a collective kernel in step, so none of them may wait for another.
        paths = self._load(_FILE, filename, holds_lock=not filename.endswith(".autotune.json"))
        return None if paths is None else paths[filename]

    def put(self, data: object, filename: str, binary: bool = True) -> str:
        """Write one file, and give its path. Unless it is a kernel's stage, store it too."""
        files = {_checked(filename): data if isinstance(data, bytes) else str(data).encode()}
        paths = self._hand_over(files)
        if not self._is_compiling:
            self._save(_FILE, filename, files, None)
        return paths[filename]

    def _identify(self, kind: str, filename: str) -> tuple[Unit, dict[str, object]]:
        inputs: dict[str, object] = {
            "signature": Fingerprint(self._digest, self.key[:12]),
            "file": filename,
            "adapter_revision": _REVISION,
        }
        if kind == _GROUP:
            # Triton's key leaves this out, though it decides which files the group has.
            inputs["binary_only"] = bool(knobs.compilation.store_binary_only)
        else:
            # A launcher is linked to the C library, and a remote may serve other systems.
            inputs["libc"] = platform.libc_ver()
        return Unit("", filename.partition(".")[0], kind), inputs

    def _lookup(self, kind: str, filename: str) -> Lookup:
        # Timings never repeat, and a launcher holds the path of its temporary source.
        return _cache().lookup(*self._identify(kind, filename), reproducible=kind == _GROUP)

    def _load(self, kind: str, filename: str, *, holds_lock: bool) -> dict[str, str] | None:
        if (earlier := self._claims.pop((kind, filename), None)) is not None:
            earlier.release()
        found = self._lookup(kind, filename)
        while found.payload is not None:
            try:
                files = _archive.unpack(found.payload)
                if kind == _FILE and filename not in files:
                    raise ValueError(f"it lacks {filename}")
            except ValueError as error:
                found.reject(str(error))
            else:
                found.accept()
                return self._hand_over(files)
        if holds_lock:
            self._claims[kind, filename] = Claim(found, _compiling_frame())
        else:
            found.close()
        return None

    def _save(
        self, kind: str, filename: str, files: Mapping[str, bytes], refusal: str | None
    ) -> None:
        claim = self._claims.pop((kind, filename), None)
        found = None if claim is None else claim.take()
        if refusal is not None:
            # With no lookup, an entry of the kernel as it is without the override stays.
            if found is None:
                _cache().refuse(*self._identify(kind, filename), refusal)
            else:
                found.refuse(refusal)
            return
        with found or self._lookup(kind, filename) as found:
            # An entry is there if Triton was told to compile anyway, or could not load a launcher.
            while found.payload is not None:
                found.reject("Triton has built it again")
            found.save(_archive.pack(files))

    def _hand_over(self, files: Mapping[str, _archive.Content]) -> dict[str, str]:
        paths = _folder.write(self._digest[:16].hex(), files)
        self._paths.update(paths)
        return paths


def _compiling_frame() -> FrameType:
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_code.co_name in _OWN_FRAMES:
        frame = frame.f_back
    return frame


def _checked(name: str) -> str:
    if not _archive.is_plain(name):
        raise ValueError(f"Triton's cache takes the name of a file, not {name!r}")
    return name


def _refusal_by_settings() -> str | None:
    """Why no kernel that is compiled now is the one that its key stands for."""
    if knobs.compilation.override:
        return "TRITON_KERNEL_OVERRIDE replaces stages with files that are not in its key"
    if knobs.compilation.use_ir_loc:
        return "USE_IR_LOC puts the path of a temporary file into its code"
    return None


def _refusal(metadata: bytes | None) -> str | None:
    try:
        is_overridden = json.loads(metadata or b"")["ir_override"]
    except (ValueError, KeyError, TypeError):  # Others use groups too, for files of their own.
        return None
    return (
        "`ir_override` replaces a stage with a file that is not in its key"
        if is_overridden
        else None
    )
