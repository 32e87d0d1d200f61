"""Times the run after one constant of a Numba program is edited, as it is and under jitkit."""

import tempfile
from pathlib import Path

from figures import report
from numba_start import SIDES, start

EDITS = 3


def main() -> None:
    source = (Path(__file__).parent / "workloads/edited_program.py").read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        script, rounds = Path(folder, "program.py"), []
        for edit in range(1 + EDITS):
            text = source.replace("THRESHOLD = 0.5", f"THRESHOLD = 0.{5 + edit}")
            script.write_text(text, encoding="utf-8")
            rounds.append([start(script, side, Path(folder)) for side in SIDES])
    if any(stock.output != ours.output for stock, ours in rounds):
        raise SystemExit("the two sides disagree")
    for side, starts in zip(SIDES, zip(*rounds[1:], strict=True), strict=True):
        report(f"edit/{side}", min(starts).seconds)


if __name__ == "__main__":
    main()
