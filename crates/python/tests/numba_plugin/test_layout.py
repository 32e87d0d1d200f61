"""Rules about the plug-in's own source."""

import ast
import graphlib
from pathlib import Path

import jitkit

HOME = Path(jitkit.__file__).parent
MODULES = {
    f"jitkit.{path.parent.name}.{path.stem}": ast.parse(path.read_text())
    for folder in ("fingerprint", "numba")
    for path in (HOME / folder).glob("*.py")
    if path.stem != "__init__"
}
# Private names of Python's, of NumPy's and of our own.
OTHERS = {"_dump_quietly", "_fields", "_getframe", "_native", "_replace"}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{it.name}" for it in node.names))
        elif isinstance(node, ast.Import):
            yield from (it.name for it in node.names)


def test_there_is_no_import_cycle():
    graph = {name: set(imports(tree)) & MODULES.keys() for name, tree in MODULES.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > 20


def test_fingerprints_know_nothing_of_numba():
    used = {it for name, tree in MODULES.items() if ".fingerprint." in name for it in imports(tree)}
    assert [it for it in used if "numba" in it or "llvmlite" in it] == []


def test_only_internals_uses_numbas_private_names():
    found = set()
    for name, tree in MODULES.items():
        defined = {it.name for it in ast.walk(tree) if isinstance(it, ast.FunctionDef)}
        attributes = [it for it in ast.walk(tree) if isinstance(it, ast.Attribute)]
        defined |= {it.attr for it in attributes if getattr(it.value, "id", None) == "self"}
        used = {it.attr for it in attributes} | {it.split(".")[-1] for it in imports(tree)}
        private = {it for it in used - defined - OTHERS if it[0] == "_" and it[-2:] != "__"}
        found |= {name for _ in private}
    assert found == {"jitkit.numba.internals"}
