"""The files that Triton is handed: copies of checked bytes, in a private folder.

They stay until the process ends, since a profiler reads them long after the compile. The process
holds a shared lock on its folder. A forked child inherits that lock, and writes to a folder of its
own. One that nobody has locked is removed by the next process that starts or ends, so `kill -9`
and a pool's workers, which skip `atexit`, leave nothing for long.
"""

import atexit
import contextlib
import fcntl
import os
import shutil
import tempfile
import threading
from collections.abc import Mapping

from triton import knobs

from jitkit.triton._archive import Content

_PREFIX = "jitkit-triton-"
_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


class _Folder:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._parent, self._path, self._handle = "", "", -1
        self._inherited: list[tuple[int, str]] = []
        os.register_at_fork(after_in_child=self._after_fork)
        atexit.register(self._at_exit)

    def write(self, key: str, files: Mapping[str, Content]) -> dict[str, str]:
        """Write the files of one of Triton's keys, and give the path of each."""
        with self._lock:
            # Someone may have emptied the temporary folder, and then anyone could take the name.
            if self._handle < 0 or os.fstat(self._handle).st_nlink == 0:
                self._enter()
            with contextlib.suppress(FileExistsError):
                os.mkdir(key, 0o700, dir_fd=self._handle)
            for name, content in files.items():
                self._write(f"{key}/{name}", content)
            return {name: f"{self._path}/{key}/{name}" for name in files}

    def _write(self, name: str, content: Content) -> None:
        try:
            handle = os.open(name, _NEW_FILE, 0o600, dir_fd=self._handle)
        except FileExistsError:
            # Another thread may be reading the old file, or the process may have loaded it.
            self._write(f"{name}~", content)
            os.replace(f"{name}~", name, src_dir_fd=self._handle, dst_dir_fd=self._handle)
            return
        try:
            while (written := os.write(handle, content)) < len(content):
                content = content[written:]
        finally:
            os.close(handle)

    def _enter(self) -> None:
        self._parent = _parent()
        self._leave()
        while self._handle < 0:
            path = tempfile.mkdtemp(prefix=_PREFIX, dir=self._parent)
            # Until the lock is held, another process may take the folder for an orphan.
            with contextlib.suppress(FileNotFoundError):
                handle = os.open(path, _DIRECTORY)
                with contextlib.suppress(OSError):  # Without locks, nobody removes it either.
                    fcntl.flock(handle, fcntl.LOCK_SH)
                if os.fstat(handle).st_nlink:
                    self._path, self._handle = path, handle
                else:
                    os.close(handle)

    def _leave(self) -> None:
        if self._handle >= 0:
            os.close(self._handle)
            self._handle = -1
        with contextlib.suppress(OSError):
            for name in os.listdir(self._parent):
                if name.startswith(_PREFIX):
                    _remove_if_unused(os.path.join(self._parent, name))

    def _at_exit(self) -> None:
        while self._inherited:
            handle, folder = self._inherited.pop()
            # A daemon closes what it inherits, and the number may be another file's by now.
            with contextlib.suppress(OSError):
                if os.path.samestat(os.fstat(handle), os.stat(folder)):
                    os.close(handle)
        # A process that has written nothing may have had workers that did.
        with contextlib.suppress(OSError):
            self._parent = self._parent or _parent()
        self._leave()

    def _after_fork(self) -> None:
        self._lock = threading.Lock()
        if self._handle >= 0:
            self._inherited.append((self._handle, self._path))
            self._handle = -1


def _parent() -> str:
    """The temporary folder, unless no launcher could be loaded from there."""
    parent = tempfile.gettempdir()
    if os.statvfs(parent).f_flag & getattr(os, "ST_NOEXEC", 0):
        parent = os.path.abspath(knobs.cache.dir)
        os.makedirs(parent, exist_ok=True)
    return parent


def _remove_if_unused(path: str) -> None:
    with contextlib.suppress(OSError):
        handle = os.open(path, _DIRECTORY)
        try:
            if os.fstat(handle).st_uid == os.geteuid():
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(path)
        finally:
            os.close(handle)


write = _Folder().write
