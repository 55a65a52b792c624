"""A report's text, tables and figures as Python objects."""

from __future__ import annotations

import base64
import html
import io
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._errors import BadInput

if TYPE_CHECKING:
    import pandas

# These hold names, even where an arm is called 1 or NA.
NAME_COLUMNS = ("env", "arm", "baseline")
# The page has them all, in the order of their importance.
FIGURES_IN_A_NOTEBOOK = 3
WHY_LACKING = {
    "tuning.csv": "no arm was tuned",
    "episodes.csv": "pass `episodes_csv=True` to `sweep` or `report`",
    "run-curves.csv": "pass `run_curves=True` to `sweep` or `report`",
}


def read_table(contents: bytes) -> pandas.DataFrame:
    import pandas

    # Older versions would lose a number's last digit, and newer ones warn of this option.
    is_old = [int(part) for part in pandas.__version__.split(".")[:2]] < [3, 1]
    exactly: dict[str, Any] = {"float_precision": "round_trip"} if is_old else {}
    return pandas.read_csv(
        io.BytesIO(contents),
        dtype=dict.fromkeys(NAME_COLUMNS, str),
        keep_default_na=False,
        na_values=["", "NaN"],
        low_memory=False,
        **exactly,
    )


@dataclass(frozen=True)
class Figure:
    """One figure of a report. A notebook shows it."""

    name: str
    png: bytes = field(repr=False)
    svg: bytes = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a .png or .svg file. For PDF, pass `paper=True` to `sweep` or `report`."""
        contents = {".png": self.png, ".svg": self.svg}.get(Path(path).suffix.lower())
        if contents is None:
            raise BadInput(f"{path}: expected .png or .svg; for PDF files, pass `paper=True` to `sweep` or `report`")
        Path(path).write_bytes(contents)

    def _repr_png_(self) -> bytes:
        return self.png


class Study:
    """The results of `sweep`, `load`, `report` or `compare`. A notebook shows its verdict and its main figures.

    verdict: the answer and the main table, as the command prints them.
    figures: each `Figure` by name, such as "learning-curves".
    folder: the results folder, which holds report.html.
    trained, reused: how many runs were trained now, and how many were found stored.

    The tables are pandas DataFrames, with the columns of the CSV files of the same names.
    """

    def __init__(self, folder: Path, verdict: str, files: list[Path], trained: int, reused: int) -> None:
        self.folder = folder
        self.verdict = verdict.rstrip()
        self.trained = trained
        self.reused = reused
        # Read now, since the next sweep into this folder will replace them.
        self._contents = {path.name: path.read_bytes() for path in files if path.suffix == ".csv" and path.exists()}
        self._tables: dict[str, pandas.DataFrame] = {}
        self.figures = {
            path.stem: Figure(path.stem, path.read_bytes(), path.with_suffix(".svg").read_bytes())
            for path in files
            if path.suffix == ".png"
        }

    def _table(self, name: str) -> pandas.DataFrame:
        if name not in self._contents:
            raise AttributeError(f"this study has no {name}: {WHY_LACKING[name]}")
        if name not in self._tables:
            self._tables[name] = read_table(self._contents[name])
        return self._tables[name]

    @property
    def runs(self) -> pandas.DataFrame:
        """A row for each run."""
        return self._table("runs.csv")

    @property
    def summary(self) -> pandas.DataFrame:
        """Each arm's statistics, with their intervals."""
        return self._table("summary.csv")

    @property
    def comparisons(self) -> pandas.DataFrame:
        """Each arm's difference from the baseline, with its interval and its verdict."""
        return self._table("comparisons.csv")

    @property
    def curves(self) -> pandas.DataFrame:
        """The points of the figures' curves."""
        return self._table("curves.csv")

    @property
    def tuning(self) -> pandas.DataFrame:
        """A row for each candidate of a tuned arm."""
        return self._table("tuning.csv")

    @property
    def episodes(self) -> pandas.DataFrame:
        """A row for each episode, if `episodes_csv` was asked for."""
        return self._table("episodes.csv")

    @property
    def run_curves(self) -> pandas.DataFrame:
        """Each run's returns, evaluations and losses, if `run_curves` was asked for."""
        return self._table("run-curves.csv")

    def __repr__(self) -> str:
        return self.verdict

    def _repr_html_(self) -> str:
        figures = list(self.figures.values())
        parts = [f"<pre>{html.escape(self.verdict)}</pre>"]
        for figure in figures[:FIGURES_IN_A_NOTEBOOK]:
            source = f"data:image/png;base64,{base64.b64encode(figure.png).decode()}"
            parts.append(f'<img alt="{figure.name}" src="{source}" style="width: 48em; max-width: 100%">')
        if others := [figure.name for figure in figures[FIGURES_IN_A_NOTEBOOK:]]:
            parts.append(f"<p>Also in <code>.figures</code>: {', '.join(others)}.</p>")
        return "\n".join(parts)
