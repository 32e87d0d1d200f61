"""What an entry is filed under: the environment, and all that the function is likely to compile.

The key only has to tell entries apart and to let a miss name what changed. Whether an entry holds
is for its trace to say, so nothing here can make a function uncachable.
"""

import importlib
import inspect
from collections.abc import Mapping
from types import FunctionType
from typing import Any

from numba.core import config

from jitkit.cache import Fingerprint
from jitkit.fingerprint.graph import Graph
from jitkit.fingerprint.lookups import Slot
from jitkit.fingerprint.origin import Origins
from jitkit.fingerprint.plain import digest
from jitkit.numba import internals
from jitkit.numba.environment import Environment, Input, text_input
from jitkit.numba.request import Request
from jitkit.numba.rules import NumbaRules


def inputs(
    rules: NumbaRules, environment: Environment, request: Request, frozen: Mapping[Slot, object]
) -> list[Input]:
    """An input for each thing with a name, so that a miss can tell which one changed."""
    graph = Graph(rules, frozen, is_eager=True)
    if not rules.origins.has_pinned_code(request.function):
        graph.walk("code", lambda: graph.body(request.function, False, "code"))
    graph.walk("code", lambda: request.owner)
    graph.walk("signature", lambda: request.arguments)
    graph.walk("request", lambda: (request.return_type, request.chosen))
    texts: dict[str, list[str]] = {}
    for node in graph.nodes:
        texts.setdefault(node.label, []).append(node.text)
    shown = {"signature": request.signature}
    return [
        *environment.inputs,
        text_input("inherited options", str(request.inherited)),
        *((label, Fingerprint(digest("".join(texts[label])), shown.get(label))) for label in texts),
    ]


def stated_key(origins: Origins, function: FunctionType) -> str | None:
    """The stamp that a package's own cache locator gives `function`, if one takes it.

    Such a package has said what its code depends on, so the stamp stands for those of its values
    that have no fingerprint.
    """
    for locator_class in _locator_classes():
        if not origins.is_pinned_module(locator_class.__module__):
            locator = locator_class.from_function(function, inspect.getfile(function))
            if locator is not None:
                return repr((locator.get_source_stamp(), locator.get_disambiguator()))
    return None


def _locator_classes() -> list[Any]:
    if not (chosen := getattr(config, "CACHE_LOCATOR_CLASSES", "")):
        return list(internals.locator_classes())
    paths = (path.strip().rpartition(".") for path in chosen.split(","))
    return [getattr(importlib.import_module(module), name) for module, _, name in paths if module]
