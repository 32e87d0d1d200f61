"""Turning events into the steps of a trace.

The same class does so while Numba compiles and while a stored trace is replayed, so the two cannot
drift apart.
"""

import hashlib
import os
import sys
import zlib
from collections.abc import Callable, Hashable, Iterable, Mapping
from types import CodeType, FunctionType
from typing import Any

from jitkit.fingerprint.code import Lookup, Summary, nested
from jitkit.fingerprint.graph import Graph, Node
from jitkit.fingerprint.lookups import Slot
from jitkit.fingerprint.origin import is_module_namespace, label
from jitkit.fingerprint.plain import digest
from jitkit.numba import extensions, internals, key
from jitkit.numba.compile_warnings import CompileWarning
from jitkit.numba.environment import Environment
from jitkit.numba.registries import Registration
from jitkit.numba.request import Inherited, Request
from jitkit.numba.rules import NumbaRules
from jitkit.numba.trace import Event, Refusal, Step, Trace

# Python calls these on unrelated objects too: on other keys of a dict, or during a collection.
_INCIDENTAL_METHODS = {"__del__", "__eq__", "__hash__", "__repr__"}


class Recording:
    """A trace in the making. Each method in the middle part takes one kind of event."""

    def __init__(
        self,
        rules: NumbaRules,
        environment: Environment,
        request: Request,
        frozen: Mapping[Slot, object],
    ) -> None:
        self.request = request
        self.steps: list[Step] = []
        self.helpers: dict[str, tuple[Hashable, Hashable]] = {}
        self.awaits: dict[tuple[Any, Any], None] = {}
        self.warnings: list[CompileWarning] = []
        self._rules = rules
        self.environment = environment
        self._graph = Graph(rules, frozen)
        self._refusals: list[Refusal] = []
        self._latest: tuple[str, list[Node]]
        self._name = label(request.function)
        self._extensions_seen = len(rules.extensions.log)
        self._stated_key = key.stated_key(rules.origins, request.function)
        asked = (request.owner, request.arguments, request.return_type, request.chosen)
        parts = (environment.digest, self._stated_key, tuple(request.inherited), asked)
        self._step("start", (), f"what {self._name} is compiled with", lambda: parts)

    @property
    def objects(self) -> list[Any]:
        return self._graph.objects

    def knows(self, obj: object) -> bool:
        """Whether a replay would have this object at hand."""
        return id(obj) in self._graph.index or id(obj) in self.environment.reach

    def has_met(self, obj: object) -> bool:
        return id(obj) in self._graph.index

    def knows_code(self, code: CodeType) -> bool:
        graph = self._graph
        return id(code) in graph.functions or graph.covers(code) or self.knows(code)

    def blame(self, stored_marks: bytes) -> str:
        """The label of the first part of the latest step that differs from the stored step."""
        (label, nodes), marks = self._latest, self.steps[-1].marks
        places = (i for i in range(0, len(marks), 2) if marks[i : i + 2] != stored_marks[i : i + 2])
        return next((nodes[i // 2].label for i in places), label)

    def apply(self, event: Event) -> None:
        getattr(self, event.kind)(*event.arguments)

    def read(self, function: FunctionType) -> None:
        """Numba has read a function's bytecode, and with it the globals."""
        self._reach(function.__code__)
        if id(function) not in self._graph.index:
            self._expect_covered(function.__code__, function.__globals__)
        elif not self._graph.has_body(function, False):
            self._step(
                "read", (function,), label(function), lambda: self._graph.body(function, False)
            )

    def ran(self, code: CodeType, namespace: dict[str, Any]) -> None:
        """Python is about to run foreign code that is not run again for a hit."""
        self._reach(code)
        if id(code) not in self._graph.functions:
            self._expect_covered(code, namespace)
        elif not self._graph.has_body(function := self._graph.functions[id(code)][0], True):
            known = len(self.objects)
            self._add("ran", (function,), known, label(function), self._graph.run(code))

    def generated(self, code: CodeType, namespace: dict[str, Any], is_foreign: bool) -> None:
        """`exec` or `eval` is about to run code, which follows from the code that made it."""
        self._graph.cover(code)
        if is_foreign:
            home = next(
                (function for function in self._graph.bodies if function.__globals__ is namespace),
                None,
            )
            if home is None and is_module_namespace(namespace):
                home = namespace["__name__"]
            summary = self._rules.summary(code)
            lookups = tuple(map(tuple, summary.lookups))
            self.evaluated(home, lookups, summary.names, summary.computes_names)

    def evaluated(self, home: Any, lookups: Any, names: frozenset[str], computes: bool) -> None:
        """Generated code reads the globals of `home`: a function, or a module by its name."""
        namespace = (
            vars(sys.modules[home]) if type(home) is str else getattr(home, "__globals__", {})
        )
        summary = Summary(b"", (), tuple(Lookup(*fields) for fields in lookups), names, computes)
        question, known = (home, lookups, names, computes), len(self.objects)
        nodes = self._graph.run_generated(summary, namespace)
        self._add("evaluated", question, known, nodes[0].label, nodes)

    def typed(self, answer: Any) -> None:
        """A typing function has given an answer, which a replay gets by running it again."""
        template = answer.question.template
        self._reach(template)
        if id(template) not in self._graph.index:
            return self._untracked(answer.label)
        what = f"what {answer.label} returns"
        self._step(
            "typed", tuple(answer.question), what, self._with_new_registrations(answer.parts)
        )

    def called(self, callee: Trace, return_type: Any, inherited: Inherited) -> None:
        """It uses the result of another compile, which it would have asked for like this."""
        owner, name = callee.request.owner, label(callee.request.function)
        self._refusals += (
            refusal._replace(chain=(self._name, *refusal.chain)) for refusal in callee.refusals
        )
        question = (owner, callee.request.arguments, return_type, tuple(inherited))
        parts = (callee.digest, callee.return_type, tuple(owner for owner, _ in callee.awaits))
        self._step(
            "called",
            question,
            f"what was compiled for {name}",
            self._with_new_registrations(parts),
            callee,
        )

    def looped(self, ufunc: Any, arguments: tuple[Any, ...]) -> None:
        """It has typed a call of a ufunc, which adds a loop unless there is one that fits."""
        kernel = internals.ufunc_kernel(ufunc)
        name = label(kernel.py_func)
        if id(ufunc) not in self._graph.index:
            return self._untracked(name)
        loops = tuple(kernel.overloads)
        self._step("looped", (ufunc, arguments), f"the list of {name}'s loops", lambda: loops)

    def registered(self, registration: Registration) -> None:
        """It has come upon an ambient registration."""
        if registration in (ambient := self.environment.ambient):
            question = (ambient.index(registration),)
            self._step("registered", question, "an extension", lambda: registration.parts)

    def module(self, name: str) -> None:
        """Running code has imported a module, or tried to."""
        parts = (name in sys.modules, self._graph.take_imports)
        self._step("module", (name,), f"the module {name}", self._with_new_registrations(*parts))

    def file(self, path: str) -> None:
        """Running code is about to read a file."""
        content: object
        try:
            if os.path.exists(path) and not os.path.isfile(path):
                return self.refused(f"it reads {path}, which is not a regular file")
            with open(path, "rb") as file:
                content = hashlib.file_digest(file, "sha256").digest()
        except OSError as error:
            content = error.errno
        self._step("file", (path,), f"the file {path}", lambda: content)

    def variable(self, name: str) -> None:
        """Running code is about to read a variable of the environment, or to list them all."""
        value = os.environ.get(name) if name else tuple(sorted(os.environ))
        self._step("variable", (name,), f"${name}" if name else "the environment", lambda: value)

    def pickled(self, obj: object) -> None:
        """An object is copied into the code, with all its attributes."""
        if id(obj) in self._graph.index and not self._graph.shows_everything:
            self._graph.shows_everything = True
            self._step("pickled", (obj,), "an object that is copied into the code", tuple)

    def helper(self, name: str, asked: Hashable, built: Hashable) -> None:
        """It uses a helper that Numba builds once, with the options of its first user."""
        self.helpers.setdefault(name, (asked, built))

    def refused(self, reason: str, advice: str = "", is_about_a_value: bool = True) -> None:
        advice = advice or "do that in an overload's typing function, or before the compile"
        self._refusals.append(Refusal(reason, (self._name,), advice, is_about_a_value))

    def returned(self, return_type: Any, awaits: Any, warnings: Any, named: Any) -> None:
        """The last step. Line numbers count only if a warning or the code names their file."""
        files = tuple((function.__code__.co_filename, _lines(function)) for function in named)
        lines = tuple(_lines(home) for _, _, home, *_ in warnings if type(home) is FunctionType)
        unusual = sorted(
            (name, built) for name, (asked, built) in self.helpers.items() if asked != built
        )
        what = f"the place of {self._name} in its file"
        parts = (files, lines, tuple(unusual))
        self._step("returned", (return_type, awaits, warnings, named), what, lambda: parts)

    def end_of_compile(self, return_type: Any, object_code: bytes) -> None:
        """Add the last step, and see that nothing has changed since it was read."""
        bodies = self._graph.bodies
        text = object_code + os.fsencode("".join(warning.text for warning in self.warnings))
        files = {body.__code__.co_filename for body in bodies}
        named_files = {path for path in files if os.fsencode(os.path.basename(path)) in text}
        named = tuple(
            function for function in bodies if function.__code__.co_filename in named_files
        )
        warnings = tuple(_with_function(warning, bodies) for warning in self.warnings)
        self.returned(return_type, tuple(self.awaits), warnings, named)
        count = len(self.objects)
        if (node := self._graph.changed()) is not None:
            reason = f"{node.label} changed while it was compiled"
            advice = "change it in an overload's typing function, or before the compile"
            self._refusals.append(Refusal(reason, (self._name, *node.chain()), advice))
        del self.objects[count:]

    def finish(self, events: Iterable[Event]) -> Trace:
        graph, refusals = self._graph, []
        for chain, what in graph.problems:
            advice = "read it in an overload's typing function, and pass on a plain value"
            refusals.append(Refusal(f"it uses {chain[-1]}, {what}", (self._name, *chain), advice))
        refusals += self._refusals
        if graph.is_incomplete and self._rules.origins.has_pinned_code(self.request.function):
            reason = "it closes over a value that has no fingerprint"
            refusals.append(Refusal(reason, (self._name,), "cache its caller", False))
        if self._stated_key is not None:
            refusals = [refusal for refusal in refusals if not refusal.is_about_a_value]
        return_type, awaits, warnings, _ = self.steps[-1].question
        return Trace(
            request=self.request,
            environment=self.environment,
            digest=hashlib.sha256(b"".join([step.answer for step in self.steps])).digest(),
            steps=self.steps,
            events=events,
            objects=graph.objects,
            bodies=list(graph.bodies),
            bindings=graph.bindings,
            helpers=self.helpers,
            return_type=return_type,
            awaits=awaits,
            warnings=tuple(
                CompileWarning(*stored)._replace(filename=_file_of(stored[2]))
                for stored in warnings
            ),
            # Callers inherit these, so keep only the first refusal of each kind.
            refusals=list(
                {refusal.is_about_a_value: refusal for refusal in reversed(refusals)}.values()
            ),
        )

    def _step(
        self,
        kind: str,
        question: tuple[Any, ...],
        label: str,
        parts: Callable[[], object],
        callee: Trace | None = None,
    ) -> None:
        known = len(self.objects)
        self._add(kind, question, known, label, self._graph.walk(label, parts), callee)

    def _add(
        self,
        kind: str,
        question: tuple[Any, ...],
        known: int,
        label: str,
        nodes: list[Node],
        callee: Trace | None = None,
    ) -> None:
        answer = digest("".join([f"{node.name}\0{node.text}" for node in nodes]))[:20]
        sums = (zlib.crc32(node.text.encode(errors="surrogatepass")) for node in nodes)
        marks = b"".join([(crc & 0xFFFF).to_bytes(2) for crc in sums])
        self.steps.append(Step(kind, question, known, answer, marks, callee))
        self._latest = label, nodes

    def _with_new_registrations(
        self, parts: object, once: Callable[[], object] = tuple
    ) -> Callable[[], object]:
        """`parts`, with what the step has registered that this compile could come upon."""
        graph, log = self._graph, self._rules.extensions.log
        start, self._extensions_seen = self._extensions_seen, len(log)
        registered = [
            registration
            for registration, anchors, name, is_redone in log[start:]
            if is_redone
            if not (anchors or name)
            or not anchors.isdisjoint(graph.index)
            or any(name in names for names in graph.names)
        ]
        taken: list[object] = []

        def all_parts() -> object:
            taken[:] = taken or [once()]
            return (parts, taken[0], extensions.parts(registered))

        return all_parts

    def _reach(self, obj: object) -> None:
        """If `obj` is new to the graph, walk the ambient registration that leads to it."""
        is_met = id(obj) in self._graph.index or id(obj) in self._graph.functions
        if not is_met and (registration := self.environment.reach.get(id(obj))):
            self.registered(registration)

    def _expect_covered(self, code: CodeType, namespace: dict[str, Any]) -> None:
        # What has no module was generated by Numba, or by a typing function that is run again.
        is_harmless = code.co_name in _INCIDENTAL_METHODS or not is_module_namespace(namespace)
        if not (is_harmless or self._graph.covers(code)):
            self._untracked(f"{namespace['__name__']}.{code.co_qualname}")

    def _untracked(self, name: str) -> None:
        reason = f"it reaches {name} in a way that cannot be tracked"
        self.refused(reason, "refer to that by a global name, or register it with Numba")


def _with_function(warning: CompileWarning, functions: Iterable[FunctionType]) -> tuple[Any, ...]:
    """The warning's fields, with its file replaced by the function that has its line, if any."""
    category, text, filename, line, module = warning
    home = next((function for function in functions if _has(function, filename, line)), filename)
    return category, text, home, line, module


def _file_of(home: FunctionType | str) -> str:
    return home if isinstance(home, str) else home.__code__.co_filename


def _lines(function: FunctionType) -> tuple[object, ...]:
    return tuple((code.co_firstlineno, code.co_linetable) for code in nested(function.__code__))


def _has(function: FunctionType, filename: str, line: int) -> bool:
    codes = nested(function.__code__) if function.__code__.co_filename == filename else ()
    return any(number == line for code in codes for _, _, number in code.co_lines())
