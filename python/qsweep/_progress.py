"""Progress where standard error would not do: in a notebook, or nowhere."""

from __future__ import annotations

import contextlib
import html
import sys
import time
from collections.abc import Iterator
from typing import Any

from ._errors import warn

SECONDS_BETWEEN_UPDATES = 0.25


class Display:
    """Shows nothing but warnings."""

    def remark(self, text: str) -> None:
        if text.startswith("warning: "):
            warn(text.removeprefix("warning: "))

    def progress(self, share: float, text: str) -> None:
        pass

    def close(self) -> None:
        pass


class NotebookDisplay(Display):
    """One output of the cell, with the remarks so far and a bar."""

    def __init__(self) -> None:
        self.remarks: list[str] = []
        self.handle: Any = None
        self.next_update = 0.0

    def remark(self, text: str) -> None:
        if text.startswith("warning: "):
            super().remark(text)
        else:
            self.remarks.append(text)
            self.show(self.remarks)

    def progress(self, share: float, text: str) -> None:
        if time.monotonic() >= self.next_update:
            self.next_update = time.monotonic() + SECONDS_BETWEEN_UPDATES
            self.show([*self.remarks, text], f'<progress value="{share:.3f}"></progress>')

    def close(self) -> None:
        if self.handle:
            self.show(self.remarks)

    def show(self, lines: list[str], bar: str = "") -> None:
        from IPython.display import display

        text = "\n".join(lines)
        forms = {"text/plain": text, "text/html": f"<pre>{html.escape(text)}</pre>{bar}"}
        if self.handle:
            self.handle.update(forms, raw=True)
        else:
            self.handle = display(forms, raw=True, display_id=True)


@contextlib.contextmanager
def shown(is_wanted: bool) -> Iterator[Display | None]:
    """None stands for standard error, on which qsweep writes as the command does."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if is_wanted and not hasattr(shell, "kernel"):
        yield None
    else:
        with contextlib.closing(NotebookDisplay() if is_wanted else Display()) as display:
            yield display
