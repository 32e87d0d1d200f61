"""Everything that one compile depends on, at one moment."""

import contextlib
import itertools
import weakref
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from types import CodeType, FunctionType
from typing import Any

from numba.core import types

from jitkit.cache import Fingerprint
from jitkit.numba import _refresh
from jitkit.numba._key import drift, environment, inheritance, loops
from jitkit.numba._key.bytecode import nested
from jitkit.numba._key.environment import Input
from jitkit.numba._key.extensions import extensions
from jitkit.numba._key.frozen import Frozen
from jitkit.numba._key.graph import Graph, Node, reachable
from jitkit.numba._key.jitted import ADDRESS
from jitkit.numba._key.parts import Uncachable

serials = itertools.count()


@dataclass(frozen=True, slots=True)
class Request:
    """What Numba is asked to compile."""

    #: The dispatcher, ufunc kernel or callback.
    owner: Any
    function: FunctionType
    arguments: tuple[Any, ...]
    return_type: Any = None
    #: The flags and the types of locals, where the caller gives them.
    flags: Any = None
    locals: Any = None
    #: The flags that are not inherited, as they were before the compile changed any.
    own_flags: tuple[object, ...] = ()

    @property
    def signature(self) -> str:
        """The argument types, as messages show them."""
        return signature_text(self.arguments)


def signature_text(arguments: tuple[Any, ...]) -> str:
    """Argument types, without the addresses that some of their names hold."""
    return ADDRESS.sub("", f"({', '.join(map(str, arguments))})")


class Content:
    """The graph of a request, and the settings. Making one raises `Uncachable`."""

    def __init__(self, request: Request) -> None:
        self.request = request
        extensions.update()
        self._walk()
        # The walk imports what the compile would, and that may register more.
        while extensions.update():
            self._walk()
        self._settings = environment.inputs()

    def _walk(self) -> None:
        request, graph = self.request, Graph()
        self._graph = graph
        holder = graph.add("code", request.owner)
        self._code = holder.children[0] if _is_only(holder, request.owner) else holder
        self._arguments = graph.add("signature", request.arguments)
        self._chosen = graph.add(
            "request", (request.return_type, request.own_flags, request.locals)
        )
        self._ambient = graph.add("the set of extensions", extensions.ambient())
        self._nodes = list(reachable(self._code, self._arguments, self._chosen, self._ambient))

    def check_unchanged(self) -> None:
        """Raise `Uncachable` if anything changed during the compile, as another thread can do."""
        before, after = self._fixed_part(), Content(self.request)._fixed_part()
        if before != after:
            name, _ = min(before ^ after)
            raise Uncachable(f"{name} changed while it was compiled")

    def _fixed_part(self) -> set[tuple[str, bytes]]:
        """The content that a compile should leave alone.

        Extensions keep memos in lists, dicts and sets, which jitted code cannot read. The key has
        what those held before, and what they hold afterwards follows from that.
        """
        roots = (self._code, self._arguments, self._ambient)
        nodes = reachable(*roots, skipping=(list, dict, set))
        content = [
            (it.label, it.local + ascii([c.label for c in it.children]).encode()) for it in nodes
        ]
        return {*content, *((name, it.digest) for name, it in self._settings)}


