"""The `qsweep` command."""

import signal
import sys

from . import _native
from ._program import Program


def main() -> None:
    # The command has its own way with Ctrl-C, and would call Python's handler as well.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    program = Program(folders=[])
    with program.at_work():
        sys.exit(_native.main(["qsweep", *sys.argv[1:]], program))


if __name__ == "__main__":
    main()
