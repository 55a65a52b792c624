"""Whole commands, on small and large inputs."""

import tempfile
from pathlib import Path

from .timing import Bench, heading, pinned, run


def commands(bench: Bench) -> None:
    """Each command once on two cores, small and then large. `library` repeats the sweep before it."""
    programs = {"qsweep": bench.binary, "library": str(Path(bench.binary).parent / "examples" / "sweep_file")}
    heading("Command", "Seconds", "Cores busy", "MB")
    with tempfile.TemporaryDirectory() as folder:
        for line in [
            "qsweep list",
            "qsweep show cartpole",
            "qsweep sweep --seeds 3 --out small",
            "library small/experiment.toml small-again",
            "qsweep sweep --out default",
            "qsweep sweep --out default",
            "qsweep sweep --arm tabular --seeds 100000 --set run.stop_when_solved=true --out huge",
            "qsweep sweep layer-norm --set env.name=CartPole-v1 --set run.steps=5000 --set margin=2 --out tuned",
            "qsweep report default",
            "qsweep report default --paper",
            "qsweep report huge",
            "qsweep compare default",
            "qsweep compare huge",
            "qsweep train maze --gif maze.gif",
            "qsweep train --arm dqn --save dqn.safetensors",
            "qsweep train cleanrl --arm pqn --env CartPole-v1 --plot run.png --gif run.gif",
            "qsweep play dqn.safetensors",
            "qsweep play dqn.safetensors --episodes 100000",
        ]:
            program, *arguments = line.split()
            timed = [*pinned(2), "time", "--format=%e %U %S %M"]
            printed = run([*timed, programs[program], *arguments], folder)
            seconds, user, system, kilobytes = map(float, printed.splitlines()[-1].split())
            busy = f"{(user + system) / seconds:.2f}" if seconds >= 1 else ""
            print(f"| `{line}` | {seconds:.2f} | {busy} | {kilobytes / 1000:.0f} |", flush=True)
