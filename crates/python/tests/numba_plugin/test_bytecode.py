"""Our reader of bytecode agrees with `dis`, on each Python."""

import argparse
import dis
import functools
import inspect
from pathlib import Path

import pytest

from jitkit.fingerprint.code import Lookup, nested, summarize


@pytest.mark.parametrize("module", [argparse, functools, inspect], ids=lambda it: it.__name__)
def test_it_finds_each_global_cell_and_import_that_dis_does(module):
    scopes = {"LOAD_GLOBAL": "global", "LOAD_DEREF": "cell", "IMPORT_NAME": "import"}
    for code in nested(compile(Path(module.__file__).read_bytes(), "module", "exec")):
        expected = {
            (scopes[it.opname], it.argval)
            for it in dis.get_instructions(code)
            if it.opname in scopes and it.argval not in code.co_cellvars
        }
        assert expected <= {(it.scope, it.name) for it in summarize(code).lookups}, code


def test_a_lookup_has_the_attributes_that_are_taken_from_it():
    cell = None

    def function():
        from ..sibling import name

        return cell.first.second, inspect.third, name

    assert summarize(function.__code__).lookups == (
        Lookup("import", "..sibling", ("name",)),
        Lookup("cell", "cell", ("first", "second")),
        Lookup("global", "inspect", ("third",)),
    )


@pytest.mark.parametrize(
    ("expression", "computes"),
    [
        ("getattr(a.b, 'c')", False),
        ("getattr(a, 'c', None)", False),
        ("getattr(a, 'c' + d)", True),
        ("getattr(a, d)", True),
        ("vars(a)", True),
    ],
)
def test_it_tells_a_computed_name_from_a_literal_one(expression, computes):
    assert summarize(eval(f"lambda a, d: {expression}").__code__).computes_names == computes
