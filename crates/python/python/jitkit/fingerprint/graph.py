"""The walk from some objects to what they reach.

The graph grows in steps, and follows only what is used. A function counts by its name until its
body is asked for. A module, a class or an instance counts by the attributes that such bodies name.
So an unused method costs nothing, and the walk runs none of the program's code.

Code is walked in one of two ways. *Compiled* code is read by the compiler, which can do nothing
with a value that has no fingerprint but refuse it or pass it on. *Running* code is run by Python
and can do anything, so there such a value is a `Problem`.
"""

import weakref
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from jitkit.fingerprint.code import Lookup, Summary, nested, summarize
from jitkit.fingerprint.lookups import ABSENT, Found, Slot, look_up
from jitkit.fingerprint.origin import Origins, label, module_name
from jitkit.fingerprint.plain import encode_plain

#: A walk that meets more values than this has wandered from code into data.
MAX_VALUES = 2_000_000

_FUNCTION_ATTRIBUTES = {"__code__", "__defaults__", "__doc__", "__kwdefaults__", "__name__"}
_ASKS_FOR_ANNOTATIONS = (
    *("__annotations__", "annotation", "get_annotations", "get_type_hints", "return_annotation"),
)

#: Gives the parts that stand for an object: plain values, other objects, nodes, tuples of those.
Rule = Callable[["Graph", Any], object]
Members = Callable[[], Mapping[str, object]]


class Rules:
    """How to describe each kind of object. A host adds rules, and overrides the last methods."""

    #: Attributes that pinned code asks any object for.
    ever_named: Collection[str] = ("__getattr__", "__wrapped__")

    def __init__(self, origins: Origins, rules: Mapping[type, Rule]) -> None:
        self.origins = origins
        self._rules = rules
        self._summaries: dict[int, Summary] = {}

    def describe(self, graph: "Graph", obj: object) -> object:
        """Apply the rule for the nearest of the object's classes."""
        # `functools.singledispatch` would spend longer on abstract classes than the walk takes.
        for cls in type(obj).__mro__:
            if cls in self._rules:
                return self._rules[cls](graph, obj)
        raise TypeError("there is no rule for `object`")

    def summary(self, code: CodeType) -> Summary:
        """The summary of `code`, computed once."""
        if id(code) not in self._summaries:
            self._summaries[id(code)] = summarize(code)
            weakref.finalize(code, self._summaries.pop, id(code), None).atexit = False
        return self._summaries[id(code)]

    def attached_to(self, obj: object) -> tuple[object, ...]:
        """What counts wherever this function or class is reached."""
        return ()

    def implied_by(self, summary: Summary) -> tuple[object, ...]:
        """What the compiler may consult for code with this summary, besides its lookups."""
        return ()

    def missing_attribute(self, graph: "Graph", module: ModuleType, name: str) -> object:
        """What compiled code gets for an attribute that a module does not have yet."""
        return ABSENT


class Node:
    """One object, or one function's body: its parts encoded as text, which names other nodes."""

    __slots__ = ("is_running", "label", "name", "parent", "parts", "text")

    def __init__(
        self,
        label: str,
        name: str,
        parent: "Node | None",
        parts: Callable[[], object],
        is_running: bool,
    ) -> None:
        self.label = label
        #: The label, made unique in a way that an unrelated edit leaves alone.
        self.name = name
        self.parent = parent
        self.parts = parts
        self.is_running = is_running
        self.text = ""

    def chain(self) -> tuple[str, ...]:
        """The labels that led here."""
        labels, node = [self.label], self
        while node.parent is not None:
            labels.append((node := node.parent).label)
        return tuple(dict.fromkeys(reversed(labels)))


class Problem(NamedTuple):
    """A value that running code can reach, and that has no fingerprint."""

    #: The labels that led to it, its own last.
    chain: tuple[str, ...]
    what: str


class _Holder(NamedTuple):
    node: Node
    members: Members
    is_foreign: bool
    #: The attributes that have a node, each with the way in which it was walked.
    shown: set[tuple[str, bool]]


