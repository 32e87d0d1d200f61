"""What a piece of code does, and what it looks up, apart from where it stands in its file."""

import dis
import inspect
import re
import sys
from collections.abc import Iterator
from hashlib import sha256
from types import CodeType
from typing import Any, NamedTuple

from jitkit.fingerprint.plain import encode_plain

_SHAPING_FLAGS = (
    inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | inspect.CO_COROUTINE
)
_CONSTANT_OPS = frozenset(dis.hasconst)
_NAME_OPS = frozenset(dis.hasname)
_CELL_OPS = frozenset(opcode for name, opcode in dis.opmap.items() if name.endswith("DEREF"))
# These opcodes keep flags in the low bits of their argument.
_SHIFTS = {
    "IMPORT_NAME": 2 if sys.version_info >= (3, 15) else 0,
    "LOAD_ATTR": 1 if sys.version_info >= (3, 12) else 0,
    "LOAD_GLOBAL": 1,
    "LOAD_SUPER_ATTR": 2,
}
_NOISE = {"NOP", "PRECALL", "PUSH_NULL"}
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD"}
_GLOBAL_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
_CELL_LOADS = {"LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF"}
# With these, code can reach an attribute that it does not name.
_BY_NAME = {"getattr", "hasattr", "setattr"}
_WHOLESALE = {
    *("__dict__", "__getattribute__", "asdict", "astuple", "attrgetter", "dir", "getattr_static"),
    *("getmembers", "globals", "vars"),
}
_IDENTIFIER = re.compile(r"[^\W\d]\w*")


class Lookup(NamedTuple):
    """A name from outside the code, and the attributes taken from it: `cfg.limits.n`."""

    #: `global`, `cell` or `import`. The name of a relative import starts with its dots.
    scope: str
    name: str
    attributes: tuple[str, ...] = ()


class Summary(NamedTuple):
    """A code object, with those nested in it."""

    #: Of the instructions and plain constants; not of line numbers, the file or the docstring.
    digest: bytes
    #: The constants that are not plain, which only `code.replace` can put there.
    constants: tuple[object, ...]
    #: In order of first use.
    lookups: tuple[Lookup, ...]
    #: Every attribute that it names, and every word in its strings.
    names: frozenset[str]
    #: Whether it can reach attributes beyond those, as with `getattr(x, prefix + name)`.
    computes_names: bool


_Instruction = tuple[str, Any]


def nested(code: CodeType) -> Iterator[CodeType]:
    """`code`, and all the code that is nested in it."""
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from nested(constant)


def summarize(code: CodeType) -> Summary:
    """Read `code`."""
    hasher, others, names = sha256(), [], set[str]()
    instructions: list[_Instruction] = []
    for body in nested(code):
        listing, constants = _decode(body, instructions)
        shape = (
            (body.co_name, body.co_flags & _SHAPING_FLAGS, body.co_exceptiontable, listing),
            (body.co_argcount, body.co_posonlyargcount, body.co_kwonlyargcount),
            (body.co_names, body.co_varnames, body.co_cellvars, body.co_freevars),
        )
        texts = [
            encode_plain(constant.co_name if type(constant) is CodeType else constant)
            for constant in constants
        ]
        others += [
            constant for constant, text in zip(constants, texts, strict=True) if text is None
        ]
        hasher.update(ascii((shape, texts)).encode())
        names.update(body.co_names, *map(_words, constants))

    instructions += [("END", None)] * 3
    lookups = tuple(dict.fromkeys(_lookups(instructions, code.co_freevars)))
    used = {name for op, name in instructions if op in _GLOBAL_LOADS or op in _ATTRIBUTE_LOADS}
    computes_names = not used.isdisjoint(_WHOLESALE) or (
        not used.isdisjoint(_BY_NAME) and _passes_a_computed_name(instructions)
    )
    return Summary(hasher.digest(), tuple(others), lookups, frozenset(names), computes_names)


