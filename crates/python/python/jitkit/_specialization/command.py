"""The arguments of `python -m jitkit.stats`, and its report at exit."""

import atexit
import os
import sys
from collections.abc import Callable

from jitkit import _native
from jitkit._program import Program, writable_path
from jitkit._specialization import instructions

_USAGE = "usage: python -m jitkit.stats [OPTION...] (SCRIPT | -m MODULE) [ARGUMENT...]"
_HELP = f"""{_USAGE}

Run a program, and show the lines whose instructions did not specialize or keep falling back.

  -o, --output FILE  also save a dump, for `jitkit stats show` and `diff`
  --html FILE        also write the lines as a page
  --top ROWS         how many lines to show (default: 15)
  --all              show all lines"""


def run(arguments: list[str]) -> None:
    try:
        options, program = _parse(arguments)
        if not hasattr(_native, "sampler_set_up"):
            raise RuntimeError("sampling needs Linux")
        _native.sampler_set_up(instructions.states(), instructions.warming_counters())
    except (ValueError, OSError, RuntimeError) as error:
        usage = f"{_USAGE}\n" if isinstance(error, ValueError) else ""
        print(f"{usage}jitkit: error: {error}", file=sys.stderr)
        sys.exit(2)
    process = os.getpid()
    # It runs last: after the traceback, the program's threads, and its own handlers.
    atexit.register(_report, options, process)
    for name in ("execv", "execve"):
        setattr(os, name, _paused(getattr(os, name), process))
    program.prepare()
    _native.sampler_run(True)
    program.run()


def _parse(arguments: list[str]) -> tuple[dict[str, str], Program]:
    """By hand, since argparse takes longer to import than all the rest."""
    options, rest = {}, list(arguments)
    while rest and rest[0].startswith("-") and not rest[0].startswith("-m"):
        name, has_value, value = rest.pop(0).partition("=")
        name = "--output" if name == "-o" else name
        if name in ("-h", "--help"):
            print(_HELP)
            sys.exit()
        elif name == "--":
            break
        elif name == "--all":
            options[name] = ""
        elif name not in ("--output", "--html", "--top"):
            raise ValueError(f"there is no option {name}")
        elif not has_value and not rest:
            raise ValueError(f"{name} needs a value")
        else:
            options[name] = value if has_value else rest.pop(0)
    if is_module := bool(rest) and rest[0].startswith("-m"):
        rest[:1] = [rest[0][2:]] if rest[0] != "-m" else []
    if not rest:
        raise ValueError("name a script, or a module after -m")
    program = Program(rest[0], rest[1:], is_module=is_module)
    top = options.get("--top", "1")
    if not (top.isascii() and top.isdigit()) or {"--top", "--all"} <= options.keys():
        raise ValueError("--top takes a number, and does not go with --all")
    files = options.keys() & {"--output", "--html"}
    for name in files:
        options[name] = writable_path(options[name], program.path)
    if len({os.path.realpath(options[name]) for name in files}) < len(files):
        raise ValueError("--output and --html name the same file")
    return options, program


def _paused(execute: Callable[..., object], process: int) -> Callable[..., object]:
    """The timer outlives `exec`, and its signal would kill the next program."""

    def execute_paused(*arguments: object, **keywords: object) -> object:
        if os.getpid() != process:
            return execute(*arguments, **keywords)
        _native.sampler_run(False)
        try:
            return execute(*arguments, **keywords)
        finally:
            _native.sampler_run(True)

    return execute_paused


def _report(options: dict[str, str], process: int) -> None:
    if os.getpid() != process:  # A forked child would repeat its parent's samples.
        return
    if not _native.sampler_run(False):
        _warn("the program took SIGVTALRM for itself, and was not sampled after that")
    total, sites = _native.sampler_results()
    rows = list(instructions.rows(sites))
    shown = [f"{name}={options[name]}" for name in ("--top", "--html") if name in options]
    shown += ["--all"] * ("--all" in options)
    for stream in (sys.stdout, sys.__stdout__):
        try:  # noqa: SIM105, since contextlib is slow to import
            stream.flush()  # type: ignore[union-attr]
        except (AttributeError, OSError, ValueError):
            pass
    try:
        if "--output" in options:
            _native.write_samples(options["--output"], total, rows)
        # The output may be a pipe, which cannot be read back.
        dump = _native.write_samples(None, total, rows)
    except OSError as error:
        _warn(f"cannot save the samples: {error}")
        return
    try:
        _native.run_command(["jitkit", "stats", "show", dump, *shown])
    finally:
        os.unlink(dump)


def _warn(text: str) -> None:
    print(f"jitkit: warning: {text}", file=sys.stderr)