class _TooLarge(Exception):
    pass


class Graph:
    """Holds every object that it has seen, so that no `id` is used twice while it lives."""

    def __init__(
        self, rules: Rules, frozen: Mapping[Slot, object] = {}, *, is_eager: bool = False
    ) -> None:
        self.rules = rules
        self.origins = rules.origins
        #: Whether rules are to go on into all that is likely to be compiled.
        self.is_eager = is_eager
        #: Whether the parts being described belong to running code.
        self.is_running = False
        #: The name under which they were found.
        self.place = ""
        #: The code whose lookups are being made.
        self.summary: Summary
        self.nodes: list[Node] = []
        #: The objects with an identity, in the order met, and each one's place by its id.
        self.objects: list[Any] = []
        self.index: dict[int, int] = {}
        #: The foreign functions among them, by the id of their code.
        self.functions: dict[int, list[FunctionType]] = {}
        #: Those whose bodies have been walked.
        self.bodies: dict[FunctionType, None] = {}
        #: What the bodies of compiled functions have looked up.
        self.bindings: list[tuple[FunctionType, Lookup, Found]] = []
        self.problems: list[Problem] = []
        #: Whether any value has had no fingerprint, be it a problem or not.
        self.is_incomplete = False
        #: What the bodies name: those of compiled code first, then those of running code.
        self.names = (set(rules.ever_named), set[str]())
        #: Whether running code can reach every attribute of a foreign object.
        self.shows_everything = False

        self._frozen = frozen
        self._by_key: dict[Hashable, Node] = {}
        self._counts: dict[str, int] = {}
        self._current: Node | None = None
        self._values = 0
        self._holders: list[_Holder] = []
        #: What was asked of the holders last time, and how many there were.
        self._shown: tuple[object, int] = (None, 0)
        self._covered: dict[int, CodeType] = {}
        self._ran: set[int] = set()
        self._awaited: list[tuple[dict[str, Any], Lookup]] = []
        self._is_checking = False

    # Steps. Each returns the nodes that it has added.

    def walk(self, label: str, parts: Callable[[], object]) -> list[Node]:
        """Add what `parts` gives. It is called inside the walk, so it can use what rules use."""
        start = done = len(self.nodes)
        self._add(object(), label, parts, False)
        while done < len(self.nodes):
            while done < len(self.nodes):
                self.nodes[done].text = self._text_of(self.nodes[done])
                done += 1
            self._show_named_attributes()
        self._current, self.is_running = None, False
        return self.nodes[start:]

    def run(self, code: CodeType) -> list[Node]:
        """Add what Python can read as it runs `code`, in each known function that has it."""
        self._ran.add(id(code))
        functions = tuple(self.functions[id(code)])
        return self.walk(label(functions[0]), lambda: tuple(self.body(f, True) for f in functions))

    def run_generated(self, summary: Summary, namespace: dict[str, Any]) -> list[Node]:
        """Add what code that has no known function can read."""

        def parts() -> object:
            self.is_running = True
            return self._reads(summary, namespace, None)

        return self.walk(f"code generated in {module_name(namespace)}", parts)

    def take_imports(self) -> tuple[object, ...]:
        """What running code takes from the modules that have been imported since it started."""
        self.is_running = True
        awaited, self._awaited = self._awaited, []
        return tuple(self._imported(namespace, lookup) for namespace, lookup in awaited)

    def cover(self, code: CodeType) -> None:
        """Note that `code`, with the code nested in it, follows from what has been walked."""
        self._covered.update((id(inner), inner) for inner in nested(code))

    def covers(self, code: CodeType) -> bool:
        return id(code) in self._covered

    def has_body(self, function: FunctionType, is_running: bool) -> bool:
        return (id(function), "body", is_running) in self._by_key

    def changed(self) -> Node | None:
        """The first node whose text would differ now. The graph is unusable afterwards."""
        self._is_checking = True
        count = len(self.nodes)
        for node in self.nodes[:count]:
            if self._text_of(node) != node.text:
                return self.nodes[count] if len(self.nodes) > count else node
        self._show_named_attributes()
        # An import binds a submodule in its package.
        return next((node for node in self.nodes[count:] if not _gives_a_module(node)), None)

    # What rules use.

    def node(
        self,
        obj: object,
        parts: Callable[[], object],
        label: str | None = None,
        *,
        members: Members | None = None,
        is_foreign: bool = True,
        is_data: bool = False,
    ) -> Node:
        """The node of an object with an identity, however often and cyclically it is reached.

        Of `members`, those count that some body names. Data is walked again for running code.
        """
        is_running = is_data and self.is_running
        if (node := self._by_key.get((id(obj), is_running))) is None:
            node = self._add((id(obj), is_running), label or self.place, parts, is_running)
            if id(obj) not in self.index:
                self.index[id(obj)] = len(self.objects)
                self.objects.append(obj)
                if members is not None:
                    self._holders.append(_Holder(node, members, is_foreign, set()))
        return node

    def function(self, function: FunctionType) -> object:
        """The parts of a foreign function: its name, and its body if that has run."""
        if id(function) not in self.index:
            self.functions.setdefault(id(function.__code__), []).append(function)
        name, attached = label(function), self.attachments(function)
        has_run = id(function.__code__) in self._ran and id(function) not in self.index
        return self.node(
            function,
            lambda: (name, attached, has_run and self.body(function, True)),
            name,
            members=lambda: self._attributes_of(function),
        )

    def _attributes_of(self, function: FunctionType) -> Mapping[str, object]:
        names, found = self.names[True], vars(function)
        if not names.isdisjoint(_ASKS_FOR_ANNOTATIONS):
            found = {**found, **dict.fromkeys(_ASKS_FOR_ANNOTATIONS, function.__annotations__)}
        return found | {name: getattr(function, name) for name in names & _FUNCTION_ATTRIBUTES}

    def body(self, function: FunctionType, is_running: bool, name: str | None = None) -> Node:
        """The node of what a function does: its code, and all that it looks up."""
        key = (id(function), "body", is_running)
        if key not in self._by_key:
            code = function.__code__
            summary = self.rules.summary(code)
            self.bodies[function] = None
            self.cover(code)
            implied = self.rules.implied_by(summary)

            def parts() -> object:
                defaults = (function.__defaults__, tuple((function.__kwdefaults__ or {}).items()))
                reads = self._reads(summary, function.__globals__, function)
                code = (summary.digest, summary.constants, function.__name__)
                return (function, code, defaults, reads, self._as_compiled(implied))

            self._add(key, name or label(function), parts, is_running)
        return self._by_key[key]

    def named(self, label: str, value: object) -> Node | str:
        """A value under its own label, so that a miss names it, and not the code that reads it."""
        if (text := encode_plain(value)) is not None:
            key = (label, text)
            return self._by_key.get(key) or self._add(key, label, lambda: value, False)
        outer, self.place = self.place, label
        out: list[str] = []
        self._encode(value, out)
        self.place = outer
        return "".join(out)

    def attachments(self, obj: object) -> tuple[object, ...]:
        """What the host had attached to `obj` when it was first met."""
        return () if id(obj) in self.index or self._is_checking else self.rules.attached_to(obj)

    def opaque(self, what: str) -> str:
        """Stands for a value that has no fingerprint."""
        self.is_incomplete = True
        if self.is_running and self._current is not None:
            self.problems.append(Problem((*self._current.chain(), self.place), what))
        return f"opaque: {what}"

    # The walk itself.

    def _add(
        self, key: Hashable, label: str, parts: Callable[[], object], is_running: bool
    ) -> Node:
        count = self._counts[label] = self._counts.get(label, -1) + 1
        node = self._by_key[key] = Node(label, f"{label}#{count}", self._current, parts, is_running)
        self.nodes.append(node)
        return node

    def _text_of(self, node: Node) -> str:
        self._current, self.place, self.is_running = node, node.label, node.is_running
        out: list[str] = []
        try:
            self._encode(node.parts(), out)
        except _TooLarge:
            return self.opaque(f"which leads to more than {MAX_VALUES:,} values")
        except RecursionError:
            return self.opaque("which is nested too deeply")
        return "".join(out)

    def _encode(self, value: Any, out: list[str]) -> None:
        kind = type(value)
        if kind is str:
            out.append(f"s{len(value)}:{value}")
        elif kind is Node:
            out.append(f"*{len(value.name)}:{value.name}")
        elif kind is tuple:
            if len(value) > 100 and not self._is_checking:
                self._values += len(value)
                if self._values > MAX_VALUES:
                    raise _TooLarge
            out.append("(")
            for item in value:
                self._encode(item, out)
            out.append(")")
        elif (text := encode_plain(value)) is not None:
            out.append(text)
        else:
            out.append("?")
            self._encode(self.rules.describe(self, value), out)

    def _as_compiled(self, value: object) -> object:
        was_running, self.is_running = self.is_running, False
        parts = value and self.named(self.place, value)
        self.is_running = was_running
        return parts

    def _reads(
        self, summary: Summary, namespace: dict[str, Any], function: FunctionType | None
    ) -> tuple[object, ...]:
        self.summary = summary
        self.names[self.is_running].update(summary.names)
        self.shows_everything |= self.is_running and summary.computes_names
        parts: list[object] = []
        for lookup in summary.lookups:
            if lookup.scope == "import":
                parts.append(self._import_node(namespace, lookup))
                continue
            frozen = {} if self.is_running else self._frozen
            found = look_up(lookup, namespace, function, frozen, self._missing_attribute)
            if function is not None and not (self.is_running or self._is_checking):
                self.bindings.append((function, lookup, found))
            if found.value is globals:
                parts.append(self.node(namespace, tuple, found.label, members=namespace.copy))
            elif not (found.value is hash and function and function.__name__ == "__hash__"):
                parts.append(self.named(found.label, found.value))
        return tuple(parts)

    def _import_node(self, namespace: dict[str, Any], lookup: Lookup) -> Node:
        """What an import gives at the moment when the code starts."""
        key = (id(namespace), lookup)
        if key not in self._by_key:
            parts = self._imported(namespace, lookup)
            self._add(key, lookup.name, lambda: parts, self.is_running)
        return self._by_key[key]

    def _imported(self, namespace: dict[str, Any], lookup: Lookup) -> object:
        found = look_up(lookup, namespace, None, {}, self._missing_attribute)
        if found.value is ABSENT or len(found.path) < len(lookup.attributes):
            self._awaited.append((namespace, lookup))
        return self.named(found.label, found.value)

    def _missing_attribute(self, module: ModuleType, name: str) -> object:
        if self.is_running and not self.origins.is_pinned_module(module.__name__):
            # If it has a `__getattr__`, that is watched when it runs.
            return module
        return self.rules.missing_attribute(self, module, name)

    def _show_named_attributes(self) -> None:
        asked = (*map(len, self.names), self.shows_everything, self._is_checking)
        done = self._shown[1] if self._shown[0] == asked else 0
        self._shown = asked, len(self._holders)
        for holder in self._holders[done:]:
            members = holder.members()
            if not members:
                continue
            for is_running, names in enumerate(self.names):
                wanted: Iterable[str] = members.keys() & names
                if is_running and self.shows_everything and holder.is_foreign:
                    wanted = {
                        *wanted,
                        *(name for name in members if not str(name).startswith("__")),
                    }
                for name in sorted(wanted, key=str):
                    if (name, bool(is_running)) not in holder.shown:
                        self._show(holder, name, bool(is_running))

    def _show(self, holder: _Holder, name: str, is_running: bool) -> None:
        holder.shown.add((name, is_running))
        self._current = holder.node
        place = f"{holder.node.label}.{name}"
        self._add(
            object(), place, lambda: (holder.node, holder.members().get(name, ABSENT)), is_running
        )


def _gives_a_module(attribute: Node) -> bool:
    parts: Any = attribute.parts()
    return type(parts[-1]) is ModuleType
