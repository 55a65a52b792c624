"""How much of the machine this process holds."""

from __future__ import annotations

import os
import sys
import threading

# Growth past these retires the process.
SPARE_BYTES = 200 << 20
SPARE_HANDLES = 50


def peak_bytes() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def handles() -> int:
    """Open files and threads."""
    return threading.active_count() + (len(os.listdir("/dev/fd")) if os.path.isdir("/dev/fd") else 0)


class Leaks:
    def __init__(self) -> None:
        self.first: tuple[int, int] | None = None

    def have_piled_up(self) -> bool:
        """Asked between runs: whether the process holds much more than it did after the first."""
        self.first = self.first or (peak_bytes(), handles())
        return peak_bytes() > self.first[0] + SPARE_BYTES or handles() > self.first[1] + SPARE_HANDLES
