"""What a piece of code does, and what it looks up, apart from where it stands in its file."""

import dis
import inspect
import re
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from hashlib import sha256
from types import CodeType
from typing import Any, Literal, NamedTuple

_SHAPING_FLAGS = (
    inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | inspect.CO_COROUTINE
)
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD"}
_CONSTANT_LOADS = {"LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT"}
_GLOBAL_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
_CELL_LOADS = {"LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF"}
_STORES = {"STORE_FAST", "STORE_DEREF", "STORE_NAME", "STORE_GLOBAL"}
_SUBSCRIPT = 26  # The operand of `BINARY_OP` for `[]`, from Python 3.14.
_NOISE = {"EXTENDED_ARG", "NOP", "PUSH_NULL", "SWAP"}
# Through these, code can reach a global that only a string names.
_REFLECTION = {"eval", "exec"}
_IDENTIFIER = re.compile(r"[^\W\d]\w*")


@dataclass(frozen=True, slots=True)
class Lookup:
    """A name, and the attributes taken from it: `cfg.limits.n`."""

    scope: Literal["global", "cell", "import"]
    name: str
    attributes: tuple[str, ...] = ()
    #: The text that is loaded next, as in `os.environ["MODE"]`.
    argument: str | None = None
    #: For an import: its level, and the names after `from … import`.
    level: int = 0
    from_list: tuple[str, ...] = ()


@dataclass(slots=True)
class Summary:
    """A code object, with those nested in it."""

    #: The instructions and constants. It has no line numbers, file name or docstring.
    content: list[object] = field(default_factory=list)
    #: In order of first use.
    lookups: dict[Lookup, None] = field(default_factory=dict)
    #: Every name and short text in it: the attributes that it could ask any value for.
    names: set[str] = field(default_factory=set)


class _Step(NamedTuple):
    op: str
    value: Any


_summaries: dict[int, Summary] = {}


def summarize(code: CodeType) -> Summary:
    """The summary of `code`, computed once."""
    if id(code) not in _summaries:
        _summaries[id(code)] = _summarize(code)
        weakref.finalize(code, _summaries.pop, id(code), None).atexit = False
    return _summaries[id(code)]


