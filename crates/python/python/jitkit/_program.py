"""Runs a script or a module as Python would, for the instruments that have a command."""

import builtins
import io
import os
import runpy
import sys
from collections.abc import Callable
from importlib import machinery
from types import ModuleType, TracebackType


class Program:
    def __init__(self, name: str, arguments: list[str], *, is_module: bool) -> None:
        """Raises `OSError` if the script cannot be read."""
        self._name, self._arguments, self._is_module = name, arguments, is_module
        self.path = os.path.join(os.getcwd(), name)
        self.source = None
        if not is_module and not _is_importable(self.path):
            with io.open_code(self.path) as file:
                self.source = file.read()

    def prepare(self) -> None:
        """Put the interpreter in the state in which the program expects it."""
        sys.argv = ["-m" if self._is_module else self._name, *self._arguments]
        if self.source is None and not self._is_module:
            _put_first(self.path)
        elif not sys.flags.safe_path:
            folder = os.path.dirname(os.path.realpath(self.path))
            _put_first(os.getcwd() if self._is_module else folder)
        # Our own `__main__` is still running.
        self._replaced, main = sys.modules["__main__"], ModuleType("__main__")
        vars(main)["__builtins__"] = builtins
        if sys.version_info < (3, 14):
            vars(main)["__annotations__"] = {}
        sys.modules["__main__"] = main

    def run(self, start: Callable[[], None] = lambda: None) -> None:
        """Calls `start` at the last moment before the program's own code."""
        try:
            if self.source is None:
                name = self._name if self._is_module else "__main__"
                start()
                runpy._run_module_as_main(name, self._is_module)  # type: ignore[attr-defined]
                return
            is_compiled = self.path.endswith(".pyc")
            make = machinery.SourcelessFileLoader if is_compiled else machinery.SourceFileLoader
            loader, main = make("__main__", self.path), vars(sys.modules["__main__"])
            main.update(__file__=self.path, __loader__=loader)
            if sys.version_info < (3, 15):
                main["__cached__"] = None
            code = loader.get_code("__main__") if is_compiled else None
            code = code or compile(self.source, self.path, "exec", dont_inherit=True)
            start()
            exec(code, main)
        except SystemExit:
            raise
        except BaseException as error:
            _print_only(error.__traceback__ and error.__traceback__.tb_next)
            raise


def writable_path(name: str, script: str | None) -> str:
    """The absolute path of a file to write after the run, which may change folder.

    Raises `ValueError` if it cannot be written, so that the run is not wasted.
    """
    path = os.path.join(os.getcwd(), name)
    exists = os.path.exists(path)
    if exists and script and os.path.exists(script) and os.path.samefile(path, script):
        raise ValueError(f"{name} is the script itself")
    if os.path.isdir(path) or not os.access(path if exists else os.path.dirname(path), os.W_OK):
        raise ValueError(f"{name} cannot be written")
    return path


def _is_importable(path: str) -> bool:
    """Whether it is a folder or a zip file, whose `__main__` is to be run."""
    for hook in sys.path_hooks:
        try:
            hook(path)
        except ImportError:
            continue
        return True
    return False


def _put_first(folder: str) -> None:
    sys.path.insert(0, folder)
    forget_shadowed(folder)


def forget_shadowed(folder: str) -> None:
    """Forget the modules that we have imported, and that files in `folder` would have shadowed."""
    loaded = list(sys.modules)
    # What came before these, Python itself loads before any script.
    start = max(loaded.index(name) for name in ("__main__", "site") if name in loaded) + 1
    for name in loaded[start:]:
        package = name.partition(".")[0]
        if package != "jitkit" and _shadows(folder, package):
            del sys.modules[name]


def _shadows(folder: str, name: str) -> bool:
    if name in sys.builtin_module_names or machinery.FrozenImporter.find_spec(name):
        return False
    spec = machinery.PathFinder.find_spec(name, [folder])
    return spec is not None and spec.loader is not None


def _print_only(frames: TracebackType | None) -> None:
    """Have the exception that is on its way out printed with these frames, and none of ours.

    It still reaches the interpreter, which alone can end as it should after a Ctrl-C.
    """
    hook = sys.excepthook

    def print_it(kind: type[BaseException], error: BaseException, _: object) -> None:
        sys.excepthook, sys.last_traceback = hook, frames
        hook(kind, error.with_traceback(frames), frames)

    sys.excepthook = print_it
