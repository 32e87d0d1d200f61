"""What this release's opcodes are, and what the samples say of each instruction."""

import dis
import opcode
import sys
from collections.abc import Iterator
from types import CodeType

from jitkit._text import readable

#: A family, a counter, the samples, and for a finding: its file, line, instruction and state.
Row = tuple[str, str, int, tuple[str, int, str, str] | None]

_NAMES: list[str] = dis._all_opname  # type: ignore[attr-defined]
# These have other forms too, but no guard that the program's data can fail.
_FAMILIES: dict[str, list[str]] = {
    family: forms
    for family, forms in vars(opcode)["_specializations"].items()
    if family not in ("RESUME", "JUMP_BACKWARD", "LOAD_CONST", "LOAD_FAST", "STORE_FAST")
    and (sys.version_info >= (3, 12) or f"{family}_ADAPTIVE" in forms)
}

# An instruction keeps falling back if it did so after this many of its samples, and this share.
_MIN_MISSES, _MIN_MISS_SHARE = 2, 0.25


def states() -> bytes:
    """A letter for each opcode, as the sampler takes them."""
    letters: dict[str, str] = {}
    for family, forms in _FAMILIES.items():
        letters |= {form: "G" if form.endswith("_ADAPTIVE") else "S" for form in forms}
        letters[family] = "G" if sys.version_info >= (3, 12) else "W"
    return "".join(letters.get(name, "-") for name in _NAMES[:256]).encode()


def warming_counters() -> list[int]:
    """The values that a counter takes before its instruction first tries to specialize."""
    if sys.version_info < (3, 12):
        return []
    else:
        counters = set()
        probe = lambda number: number + number  # noqa: E731
        offset = next(it.offset for it in dis.get_instructions(probe) if it.opname == "BINARY_OP")
        for _ in range(100):
            word = probe.__code__._co_code_adaptive[offset : offset + 4]  # type: ignore[attr-defined]
            if _NAMES[word[0]] != "BINARY_OP":
                return list(counters)
            counters.add(int.from_bytes(word[2:], sys.byteorder))
            probe(1)
        raise RuntimeError("this Python does not specialize at all")


def rows(sites: list[tuple[CodeType, int, list[int], bytes]]) -> Iterator[Row]:
    # Equal code objects may be from different files, and have different samples.
    listings: dict[int, dict[int, dis.Instruction]] = {}
    for code, offset, (hits, misses, generic, warming), forms in sites:
        if id(code) not in listings:
            listings[id(code)] = {it.offset: it for it in dis.get_instructions(code)}
        listing = listings[id(code)]
        # While a call returns, its caller may point into the cache that follows the instruction.
        if offset not in listing or listing[offset].opname not in _FAMILIES:
            continue
        instruction = listing[offset]
        is_falling_back = misses >= max(_MIN_MISSES, _MIN_MISS_SHARE * (hits + misses))
        reason = "" if forms else _reason(instruction, listing)
        generic_state = f"not specialized{reason}"
        # Where it can never succeed, 3.11 goes back to the opcode that the compiler wrote.
        if sys.version_info < (3, 12) and reason and _is_quickened(code):
            generic, warming = generic + warming, 0
        found = [
            ("hit", hits, None),
            ("miss", misses, _falling_back(forms) if is_falling_back else None),
            # In 3.11, an instruction that falls back is generic for a while each time.
            ("deferred", generic, _falling_back(forms) if is_falling_back else generic_state),
            # Otherwise it has run just once or twice, and the time is that of what it called.
            ("unquickened", warming if warming and _is_in_while(offset, listing) else 0, _IN_WHILE),
        ]
        line = (instruction.positions and instruction.positions.lineno) or code.co_firstlineno
        for counter, samples, state in found:
            if samples:
                finding = (code.co_filename, line, _label(instruction), state) if state else None
                yield instruction.opname.lower(), counter, samples, finding


def _label(instruction: dis.Instruction) -> str:
    name = instruction.opname
    if instruction.opcode in dis.hasname:
        return f"{name} ({readable(instruction.argval)})"
    return f"{name} ({instruction.argrepr})" if name in ("BINARY_OP", "COMPARE_OP") else name


def _falling_back(forms: bytes) -> str:
    return "keeps falling back from " + " and ".join(sorted(_NAMES[form] for form in forms))


_IN_WHILE = "not specialized: in Python 3.11, a while loop does not warm its function up"


def _is_in_while(offset: int, listing: dict[int, dis.Instruction]) -> bool:
    """Only Python 3.11 has these jumps."""
    ends = (jump for jump in listing.values() if jump.opname.startswith("POP_JUMP_BACKWARD_IF"))
    return any(end.argval <= offset < end.offset for end in ends)


def _is_quickened(code: CodeType) -> bool:
    return any(it.opname == "RESUME_QUICK" for it in dis.get_instructions(code, adaptive=True))


def _reason(instruction: dis.Instruction, listing: dict[int, dis.Instruction]) -> str:
    """Why it did not specialize, where the bytecode and the release leave only one answer.

    Operands are never looked at. Each rule holds for the releases whose specializer it describes.
    """
    name, version = instruction.opname, sys.version_info[:2]
    if version > (3, 14):
        return ""
    if name == "BINARY_OP":
        operator = instruction.argrepr.removesuffix("=")
        never = ["%", "//", "**", "<<", ">>", "@", *(["/", "&", "|", "^"] * (version < (3, 14)))]
        if operator in never:
            return f": this Python has no specialized form of {operator}"
    if name == "COMPARE_OP" and version == (3, 11):
        following = next(later for later in listing.values() if later.offset > instruction.offset)
        if following.opname == "EXTENDED_ARG":
            return ": Python 3.11 specializes no comparison before EXTENDED_ARG, as in a long jump"
        if not following.opname.endswith(("WARD_IF_TRUE", "WARD_IF_FALSE")):
            return ": Python 3.11 specializes a comparison only before a conditional jump"
    if name == "CONTAINS_OP":
        return ": the container's type is not exactly dict, set or frozenset"
    # In 3.11 it is also generic for a while after it has fallen back, as from a tuple to a list.
    if name == "UNPACK_SEQUENCE" and version > (3, 11):
        return ": the value is not exactly a tuple or a list of that length"
    return ""
