"""Times a Numba program's cold and warm starts, under Numba's own cache and under jitkit's.

python benches/python/numba_start.py benches/python/workloads/librosa_features.py
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SIDES = {"stock": "off", "jitkit": "on"}


def run(script: Path, side: str, folder: Path) -> tuple[float, str]:
    """The CPU seconds of one run, and what it printed."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("JITKIT_")} | {
        "JITKIT_NUMBA": SIDES[side],
        "NUMBA_CACHE_DIR": str(folder / side),
        # Idle threads that spin would count as work.
        "OMP_WAIT_POLICY": "passive",
        "OPENBLAS_NUM_THREADS": "1",
    }
    before = os.times()
    output = subprocess.check_output([sys.executable, script], env=environment, text=True)
    return sum(os.times()[2:4]) - sum(before[2:4]), output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script", type=Path)
    parser.add_argument("--cold", type=int, default=2, help="cold starts of each side")
    parser.add_argument("--warm", type=int, default=3, help="warm starts after each cold one")
    options = parser.parse_args()

    times: dict[tuple[str, str], list[float]] = {}
    outputs = set()
    for _ in range(options.cold):
        with tempfile.TemporaryDirectory() as folder:
            # The sides take turns, so that a drift in the machine's speed falls on both.
            for start in ["cold"] + ["warm"] * options.warm:
                for side in SIDES:
                    seconds, output = run(options.script, side, Path(folder))
                    times.setdefault((start, side), []).append(seconds)
                    outputs.add(output)
    if len(outputs) != 1:
        sys.exit(f"the runs disagree: {outputs}")
    for start in ("cold", "warm"):
        stock, ours = (min(times[start, side]) for side in SIDES)
        print(f"{start}: stock {stock:.2f} s, jitkit {ours:.2f} s, ratio {ours / stock:.2f}")


if __name__ == "__main__":
    main()
