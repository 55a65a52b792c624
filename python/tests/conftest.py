import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("QSWEEP_PYTHON", raising=False)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(textwrap.dedent(text))


def python(*arguments, status=0):
    # Cached bytecode would miss two edits within one second.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=environment)
    assert done.returncode == status, done.stderr
    return done


def command(*arguments, status=0):
    return python("-P" if sys.version_info >= (3, 11) else "-I", "-m", "qsweep", *arguments, status=status)


def small(env="CartPole-v1", seeds=2, steps=1500, **arms):
    """An experiment that takes a moment. An arm is a small DQN, unless it says otherwise."""
    network = {"algorithm": "dqn-target", "hidden": [16], "batch_size": 16, "warmup_steps": 50}
    arms = {name: keys if "algorithm" in keys else network | keys for name, keys in arms.items()}
    return {
        "seeds": seeds,
        "env": env if isinstance(env, dict) else {"name": env},
        "run": {"steps": steps},
        "arm": arms,
    }


def returns(study, arm):
    return study.runs[study.runs.arm == arm].mean_return.tolist()
