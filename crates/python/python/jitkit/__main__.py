"""The `jitkit` command, as the wheel installs it."""

import signal
import sys

from jitkit import _native


def main() -> int:
    # The command stays in native code until it ends, so Python's handler could not act on Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["jitkit", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
