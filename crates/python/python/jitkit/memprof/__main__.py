"""`python -m jitkit.memprof script.py`: run a script, and print what its lines allocated."""

import argparse
import ast
import atexit
import builtins
import os
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from jitkit.memprof import Profiler, _profile_decorator, profile
from jitkit.memprof._profiler import BACKENDS


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    script = os.path.abspath(options.script)
    output = options.output and Path(options.output).absolute()
    try:
        profiler = Profiler(
            backend=options.backend,
            include_children=options.include_children,
            precision=options.precision,
        )
        source = Path(script).read_bytes()
        if output:
            _check_output(output, script)
    except (OSError, ValueError) as error:
        parser.error(str(error))

    module = ModuleType("__main__")
    vars(module).update(__file__=script, __loader__=SourceFileLoader("__main__", script))
    sys.modules["__main__"] = module
    sys.argv = [options.script, *options.arguments]
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(script))
    vars(builtins)["profile"] = profile
    _profile_decorator.script_profiler = profiler
    try:
        code = compile(source, script, "exec", dont_inherit=True)
        if not _marks_functions(source):
            profiler.add_code(code)
        # At exit, the script's threads have ended and its traceback has been printed.
        atexit.register(_report, profiler, output, os.getpid())
        profiler.start()
        exec(code, vars(module))
    except Exception as error:
        # As Python would print it, with none of our frames.
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(1)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m jitkit.memprof",
        description="Run a script, and print what each line allocated: in the functions that are "
        "marked with @profile, or in the whole script if it marks none.",
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="also save a profile file")
    parser.add_argument("--precision", type=int, default=1, metavar="DIGITS", help="default: 1")
    parser.add_argument("--backend", choices=BACKENDS, default=BACKENDS[0])
    parser.add_argument("--include-children", action="store_true", help="needs --backend rss")
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the script")
    return parser


def _check_output(output: Path, script: str) -> None:
    """Before the run, so that it is not wasted."""
    if output.exists() and output.samefile(script):
        raise ValueError(f"{output} is the script itself")
    if output.is_dir() or not os.access(output if output.exists() else output.parent, os.W_OK):
        raise ValueError(f"{output} cannot be written")


def _marks_functions(source: bytes) -> bool:
    """Whether `@profile` stands anywhere in it."""
    nodes = ast.walk(ast.parse(source))
    decorators = (it for node in nodes for it in getattr(node, "decorator_list", ()))
    names = (ast.unparse(it.func if isinstance(it, ast.Call) else it) for it in decorators)
    return any(name.rpartition(".")[2] == "profile" for name in names)


def _report(profiler: Profiler, output: Path | None, process: int) -> None:
    profiler.stop()
    if os.getpid() == process:  # A forked child would repeat what its parent had measured.
        if output:
            profiler.dump(output)
        profiler.show(sys.__stdout__)


if __name__ == "__main__":
    main()