def nested(code: CodeType) -> Iterator[CodeType]:
    """`code`, and all the code that is nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def _summarize(code: CodeType) -> Summary:
    summary = Summary()
    steps: list[_Step] = []
    texts: list[str] = []
    for body in nested(code):
        listing, constants = [], []
        for instruction in dis.get_instructions(body):
            op, value = instruction.opname, instruction.argval
            if instruction.opcode in dis.hasconst:
                # By value, not by index: a docstring shifts the indices, and is never loaded.
                listing.append(op)
                constants.append(value.co_name if isinstance(value, CodeType) else value)
            else:
                listing.append(f"{op} {instruction.arg}")
            if op not in _NOISE:
                steps += _split(op, value)
        texts += (constant for constant in constants if isinstance(constant, str))
        summary.names.update(body.co_names)
        shape = (
            (body.co_name, body.co_flags & _SHAPING_FLAGS, body.co_exceptiontable),
            (body.co_argcount, body.co_posonlyargcount, body.co_kwonlyargcount),
            (body.co_names, body.co_varnames, body.co_cellvars, body.co_freevars),
            listing,
        )
        summary.content.append((sha256(ascii(shape).encode()).digest(), tuple(constants)))

    summary.names.update(text for text in texts if text.isidentifier())
    summary.lookups = dict.fromkeys(_lookups(steps, code.co_freevars))
    if any(lookup.name in _REFLECTION for lookup in summary.lookups):
        for text in texts:
            summary.lookups |= {Lookup("global", name): None for name in _IDENTIFIER.findall(text)}
    return summary


def _split(op: str, value: Any) -> list[_Step]:
    """Spell the many instructions that load or store a local in one way, and one at a time."""
    kinds = re.findall("(?:LOAD|STORE)_FAST", op) if "_FAST" in op else ()
    if len(kinds) == 2:
        return [_Step(kinds[0], value[0]), _Step(kinds[1], value[1])]
    return [_Step(kinds[0] if kinds else op, value)]


def _lookups(steps: list[_Step], cells: tuple[str, ...]) -> Iterator[Lookup]:
    """Find the lookups. One that is bound to a local, as by an import, goes on where that is used.

    Scopes and control flow are ignored, which can only add lookups.
    """
    steps = [*steps, *[_Step("END", None)] * 3]
    aliases: dict[str, list[Lookup]] = {}
    for lookup, end in _roots(steps, cells):
        op, name = steps[end]
        is_local = op in ("STORE_FAST", "STORE_DEREF") and name not in cells
        if is_local or (lookup.scope == "import" and op in _STORES):
            aliases.setdefault(name, []).append(lookup)
        else:
            yield lookup
    for index, (op, name) in enumerate(steps):
        if op == "LOAD_FAST" or op in _CELL_LOADS or op in _GLOBAL_LOADS:
            for lookup in aliases.get(name, ()):
                yield _extend(lookup, steps, index + 1)[0]
    # An import may be there only for what it registers.
    used = {name for op, name in steps if op.startswith("LOAD_") and isinstance(name, str)}
    for name, bound in aliases.items():
        imports = (it for it in bound if it.scope == "import" and name not in used)
        yield from (replace(it, attributes=(*it.attributes, "__name__")) for it in imports)
    # `super()` and `nonlocal` use a cell without loading it.
    loaded = {name for op, name in steps if op in _CELL_LOADS}
    yield from (Lookup("cell", name) for name in cells if name not in loaded)


def _roots(steps: list[_Step], cells: tuple[str, ...]) -> Iterator[tuple[Lookup, int]]:
    """Each lookup that starts outside the code, and the index of the step that uses it."""
    imported = Lookup("import", "")
    for index, (op, value) in enumerate(steps):
        if op in _GLOBAL_LOADS:
            yield _extend(Lookup("global", value), steps, index + 1)
        elif op in _CELL_LOADS and value in cells:
            yield _extend(Lookup("cell", value), steps, index + 1)
        elif op == "IMPORT_NAME":
            level, names = steps[index - 2].value, steps[index - 1].value
            from_list = names if isinstance(names, tuple) else ()
            imported = Lookup("import", value, level=level, from_list=from_list)
            if not from_list:
                # `import a.b.c as x` takes `b` from `a`, and `c` from that.
                end = next(i for i in range(index + 1, len(steps)) if steps[i].op in _STORES)
                path = [name for op, name in steps[index:end] if op == "IMPORT_FROM"]
                yield replace(imported, attributes=tuple(path)), end
        elif op == "IMPORT_FROM" and imported.from_list:
            yield replace(imported, attributes=(value,)), index + 1


def _extend(lookup: Lookup, steps: list[_Step], start: int) -> tuple[Lookup, int]:
    end = start
    while steps[end].op in _ATTRIBUTE_LOADS:
        end += 1
    argument = _literal_argument(steps[end : end + 3])
    if end == start and argument == lookup.argument:
        return lookup, end
    attributes = lookup.attributes + tuple(step.value for step in steps[start:end])
    return replace(lookup, attributes=attributes, argument=argument), end


def _literal_argument(steps: list[_Step]) -> str | None:
    """The text in `["text"]`, `("text")` or `("text", default)`; not a piece of a longer one."""
    (op, text), second, third = steps
    is_subscript = second.op == "BINARY_SUBSCR" or second == ("BINARY_OP", _SUBSCRIPT)
    is_call = any(
        step.op in ("PRECALL", "CALL") and step.value == count
        for step, count in [(second, 1), (third, 2)]
    )
    is_text = op in _CONSTANT_LOADS and isinstance(text, str)
    return text if is_text and (is_subscript or is_call) else None
