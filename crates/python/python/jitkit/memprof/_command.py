"""The command: its arguments, what it measures of a program, and the report at exit."""

import argparse
import ast
import atexit
import contextlib
import gc
import importlib.util
import os
import sys
import warnings
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from typing import NamedTuple

from jitkit import _native
from jitkit._program import Program, writable_path
from jitkit.memprof import _saving, _workers
from jitkit.memprof._profile_decorator import use_for_whole_process
from jitkit.memprof._profiler import BACKENDS, Profiler
from jitkit.memprof._scope import Scope


class Main(NamedTuple):
    """What is about to be run."""

    file: str | None
    source: bytes
    #: The folders of a module's top-level package.
    package: list[str]


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    arguments = options.module or options.script
    if not arguments:
        parser.error("give a script, or -m and a module")
    if options.module:  # argparse ends an option's values at `--`.
        arguments += options.script
    try:
        profiler = Profiler(
            backend=options.backend,
            include_children=options.include_children,
            precision=options.precision,
        )
        program = Program(arguments[0], arguments[1:], is_module=bool(options.module))
        program.prepare()
        if program.source is None:
            found = _find_module(arguments[0] if options.module else "__main__")
        else:
            found = Main(program.path, program.source, [])
        output = writable_path(options.output, found.file) if options.output else None
    except (OSError, ValueError) as error:
        parser.error(str(error))

    whole = not _marks_functions(found.source)
    profiler._cover(Scope(whole, found.file, found.package, program_folder=sys.path[0]))
    use_for_whole_process(profiler)
    _workers.invite_all(profiler._session.workers)
    # At exit, the program's threads have ended and its traceback has been printed.
    atexit.register(_report, profiler, output, os.getpid())
    _saving.keep_saving(profiler._session.recorder, output, profiler._precision)
    _native.memprof_fill_reserve()
    try:
        program.run(profiler.start)
    finally:
        _native.memprof_spend_reserve()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m jitkit.memprof",
        usage="%(prog)s [OPTION ...] (SCRIPT | -m MODULE) [ARGUMENT ...]",
        description="Run a program, and print what each line allocated: in the functions that are "
        "marked with @profile, or in all of the project's own code if it marks none.",
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="also keep a profile file")
    parser.add_argument("--precision", type=int, default=1, metavar="DIGITS", help="default: 1")
    parser.add_argument("--backend", choices=BACKENDS, default=BACKENDS[0])
    parser.add_argument("--include-children", action="store_true", help="needs --backend rss")
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module")
    parser.add_argument("script", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def _find_module(name: str) -> Main:
    """Imports nothing, so that the packages above it are measured too. `runpy` reports a miss."""
    top, *parts = name.split(".")
    spec = PathFinder.find_spec(top)
    if spec is None and top not in sys.modules:  # An editable install has a finder of its own.
        spec = importlib.util.find_spec(top)
    package = list(spec.submodule_search_locations or []) if spec else []
    for part in [*parts, "__main__"]:
        if spec and spec.submodule_search_locations:
            spec = PathFinder.find_spec(part, list(spec.submodule_search_locations))
    if spec and isinstance(spec.loader, SourceFileLoader):
        return Main(spec.loader.path, Path(spec.loader.path).read_bytes(), package)
    return Main(None, b"", package)


def _marks_functions(source: bytes) -> bool:
    """Whether our `@profile` is in it. Running it will report any syntax error or warning."""
    with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(source)))
        is_from_elsewhere = any(
            (alias.asname or alias.name) == "profile"
            and not (node.module or "").startswith("jitkit")
            for node in nodes
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        )
        decorators = (it for node in nodes for it in getattr(node, "decorator_list", ()))
        names = {
            ast.unparse(expr.func if isinstance(expr, ast.Call) else expr) for expr in decorators
        }
        is_bare = "profile" in names and not is_from_elsewhere
        return is_bare or any(name.endswith("memprof.profile") for name in names)
    return False


def _report(profiler: Profiler, output: str | None, process: int) -> None:
    if os.getpid() != process:  # A forked child leaves its figures for its parent.
        return
    gc.collect()  # Garbage is not retained.
    if profiler._session.depth:
        profiler.stop()
    with contextlib.suppress(Exception):  # The program may have closed or replaced it.
        sys.stdout.flush()
    # `@profile` may have raised the precision.
    _saving.keep_saving(profiler._session.recorder, output, profiler._precision)
    _native.memprof_save_for_the_last_time()
