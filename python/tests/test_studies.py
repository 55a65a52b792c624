"""`sweep`, `load`, `report` and `compare`."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import command, small, write

import qsweep

TABLES = ["runs", "summary", "comparisons", "curves"]
TWO_TABLES = small("FrozenLake-v1", 4, a={"algorithm": "q-learning"}, b={"algorithm": "sarsa"})


def test_a_dict_gives_the_bytes_of_the_command():
    write(
        "same.toml",
        """
        seeds = 3
        env.name = "CartPole-v1"
        run.steps = 2000
        arm.a = { algorithm = "dqn", hidden = [8, 8], grid.learning_rate = [0.001, 0.01] }
        arm.b = { algorithm = "random" }
        """,
    )
    printed = command("sweep", "same.toml").stdout
    arm = {"algorithm": "dqn", "hidden": (8, np.int64(8)), "grid.learning_rate": np.array([0.001, 0.01]), "loss": None}
    experiment = {"title": "same", "env.name": "CartPole-v1", "run": {"steps": 2000}, "arm.a": arm}
    study = qsweep.sweep(experiment, Path("dict"), seeds=range(3), set={"arm.b": {"algorithm": "random"}}, threads=1)
    assert printed.startswith(study.verdict)
    for name in TABLES:
        file = Path(f"results/same/{name}.csv")
        assert Path(f"dict/{name}.csv").read_bytes() == file.read_bytes()
        pd.testing.assert_frame_equal(getattr(study, name), pd.read_csv(file), check_dtype=False)


def test_a_second_call_trains_only_what_is_new():
    first = qsweep.sweep("maze", seeds=3)
    second = qsweep.sweep("maze", seeds=5)
    assert (first.trained, second.trained, second.reused) == (3, 2, 3)
    assert (len(first.runs), len(second.runs)) == (3, 5)
    assert qsweep.sweep("maze", seeds=5, fresh=True).trained == 5


def test_load_gives_the_same_study_and_writes_nothing():
    study = qsweep.sweep(TWO_TABLES, "out")
    os.remove("out/runs.csv")
    before = {path: path.stat().st_mtime_ns for path in Path("out").rglob("*")}
    loaded = qsweep.load("out")
    assert (loaded.verdict, loaded.figures) == (study.verdict, study.figures)
    pd.testing.assert_frame_equal(loaded.runs, study.runs)
    assert {path: path.stat().st_mtime_ns for path in Path("out").rglob("*")} == before
    with pytest.raises(qsweep.BadInput, match="nowhere"):
        qsweep.load("nowhere")


def test_report_adds_files():
    with pytest.raises(AttributeError, match="episodes_csv=True"):
        _ = qsweep.sweep(TWO_TABLES, "out").episodes
    study = qsweep.report("out", paper=True, episodes_csv=True)
    assert study.episodes.length.sum() == 8 * 1500
    assert Path("out/paper/learning-curves-column.pdf").read_bytes().startswith(b"%PDF")
    study.figures["learning-curves"].save("curves.png")
    assert Path("curves.png").read_bytes() == Path("out/learning-curves.png").read_bytes()


def test_names_stay_text():
    arms = {name: {"algorithm": "random"} for name in ["NA", "0.10", "<b>"]}
    study = qsweep.sweep(small("FrozenLake-v1", 2, 100, **arms))
    assert study.runs.arm.unique().tolist() == list(arms)
    assert "<b>" not in study._repr_html_()


def test_compare_takes_a_table():
    scores = pd.DataFrame({"variant": ["old"] * 5 + ["new"] * 5, "seed": [*range(5)] * 2})
    scores["score"] = [1, 2, 3, 4, 5, 11, 13, 12, 15, 14]
    for table in scores, scores.set_index(["variant", "seed"]), scores.set_index("seed", drop=False):
        study = qsweep.compare(table, columns={"arm": "variant"}, baseline="old")
        assert study.comparisons.loc[0, ["arm", "estimate", "verdict"]].tolist() == ["new", 10, "better"]
    assert qsweep.load("results/compare").comparisons.estimate[0] == 10
    with pytest.raises(qsweep.BadInput, match="^table.csv"):
        qsweep.compare(scores[["variant"]])


@pytest.mark.parametrize(
    ("experiment", "words"),
    [
        ("cartpol", "cartpole"),
        (small(a={"learning_rat": 0.1}), "learning_rate"),
        (small(a={"hidden": {8}}), r"`arm.a.hidden`: an experiment cannot hold \{8\}"),
        (small(a={"tune.discount": [0.9], "tune": {"discount": [0.5]}}), "`arm.a.tune.discount`: it is given twice"),
        ({"arm": {1: {}}}, "a key must be text"),
        ({"seeds": 2**70}, "`seeds`"),
        (7, "a dict, a path or a built-in name"),
    ],
)
def test_bad_input_is_an_exception_and_writes_nothing(experiment, words):
    with pytest.raises(qsweep.BadInput, match=words):
        qsweep.sweep(experiment)
    assert os.listdir() == []


def test_notes_become_warnings_at_the_callers_line(capfd):
    with pytest.warns(UserWarning, match="epsilon_decay_steps") as caught:
        arm = {"algorithm": "q-learning", "epsilon_schedule": "harmonic", "epsilon_decay_steps": 5}
        qsweep.sweep(small("FrozenLake-v1", a=arm), progress=False)
    assert caught[0].filename == __file__
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
@pytest.mark.parametrize("is_command", [False, True])
def test_an_interrupt_keeps_the_finished_runs(is_command):
    call = "import qsweep\ntry: qsweep.sweep(seeds=100_000, threads=1)\nexcept KeyboardInterrupt: exit(130)"
    arguments = ["-m", "qsweep", "sweep", "--seeds=100000", "--threads=1"] if is_command else ["-c", call]
    with subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, text=True) as process:
        finished = next(count for line in process.stderr if (count := line.split("/")[0]).isdigit() and int(count))
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert len(qsweep.load("results/cartpole").runs) >= int(finished)


def test_the_example_in_the_help_runs():
    example = qsweep.__doc__.split("\n\nAn experiment")[0].split("\n", 1)[1]
    for usual, short in [('"seeds": 50', '"seeds": 2'), ("30_000", "1200"), ('"runs": 60', '"runs": 8')]:
        example = example.replace(usual, short)
    write("example.py", example)
    scope = {}
    exec(Path("example.py").read_text(), scope)
    assert set(scope["study"].tuning.arm) == {"dqn", "mine"}
    assert list(Path("results/mine/paper").glob("*.pdf"))
