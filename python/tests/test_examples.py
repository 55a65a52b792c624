"""The examples and the manual, run as a user would, and what happens in a notebook."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from conftest import command, python, returns, write
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

import qsweep

EXAMPLES = Path(__file__).parents[1] / "examples"
MANUAL = Path(__file__).parents[2] / "docs" / "python.md"


def mean_return(folder, arm):
    values = returns(qsweep.load(folder), arm)
    return sum(values) / len(values)


def test_munchausen():
    assert "Munchausen" in python(shutil.copy(EXAMPLES / "munchausen.py", ".")).stdout
    # Random play gets about -500.
    assert mean_return("results/munchausen", "munchausen") > -300


def test_mellowmax():
    command("sweep", EXAMPLES / "mellowmax.toml")
    # Random play gets about 22.
    assert mean_return("results/mellowmax", "mellowmax") > 50


def test_the_pytorch_agent():
    pytest.importorskip("torch")
    python(shutil.copy(EXAMPLES / "torch_agent.py", "."))
    assert mean_return("results/dropout", "plain") > 30


def test_the_manual():
    script = ""
    commands = []
    for language, name, text in re.findall(r"```(\w+)(?: file=(\S+))?\n(.*?)```", MANUAL.read_text(), re.DOTALL):
        if name:
            write(name, text)
        elif language == "python":
            script += text
        else:
            commands += [line.split()[2:] for line in text.splitlines() if line.startswith("$ qsweep")]
    write("manual.py", script)
    python("manual.py")
    assert list(Path("results/corridor/paper").glob("*.pdf"))
    assert [command(*arguments).stdout != "" for arguments in commands] == [True, True]


def outputs(notebook):
    NotebookClient(notebook, timeout=600, kernel_name="python3").execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_class_notebook():
    shown = outputs(nbformat.read(EXAMPLES / "class.ipynb", 4))
    assert [output for output in shown if output.output_type == "stream"] == []
    pages = [output.data.get("text/html", "") for output in shown]
    assert any("Does caution help?" in page and "data:image/png" in page for page in pages)
    assert any("Reusing 20 runs" in page for page in pages)


def test_a_notebooks_agent_fails_with_its_own_line():
    source = """
        import qsweep

        class Agent:
            def values(self):
                return [0, 0]

            def learn(self, reward):
                return reward / 0

        qsweep.sweep({"seeds": 1, "env.name": "CartPole-v1", "arm.a.algorithm": Agent})
    """
    with pytest.raises(CellExecutionError) as caught:
        outputs(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)]))
    assert re.search(r"ZeroDivisionError.*\n.*line \d+, in learn\n *return reward / 0", caught.value.evalue)
