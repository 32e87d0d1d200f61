"""What shapes the code of every function: versions, the target, settings, ambient extensions."""

import contextlib
import functools
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config
from numba.core.registry import cpu_target

from jitkit.cache import Fingerprint
from jitkit.fingerprint.graph import Graph
from jitkit.fingerprint.plain import digest
from jitkit.numba import internals
from jitkit.numba.edits import Edits
from jitkit.numba.refresh import Refresh
from jitkit.numba.registries import Registration
from jitkit.numba.rules import NumbaRules

#: Increase it when a fix to the plug-in makes earlier entries suspect.
REVISION = 3

# With one of these, a compile prints or reports something. A hit would not, so there is none.
_DIAGNOSTICS = (
    *("ANNOTATE", "DEBUG", "DEBUG_ARRAY_OPT", "DEBUG_ARRAY_OPT_STATS", "DEBUG_FRONTEND"),
    *("DEBUG_INLINE_CLOSURE", "DEBUG_TYPEINFER", "DUMP_ASSEMBLY", "DUMP_BYTECODE", "DUMP_CFG"),
    *("DUMP_FUNC_OPT", "DUMP_IR", "DUMP_LLVM", "DUMP_OPTIMIZED", "DUMP_SSA", "HTML"),
    *("JIT_COVERAGE", "LLVM_PASS_TIMINGS", "PARALLEL_DIAGNOSTICS"),
)
_PASS_LISTS = ("DEBUG_PRINT_AFTER", "DEBUG_PRINT_BEFORE", "DEBUG_PRINT_WRAP")
# A setting counts unless it is known to leave code and warnings alone, so a new one is safe.
_HARMLESS_PREFIXES = ("CACHE_", "CUDA_", "THREADING_LAYER")
_HARMLESS = {
    *_DIAGNOSTICS,
    *_PASS_LISTS,
    *("CHROME_TRACE", "COLOR_SCHEME", "DEBUG_CACHE", "DEVELOPER_MODE", "DISABLE_CUDA"),
    *("DISABLE_TYPEINFER_FAIL_CACHE", "ENABLE_CUDASIM", "ENABLE_SYS_MONITORING", "FORCE_CUDA_CC"),
    *("FUNCTION_CACHE_SIZE", "HIGHLIGHT_DUMPS", "NRT_STATS", "SHOW_HELP"),
    *("NUMBA_DEFAULT_NUM_THREADS", "NUMBA_NUM_THREADS", "TRACE"),
    # These are in the target.
    *("CPU_FEATURES", "CPU_NAME"),
}

Input = tuple[str, Fingerprint]


def text_input(name: str, text: str) -> Input:
    """An input that a miss can show."""
    return name, Fingerprint(digest(text), text)


@dataclass(frozen=True, eq=False)
class Environment:
    """The environment at one moment."""

    inputs: list[Input]
    digest: bytes
    settings: Mapping[str, object]
    ambient: list[Registration]
    #: The ambient registration that leads to a template or to a function's code, by the id of the
    #: template or the code.
    reach: Mapping[int, Registration]


class Environments:
    """Follows the environment as it changes."""

    def __init__(self, rules: NumbaRules, refresh: Refresh) -> None:
        self._rules = rules
        self._refresh = refresh
        self._edits = Edits(rules.origins)
        self._names: tuple[int, list[str]] = (0, [])
        #: The values that each setting has had in this process.
        self._history: dict[str, dict[str, None]] = {}
        self._ambient_digests: list[tuple[str, bytes]] = []
        self._reach: dict[int, Registration] = {}
        self._latest: tuple[object, Environment] | None = None

    def reload_settings(self) -> None:
        """Do what Numba does before each compile."""
        if self._refresh.begin():
            self._rules.extensions.keep_the_order_of_a_refresh()
            internals.load_entry_points()()
        config.reload_config()
        if not self._refresh.is_put_off:
            cpu_target.target_context.refresh()

    def look_for_patches(self) -> None:
        self._rules.extensions.ambient += self._edits.new_patches()

    def now(self) -> Environment:
        extensions = self._rules.extensions
        extensions.update()
        settings = self._settings()
        state = (settings, len(extensions.ambient), self._refresh.has_blas())
        if self._latest is None or self._latest[0] != state:
            inputs = [
                *self._fixed,
                text_input("BLAS", str(self._refresh.has_blas())),
                *(self._setting(name, repr(value)) for name, value in settings.items()),
                ("the set of extensions", Fingerprint(self._ambient_digest())),
            ]
            whole = sha256(b"".join(part.digest for _, part in inputs)).digest()
            ambient = sorted(extensions.ambient, key=lambda entry: entry.table)
            self._latest = state, Environment(inputs, whole, settings, ambient, dict(self._reach))
        return self._latest[1]

    @functools.cached_property
    def _fixed(self) -> list[Input]:
        version = ".".join(map(str, sys.version_info))
        triple, cpu, features = cpu_target.target_context.codegen().magic_tuple()
        python = f"{sys.implementation.cache_tag} {version}{getattr(sys, 'abiflags', '')}"
        return [
            # `-O` takes the assertions out of Numba's own implementations.
            text_input("python", python + " -O" * sys.flags.optimize),
            text_input("numba", numba.__version__),
            text_input("llvmlite", llvmlite.__version__),
            text_input("numpy", np.__version__),
            ("Numba's source", Fingerprint(self._edits.source_digest)),
            text_input("target", triple),
            text_input("target's CPU", cpu),
            ("target's list of features", Fingerprint(digest(features))),
            text_input("plug-in revision", str(REVISION)),
        ]

    def _settings(self) -> dict[str, object]:
        values = vars(config)
        if self._names[0] != len(values):
            public = (name for name in values if name.isupper() and not name.startswith("_"))
            names = [name for name in public if name not in _HARMLESS]
            self._names = (
                len(values),
                [name for name in names if not name.startswith(_HARMLESS_PREFIXES)],
            )
        return {name: values[name] for name in self._names[1]}

    def _setting(self, name: str, value: str) -> Input:
        """Numba goes on using the helpers that it compiled under a setting's earlier values."""
        seen = self._history.setdefault(name, {})
        seen[value] = None
        text = value if len(seen) == 1 else f"{value}, after {' and '.join(seen)}"
        return text_input(f"NUMBA_{name}", text)

    def _ambient_digest(self) -> bytes:
        """A compile walks a registration again if it uses it, so this is done once for each."""
        for registration in self._rules.extensions.ambient[len(self._ambient_digests) :]:
            graph = Graph(self._rules)
            nodes = graph.walk(
                registration.table, functools.partial(getattr, registration, "parts")
            )
            self._ambient_digests.append(
                (registration.table, digest("".join(node.text for node in nodes)))
            )
            for key in (id(registration.worker), *graph.functions):
                self._reach.setdefault(key, registration)
        ordered = sorted(self._ambient_digests, key=lambda pair: pair[0])
        return sha256(b"".join(part for _, part in ordered)).digest()


def wants_diagnostics() -> bool:
    """Whether a setting asks to see what the compiler does."""
    values = vars(config)
    return any(map(values.get, _DIAGNOSTICS)) or any(values[name] != "none" for name in _PASS_LISTS)


@contextlib.contextmanager
def settings_as_in(environment: Environment) -> Iterator[None]:
    """Bring back earlier settings. Only the compiler reads them, and its lock is held."""
    values: dict[str, Any] = vars(config)
    present = {
        name: values[name] for name, old in environment.settings.items() if values[name] != old
    }
    values.update({name: environment.settings[name] for name in present})
    try:
        yield
    finally:
        values.update(present)
