"""Caches with a limit. They may grow for more runs than a check makes, and are no leak."""

import collections
import functools
import struct
import sys
from typing import Any

from jitkit import _native

_LRU_CACHE = type(functools.lru_cache(len))
#: The standard library's dicts that have a limit, or an entry for each file or folder it has seen.
_DICTS = {
    "re": ["_cache", "_cache2"],
    "filecmp": ["_cache"],
    "_strptime": ["_regex_cache"],
    "linecache": ["cache"],
    "inspect": ["modulesbyfile", "_filesbymodname"],
    "sys": ["path_importer_cache"],
    "zipimport": ["_zip_directory_cache"],
}


class Caches:
    def __init__(self, heap: "_native.LeakWatch") -> None:
        found: list[Any] = heap.instances([_LRU_CACHE, collections.deque])
        self._lru = [
            cache for cache in found if type(cache) is _LRU_CACHE and cache.cache_info().maxsize
        ]
        self._sizes = [cache.cache_info().currsize for cache in self._lru]
        self._growths = [0] * len(self._lru)
        self._filling: list[Any] = []
        #: What these hold is left out of a reading.
        self.roots: list[object] = [
            *(
                queue
                for queue in found
                if type(queue) is collections.deque and queue.maxlen is not None
            ),
            *(
                getattr(sys.modules.get(module), name, None)
                for module in _DICTS
                for name in _DICTS[module]
            ),
        ]

    def empty(self) -> bool:
        """Empty the caches that grow at each run, and say whether another such has been found.

        The others are left alone: a program may count on getting the same object from them.
        """
        known = len(self._filling)
        struct._clearcache()  # type: ignore[attr-defined]  # Only C code holds this one.
        for index, cache in enumerate(self._lru):
            if (size := cache.cache_info().currsize) > self._sizes[index]:
                self._sizes[index] = size
                self._growths[index] += 1
                if self._growths[index] == 2:
                    self._filling.append(cache)
        for cache in self._filling:
            cache.cache_clear()
        return len(self._filling) > known
