"""`python -m jitkit.memprof`."""

import sys

if __name__ == "__main__":
    if not sys.flags.safe_path:
        del sys.path[0]  # The current folder, whose modules must not stand in for ours.
    from jitkit.memprof._command import main

    main()
