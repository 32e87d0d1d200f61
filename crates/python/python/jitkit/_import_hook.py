"""Running code right after a module's first import, without importing it."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def after_import(name: str, action: Callable[[], None]) -> None:
    """Call `action` once the top-level module `name` is imported: now, if it already is."""
    if name in sys.modules:
        action()
    else:
        sys.meta_path.insert(0, _Finder(name, action))


def cancel(action: Callable[[], None]) -> None:
    """Undo `after_import`, if the action is still waiting."""
    for finder in [it for it in sys.meta_path if isinstance(it, _Finder) and it.action is action]:
        sys.meta_path.remove(finder)


class _Finder:
    """Lets the other finders find the module, and puts a `_Loader` around their loader."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self.name = name
        self.action = action
        self.searching = False

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        # Another hook of this kind would otherwise ask us in turn, without end.
        if name != self.name or self.searching:
            return None
        self.searching = True
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(
                filter(None, (finder.find_spec(name, path, target) for finder in finders)), None
            )
        finally:
            self.searching = False
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader, self)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any, finder: _Finder) -> None:
        self._loader = loader
        self._finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = module.__spec__.loader = self._loader  # type: ignore[union-attr]
        self._loader.exec_module(module)
        # Not sooner: a spec can be found and never imported, and an import can fail.
        if self._finder in sys.meta_path:
            sys.meta_path.remove(self._finder)
            self._finder.action()
