"""The public names and options of the wheel. `JITKIT_TEST_BLESS=1` writes the listing anew."""

import importlib
import inspect
import os
from pathlib import Path
from unittest.mock import Mock

from jitkit import _pytest_plugin
from jitkit.memprof import __main__ as memprof_script

LISTING = Path(__file__).parents[3] / "interface/python.txt"
HEAD = "# Written by test_interface.py. Once released, a line here may not go."
MODULES = ["jitkit.cache", "jitkit.memprof", "jitkit.numba", "jitkit.stats", "pyspark_jitkit"]
PROTOCOLS = ["__call__", "__enter__", "__exit__", "__init__", "__str__"]


def parameters(function):
    """Without annotations, whose text differs between versions of Python."""
    signature = inspect.signature(function)
    bare = [it.replace(annotation=it.empty) for it in signature.parameters.values()]
    return str(inspect.Signature(bare))


def lines(name, value):
    if inspect.isfunction(value):
        yield name + parameters(value)
        return
    yield name
    for cls in value.__mro__ if inspect.isclass(value) else ():
        if cls.__module__.startswith(("jitkit", "refnanny")):
            fields = dict.fromkeys(inspect.get_annotations(cls))
            for member, it in (fields | dict(vars(cls))).items():
                if not member.startswith("_") or (member in PROTOCOLS and inspect.isfunction(it)):
                    yield from lines(f"{name}.{member}", getattr(it, "__func__", it))


def options():
    for action in memprof_script._parser()._actions:
        yield from (f"python -m jitkit.memprof {flag}" for flag in action.option_strings)
    parser = Mock()
    _pytest_plugin.pytest_addoption(parser)
    yield from (f"pytest {call.args[0]}" for call in parser.addoption.mock_calls)
    yield from (f"pytest -o {call.args[0]}" for call in parser.addini.mock_calls)


def test_the_interface_is_as_listed():
    found = set(options())
    for module in map(importlib.import_module, [*MODULES, "refnanny"]):
        for name in module.__all__:
            found.update(lines(f"{module.__name__}.{name}", getattr(module, name)))
    listing = [HEAD, *sorted(found)]
    if os.environ.get("JITKIT_TEST_BLESS"):
        LISTING.write_text("\n".join(listing) + "\n")
    assert listing == LISTING.read_text().splitlines()
