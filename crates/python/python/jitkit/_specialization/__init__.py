"""`python -m jitkit.stats`: samples a program on a stock CPython. See `docs/specialization.md`.

command        the arguments, and the report at exit
instructions   what this release's opcodes are, and what the samples say of each
"""

import sys

TYPE_CHECKING = False  # Until `main` has run, any import could find one of the user's files.
if TYPE_CHECKING:
    from typing import NoReturn


def main() -> "NoReturn":
    # `-m` has put the current folder first. The program gets its own entry later.
    if not sys.flags.safe_path:
        del sys.path[0]
    from jitkit._specialization import command

    command.run(sys.argv[1:])
    sys.exit()