class Snapshot(Content):
    """The content of a request, and the drift in it."""

    def __init__(self, request: Request, horizon: int) -> None:
        #: Whether it was made, even in part, before Numba had loaded its implementations.
        self.is_provisional = _refresh.put_off()
        super().__init__(request)
        self.horizon = horizon
        digests = [it.digest for _, it in self._settings] + [self._graph.digest(self._ambient)]
        self._environment = sha256(b"".join(digests)).digest()
        #: The digest of the argument types.
        self.arguments = self._graph.digest(self._arguments)
        self._implied = drift.implied(request.owner).get(self.arguments)
        self.loops = loops.present(self._nodes)
        if self._implied and len(self._implied.loops) == len(self.loops):
            # Its loaded caller has added this compile's loops already.
            before = zip(self.loops.items(), self._implied.loops, strict=True)
            self.loops = {node: signatures[:count] for (node, signatures), count in before}
        self._inherited = (self._implied and self._implied.inherited) or self._in_force()
        self._drift = drift.Drift(self._graph, self._environment, horizon)
        # The function's other overloads matter only if it can call itself, and then it is below.
        below = [*self._code.children, self._arguments, self._ambient]
        self._drift.search(below, self._inherited)

    def _in_force(self) -> inheritance.Inherited:
        if self.request.flags is not None:
            return inheritance.passed_on_by(self.request.flags)
        options = self._code.memo.options if self._code.memo else {}
        return inheritance.from_caller().overridden(options)

    def inheriting(self) -> contextlib.AbstractContextManager[None]:
        """The context to compile in, so that the function inherits what the key says."""
        if self._implied is None:
            return contextlib.nullcontext()
        return inheritance.imposed(self._inherited, self.request.flags)

    def left_behind(self) -> list[tuple[object, bytes, Frozen]]:
        """The results that this compile has given its callees, without their objects."""
        return [
            (node.obj, asked, replace(state, handles={}))
            for node in self._nodes
            for asked, state in drift.results(self._graph, node)
            if state and state.serial >= self.horizon and not state.refusal
            if (node, asked) != (self._code, self.arguments)
        ]

    def forget_implied_drift(self) -> bool:
        """Forget the outdated results that are only implied, and say whether there were any.

        They can lead to an entry, but a compile has no way to build on them.
        """
        outdated = self._drift.outdated.items()
        stale = [at for at, state in outdated if drift.implied(at[0].obj).get(at[1]) is state]
        for node, asked in stale:
            del drift.implied(node.obj)[asked]
        if self._implied and self.loops != loops.present(self._nodes):
            drift.implied(self.request.owner)[self.arguments] = replace(self._implied, loops=())
            return True
        return bool(stale)

    @cached_property
    def _names(self) -> dict[Node, str]:
        """A name for each node that no other has, and that an unrelated edit leaves alone."""
        names, count = {}, Counter[str]()
        for node in self._nodes:
            names[node] = f"{node.label}#{count[node.label]}"
            count[node.label] += 1
        return names

    @cached_property
    def inputs(self) -> list[Input]:
        """The key: an input for each node, so that a miss can name the one that changed."""
        inputs = [
            *self._settings,
            environment.text_input("inherited options", str(self._inherited)),
        ]
        for node in self._nodes:
            links = ascii([self._names[it] for it in (node, *node.children)]).encode()
            digest = sha256(node.local + links).digest()
            if node is self._arguments:
                inputs.append(("signature", Fingerprint(digest, self.request.signature)))
            else:
                inputs.append(("code" if node is self._code else node.label, Fingerprint(digest)))
        drifted = [
            *(
                (at, "what was compiled earlier for {}", it.digest)
                for at, it in self._drift.outdated.items()
            ),
            *((at, "what {} inherited earlier", it) for at, it in self._drift.inherited.items()),
        ]
        for (node, asked), name, value in drifted:
            digest = sha256(ascii((self._names[node], asked, value)).encode()).digest()
            inputs.append((name.format(node.label), Fingerprint(digest)))
        for node, signatures in self.loops.items():
            text = ascii([self._names[node], *(signature_text(it.args) for it in signatures)])
            name = f"the list of {node.label}'s loops"
            inputs.append((name, Fingerprint(sha256(text.encode()).digest())))
        return inputs

    @cached_property
    def handles(self) -> dict[str, object]:
        """The objects that an entry may refer to, by names that mean the same wherever it hits."""
        handles: dict[str, object] = {}
        frozen = list(self._drift.outdated.values())
        for node, name in self._names.items():
            frozen += node.results
            if node.obj is not None:
                handles[name] = node.obj
            if function := _function_of(node.obj):
                handles[f"{name}.function"] = function
                handles[f"{name}.globals"] = function.__globals__
        for state in frozen:
            handles |= {f"{state.digest.hex()[:16]}/{k}": v for k, v in state.handles.items()}
        return handles | {f"argument {i}": it for i, it in enumerate(self.request.arguments)}

    def state(self) -> Frozen:
        """The state to remember with the result of this request."""
        request = self.request
        is_plain = request.return_type in (None, types.none) and not request.locals
        below = [
            (self._graph.digest(n), asked, it) for (n, asked), it in self._drift.inherited.items()
        ]
        flags = (self._graph.digest(self._chosen), below)
        handles = weakref.WeakValueDictionary[str, object]()
        for name, obj in self.handles.items():
            if callable(obj) and not name.startswith("argument "):
                with contextlib.suppress(TypeError):
                    handles[name] = obj
        return Frozen(
            serial=next(serials),
            content=self._graph.digest(self._code),
            environment=self._environment,
            drift=self._drift.digest,
            arguments=self.arguments,
            inherited=self._inherited,
            request=b"" if is_plain else self._graph.digest(self._chosen),
            flags=sha256(repr(flags).encode()).digest(),
            loops=tuple(map(len, self.loops.values())),
            handles=handles,
        )

    def note_typing(self) -> None:
        """Note that what templates and stencils have gained was typed in this snapshot's state."""
        for node in self._nodes:
            if node.memo is not None and (requests := drift.unnoted(node)):
                content = self._graph.digest(node)
                state = Frozen(next(serials), content, self._environment, self._drift.digest)
                drift.note(node, requests, state)

    def covers(self, code: CodeType) -> bool:
        """Whether the walk came upon `code`."""
        return id(code) in self._code_ids

    @cached_property
    def _code_ids(self) -> set[int]:
        functions = filter(None, (_function_of(node.obj) for node in self._nodes))
        return {id(code) for function in functions for code in nested(function.__code__)}


def _is_only(holder: Node, owner: object) -> bool:
    return len(holder.children) == 1 and holder.children[0].obj is owner


def _function_of(obj: Any) -> FunctionType | None:
    if isinstance(obj, FunctionType):
        return obj
    members = {} if isinstance(obj, type) else getattr(obj, "__dict__", {})
    if "kernel_ir" in members:
        return obj.kernel_ir.func_id.func  # type: ignore[no-any-return]
    function = members.get("py_func") or members.get("_pyfunc")
    return function if isinstance(function, FunctionType) else None
