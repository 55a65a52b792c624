"""The functions that do what the commands of the same names do."""

from __future__ import annotations

import operator
import os
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native, _progress
from ._errors import BadInput, with_short_tracebacks
from ._experiment import Experiment, Request
from ._run import Run
from ._study import Study

if TYPE_CHECKING:
    import pandas

MOST_THREADS = 1024
LARGEST_NUMBER = 2**63 - 1


@with_short_tracebacks
def sweep(
    experiment: Experiment = "cartpole",
    out: str | os.PathLike[str] | None = None,
    *,
    threads: int | None = None,
    seeds: int | range | None = None,
    set: Mapping[str, Any] | None = None,
    fresh: bool = False,
    paper: bool = False,
    episodes_csv: bool = False,
    run_curves: bool = False,
    progress: bool = True,
) -> Study:
    """Trains every arm on every seed, writes the report, and gives the study.

    experiment: a dict shaped like the TOML file, the path of such a file, or a built-in name.
    out: the results folder; by default results/NAME, and results/experiment for a dict. Its stored runs are reused.
    threads: by default one for each core. The results do not depend on it.
    seeds: a count or a range, in place of the experiment's.
    set: changes to the experiment by dotted key, such as {"arm.dqn.td_target": my_rule}.
    fresh: train everything again, whatever is stored.
    paper: also write paper/, with each figure as PDF.
    episodes_csv, run_curves: also give the tables `episodes` and `run_curves`.
    progress: show how far training has come.

    After a KeyboardInterrupt, the same call goes on from where this one stopped.
    """
    request = Request(experiment, {**(set or {}), **({} if seeds is None else {"seeds": seeds})})
    with request.program.at_work(), _progress.shown(progress) as display:
        writing = _writing(threads, paper, episodes_csv, run_curves, display)
        return Study(**_native.sweep(request, None if out is None else _path(out), fresh, writing))


@with_short_tracebacks
def train(
    experiment: Experiment = "cartpole",
    arm: str | None = None,
    seed: int | None = None,
    *,
    env: str | None = None,
    set: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> Run:
    """Trains one run, the very same as in the sweep, and gives its episodes and its policy. It stores nothing.

    arm, env: as the columns of `Study.runs` have them. Each is needed only if there are several.
    seed: by default the experiment's first.

    For a tuned arm, the experiment is the file tuned.toml in the results folder.
    """
    request = Request(experiment, set or {})
    with request.program.at_work(), _progress.shown(progress) as display:
        return Run(**_native.train(request, arm, env, _whole("seed", seed, 0, LARGEST_NUMBER), display))


@with_short_tracebacks
def load(folder: str | os.PathLike[str]) -> Study:
    """Gives the study in a results folder, from the runs that are stored there. It changes nothing in the folder."""
    with tempfile.TemporaryDirectory() as scratch:
        found = _native.load(_path(folder), Path(scratch))
        found["files"] += [_path(folder) / name for name in ("episodes.csv", "run-curves.csv")]
        return Study(**found)


@with_short_tracebacks
def report(
    folder: str | os.PathLike[str],
    *,
    paper: bool = False,
    episodes_csv: bool = False,
    run_curves: bool = False,
    threads: int | None = None,
) -> Study:
    """Writes the report of a results folder again, without training. The options are those of `sweep`."""
    with _progress.shown(True) as display:
        return Study(**_native.report(_path(folder), _writing(threads, paper, episodes_csv, run_curves, display)))


@with_short_tracebacks
def compare(
    results: pandas.DataFrame | str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    out: str | os.PathLike[str] = "results/compare",
    *,
    pattern: str | None = None,
    metric: str | None = None,
    columns: Mapping[str, str] | None = None,
    budget: int | None = None,
    lower_is_better: bool = False,
    baseline: str | None = None,
    margin: float | None = None,
    paper: bool = False,
) -> Study:
    """Gives the same statistics and figures for results that other tools made.

    results: folders or files of logs, or a table with the columns arm and score, and optionally env, seed and step.
    pattern: where a log's path has {arm}, {seed} and {env}, such as "{arm}/seed{seed}/**".
    metric: the tag or column to score; by default the return.
    columns: the columns that have other names, by role, such as {"arm": "variant"}.
    budget: cut every run to this many steps, or episodes if it counts those.
    baseline: the arm that the others are compared with; by default the first.
    margin: a difference smaller than this does not matter.
    """
    reading = {
        "pattern": pattern,
        "metric": metric,
        "columns": [f"{role}={name}" for role, name in (columns or {}).items()],
        "budget": _whole("budget", budget, 1, LARGEST_NUMBER),
        "lower_is_better": lower_is_better,
        "baseline": baseline,
        "margin": margin,
    }
    with tempfile.TemporaryDirectory() as scratch, _progress.shown(True) as display:
        paths = _as_paths(results, Path(scratch, "table.csv"))
        try:
            return Study(**_native.compare(paths, _path(out), reading, _writing(None, paper, False, False, display)))
        except BadInput as error:
            raise BadInput(str(error).replace(scratch + os.sep, "")) from None


def _as_paths(results: Any, table_file: Path) -> list[Path]:
    if "pandas" in sys.modules and isinstance(results, sys.modules["pandas"].DataFrame):
        # After `groupby`, the arm and the seed are in the index.
        results.to_csv(table_file, index=any(name not in (None, *results.columns) for name in results.index.names))
        return [table_file]
    paths = [_path(path) for path in ([results] if isinstance(results, str | os.PathLike) else results)]
    if not paths:
        raise BadInput("there is nothing to compare: the list of paths is empty")
    return paths


def _path(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))


def _writing(
    threads: int | None, paper: bool, episodes_csv: bool, run_curves: bool, display: _progress.Display | None
) -> dict[str, Any]:
    return {
        "threads": _whole("threads", threads, 1, MOST_THREADS),
        "paper": paper,
        "episodes_csv": episodes_csv,
        "run_curves": run_curves,
        "display": display,
    }


def _whole(name: str, value: Any, least: int, most: int) -> int | None:
    if value is None:
        return None
    number = int(value) if isinstance(value, float) and value.is_integer() else value
    if not hasattr(number, "__index__") or not least <= number <= most:
        limit = f"from {least}" + (f" to {most}" if most < LARGEST_NUMBER else " up")
        raise BadInput(f"`{name}`: expected a whole number {limit}, found {value!r}")
    return operator.index(number)