def uses_first_parameter(code: CodeType) -> bool:
    """Whether a function does anything with its first argument."""
    first = code.co_varnames[:1]
    return not set(first).isdisjoint(code.co_cellvars) or any(
        instruction.opcode in dis.haslocal
        and (instruction.argval in first or first[0] in _as_tuple(instruction.argval))
        for instruction in dis.get_instructions(code)
    )


def _as_tuple(value: object) -> tuple[object, ...]:
    return value if type(value) is tuple else ()


def _words(constant: object) -> list[str]:
    if type(constant) is tuple or type(constant) is frozenset:
        return [word for item in constant for word in _words(item)]
    return _IDENTIFIER.findall(constant) if type(constant) is str else []


def _decode(code: CodeType, instructions: list[_Instruction]) -> tuple[bytes, list[Any]]:
    """Append the instructions of `code`, ten times faster than `dis` would.

    Returns its bytes without the indices of constants, and the constants in the order of their use.
    A docstring shifts the indices, and is never loaded.
    """
    listing, constants, high = bytearray(code.co_code), [], 0
    cells = tuple(dict.fromkeys((*code.co_varnames, *code.co_cellvars, *code.co_freevars)))
    for index, opcode in enumerate(listing[::2]):
        if not opcode:
            continue
        argument, op = high | listing[2 * index + 1], dis.opname[opcode]
        high = argument << 8 if op == "EXTENDED_ARG" else 0
        if opcode in _CONSTANT_OPS:
            listing[2 * index + 1] = 0
            constants.append(code.co_consts[argument])
            instructions.append((op, constants[-1]))
        elif opcode in _NAME_OPS:
            instructions.append((op, code.co_names[argument >> _SHIFTS.get(op, 0)]))
        elif opcode in _CELL_OPS:
            instructions.append((op, cells[argument]))
        elif not high and op not in _NOISE:
            instructions.append((op, argument))
    return bytes(listing), constants


def _lookups(instructions: list[_Instruction], cells: tuple[str, ...]) -> Iterator[Lookup]:
    """Scopes and control flow are ignored, which can only add lookups."""
    module, unused_cells = "", dict.fromkeys(cells)
    for index, (op, name) in enumerate(instructions):
        if op in _GLOBAL_LOADS:
            yield Lookup("global", name, _attributes(instructions, index + 1))
        elif op in _CELL_LOADS and name in cells:
            unused_cells.pop(name, None)
            yield Lookup("cell", name, _attributes(instructions, index + 1))
        elif op == "STORE_GLOBAL" or op == "DELETE_GLOBAL":
            yield Lookup("global", name)
        elif op == "IMPORT_NAME":
            (_, level), (_, from_list) = instructions[index - 2 : index]
            module = "." * level + name
            if type(from_list) is tuple:
                yield from (Lookup("import", module, (member,)) for member in from_list)
            else:
                yield from (Lookup("import", name) for name in (module, module.partition(".")[0]))
    # `super()` and `nonlocal` use a cell without loading it.
    yield from (Lookup("cell", name) for name in unused_cells)


def _attributes(instructions: list[_Instruction], start: int) -> tuple[str, ...]:
    end = start
    while instructions[end][0] in _ATTRIBUTE_LOADS:
        end += 1
    return tuple([name for _, name in instructions[start:end]])


def _passes_a_computed_name(instructions: list[_Instruction]) -> bool:
    """Whether any call of `getattr` or its kin is not as simple as `getattr(a.b, "c", d)`."""
    for index, (op, name) in enumerate(instructions):
        if (op in _GLOBAL_LOADS or op in _ATTRIBUTE_LOADS) and name in _BY_NAME:
            start = index + 2 + len(_attributes(instructions, index + 2))
            (op, text), second, third = [*instructions[start:][:3], *[("END", None)] * 3][:3]
            is_literal = op == "LOAD_CONST" and type(text) is str
            if not (is_literal and (second == ("CALL", 2) or third == ("CALL", 3))):
                return True
    return False
