"""The `jitkit` command, as the wheel installs it."""

import signal
import sys

from jitkit import _native


def main() -> int:
    # The command does not return to the interpreter until it ends, so Python could not act on it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["jitkit", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
