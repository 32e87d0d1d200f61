"""Times `jitkit stats show` on a folder of CPython dumps, against a plain Python reader.

cargo build --release -p jitkit-cli
python benches/python/stats_dumps.py target/release/jitkit

Peak memory is measured by GNU time, which must be installed.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from figures import report

FAMILIES = [
    "BINARY_SUBSCR",
    "BINARY_OP",
    "CALL",
    "COMPARE_OP",
    "CONTAINS_OP",
    "FOR_ITER",
    "LOAD_ATTR",
    "LOAD_GLOBAL",
    "STORE_ATTR",
    "STORE_SUBSCR",
    "TO_BOOL",
    "UNPACK_SEQUENCE",
]
MEMBERS = [f"{family}_{letter * 3}" for family in FAMILIES for letter in "ABCDEFGH"]
# CPython's name for each counter, and jitkit's.
COUNTERS = {
    "success": "specialization_success",
    "failure": "specialization_failure",
    "hit": "hit",
    "deferred": "deferred",
    "miss": "miss",
    "deopt": "deopt",
}


def dump(rng: random.Random) -> str:
    """Like a short run of CPython 3.13: about 950 lines and 55 KB, most of them pair counts."""

    def count() -> int:
        return int(10 ** rng.uniform(0, 5))

    lines = []
    for name in FAMILIES + MEMBERS:
        opcode = f"opcode[{name}]"
        prefix = f"    {opcode}.specialization"
        if name in FAMILIES:
            lines.append(f"{opcode}.specializable : 1")
            lines += [f"{prefix}.{counter} : {count()}" for counter in COUNTERS]
            kinds = sorted(rng.sample(range(24), 3))
            lines += [f"{prefix}.failure_kinds[{kind}] : {count()}" for kind in kinds]
        elif rng.random() < 0.15:
            lines.append(f"{prefix}.miss : {count()}")
        lines.append(f"    {opcode}.execution_count : {count()}")
        followers = rng.sample(FAMILIES + MEMBERS, rng.randint(1, 11))
        lines += [f"{opcode}.pair_count[{follower}] : {count()}" for follower in followers]
    lines += [f"Calls via PyEval_EvalFrame[{kind}] : {count()}" for kind in range(10)]
    lines += [f"Object total number {number}: {count()}" for number in range(40)]
    lines.append("Rare event (watched_globals_modification): 0")
    return "\n".join(lines) + "\n"


def read_with_python(folder: Path) -> Counter[str]:
    totals: Counter[str] = Counter()
    for path in folder.iterdir():
        with path.open() as file:
            for line in file:
                key, _, value = line.rpartition(":")
                totals[key.strip()] += int(value)
    return totals


def show(jitkit: Path, folder: Path) -> list[str]:
    return [str(jitkit), "stats", "show", str(folder), "--json"]


def check_agreement(jitkit: Path, folder: Path) -> None:
    totals = read_with_python(folder)
    families = json.loads(subprocess.check_output(show(jitkit, folder)))["families"]
    for name in FAMILIES:
        family, prefix = families[name.lower()], f"opcode[{name}].specialization."
        kinds = [n for key, n in totals.items() if key.startswith(prefix + "failure_kinds")]
        if sorted(family["failure_kinds"].values()) != sorted(kinds) or any(
            family[ours] != totals[prefix + theirs] for theirs, ours in COUNTERS.items()
        ):
            sys.exit(f"the readers disagree on {name}")


def peak_kib(command: list[str]) -> int:
    # A child of this process would start with this process's peak as its own.
    ran = subprocess.run(["time", "-f", "%M", *command], capture_output=True, check=True)
    return int(ran.stderr)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jitkit", type=Path, help="the release binary")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = show(options.jitkit, folder)
        for number in range(1, 1001):
            (folder / f"{number}.txt").write_text(dump(rng))
            if number in (100, 1000):
                report(f"dumps/{number}/peak-KiB", peak_kib(command))
        check_agreement(options.jitkit, folder)

        readers = [lambda: read_with_python(folder), lambda: subprocess.check_output(command)]
        # The readers take turns, so that a drift in the machine's speed falls on both.
        rounds = [[seconds(reader) for reader in readers] for _ in range(options.rounds)]
        python, ours = map(min, zip(*rounds, strict=True))
    report("dumps/python", python)
    report("dumps/jitkit", ours)


if __name__ == "__main__":
    main()
