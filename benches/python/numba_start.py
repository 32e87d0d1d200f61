"""Times the cold and warm starts of real Numba programs, as they are and under JITKIT_NUMBA=all.

It needs the workloads' packages. Times are CPU seconds of a whole process. The floor is jitkit's
warm start without all that it spends in jitkit or under Numba's compiler lock, which leaves the
imports and the work itself.
"""

import argparse
import json
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Any, NamedTuple

from figures import report

WORKLOADS = [
    *("stumpy_motifs", "galois_codes", "quantecon_models", "librosa_features", "pandas_rows"),
    *("numbastats_fit", "numbagg_windows", "sparse_algebra", "resampy_rates", "antropy_measures"),
]
SIDES = ["stock", "jitkit"]


class Start(NamedTuple):
    seconds: float
    peak_kib: int
    output: str
    seconds_above_the_floor: float
    lowered: int


def observe(script: str, side: str, mode: str) -> None:
    """Run `script` in this process, and then print what its compiler did."""
    from numba.core import event

    class Observer(event.Listener):
        seconds, depth, lowered = 0.0, 0, 0

        def on_start(self, it: Any) -> None:
            if it.kind == "numba:run_pass":
                self.lowered += "_lowering" in it.data["name"] and "native" in it.data["name"]
                return
            self.seconds -= time.thread_time() * (self.depth == 0)
            self.depth += 1

        def on_end(self, it: Any) -> None:
            if it.kind != "numba:run_pass":
                self.depth -= 1
                self.seconds += time.thread_time() * (self.depth == 0)

    def load(entry_point: Any, stock: Any = EntryPoint.load) -> Any:
        if entry_point.group != "numba_extensions":
            return stock(entry_point)
        # Numba imports these in its first compile, and imports belong to the floor.
        observer.seconds += time.thread_time() * (observer.depth > 0)
        stock(entry_point)()
        observer.seconds -= time.thread_time() * (observer.depth > 0)
        return lambda: None

    observer = Observer()
    EntryPoint.load = load
    for kind in ("numba:compiler_lock", "numba:run_pass"):
        event.register(kind, observer)
    if side == "jitkit":
        observer.seconds -= time.thread_time()
        __import__("jitkit.numba").numba.install(all=mode == "all")
        observer.seconds += time.thread_time()
    runpy.run_path(script, run_name="__main__")
    print(json.dumps([observer.seconds, observer.lowered]))


def start(script: Path, side: str, folder: Path, mode: str = "all") -> Start:
    ignored = ("JITKIT_", "PYTHONDONTWRITEBYTECODE")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(ignored)} | {
        "NUMBA_CACHE_DIR": str(folder / side),
        # Idle threads that spin would count as work.
        "OMP_WAIT_POLICY": "passive",
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = [sys.executable, __file__, f"--observe={side}", f"--mode={mode}", str(script)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as child:
        *output, observed = child.stdout.read().splitlines() if child.stdout else []
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{script} failed under {side}")
    seconds = usage.ru_utime + usage.ru_stime
    return Start(seconds, usage.ru_maxrss, "\n".join(output), *json.loads(observed))


class Outcome(NamedTuple):
    #: How many times faster it starts warm, and how many functions that lowers.
    gain: float
    lowered: int
    #: The peaks of memory, to stock's.
    warm_memory: float
    cold_memory: float


def compare(script: Path, colds: int, warms: int, mode: str) -> Outcome:
    """Report on a workload."""
    starts = defaultdict[tuple[str, str], list[Start]](list)
    for _ in range(colds):
        with tempfile.TemporaryDirectory() as folder:
            # The sides take turns, so that a drift in the machine's speed falls on both.
            for kind in ["cold"] + ["warm"] * warms:
                for side in SIDES:
                    starts[kind, side].append(start(script, side, Path(folder), mode))
    if len(outputs := {it.output for each in starts.values() for it in each}) != 1:
        sys.exit(f"the runs of {script} disagree: {outputs}")

    name = f"numba/{script.stem.partition('_')[0]}"
    best = {key: min(each) for key, each in starts.items()}
    for (kind, side), it in best.items():
        report(f"{name}/{kind}/{side}", it.seconds)
    if not best["cold", "jitkit"].lowered:
        sys.exit("a cold start lowered nothing, so this Numba's passes are not being counted")
    warm = best["warm", "jitkit"]
    report(f"{name}/floor", warm.seconds - warm.seconds_above_the_floor)
    lowered = max(it.lowered for it in starts["warm", "jitkit"])
    report(f"{name}/lowered", lowered)
    memory = (best[it, "jitkit"].peak_kib / best[it, "stock"].peak_kib for it in ("warm", "cold"))
    return Outcome(best["warm", "stock"].seconds / warm.seconds, lowered, *memory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", type=Path, nargs="*", help="by default, the ten workloads")
    parser.add_argument("--cold", type=int, default=1, help="cold starts of each side")
    parser.add_argument("--warm", type=int, default=2, help="warm starts after each cold one")
    parser.add_argument("--mode", choices=["all", "on"], default="all", help="of JITKIT_NUMBA")
    parser.add_argument("--observe", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.observe:
        return observe(str(options.scripts[0]), options.observe, options.mode)

    scripts = options.scripts or [Path(__file__).parent / f"workloads/{it}.py" for it in WORKLOADS]
    outcomes = [compare(it, options.cold, options.warm, options.mode) for it in scripts]
    report("numba/lowered", sum(it.lowered for it in outcomes))
    report("numba/mean-gain", statistics.geometric_mean(it.gain for it in outcomes))
    report("numba/worst-warm", 1 / min(it.gain for it in outcomes))
    report("numba/memory/warm", max(it.warm_memory for it in outcomes))
    report("numba/memory/cold", max(it.cold_memory for it in outcomes))


if __name__ == "__main__":
    main()
