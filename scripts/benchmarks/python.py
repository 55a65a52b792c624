"""The Python package, which must be installed for the interpreter that runs this."""

import sys
import tempfile
import time
from pathlib import Path

from .timing import STEPS, Bench, Timer, heading, pinned, run

EXAMPLES = Path(__file__).parents[2] / "python" / "examples"
SEEDS = 100


def package(bench: Bench) -> None:
    command = Path(sys.executable).with_name("qsweep")
    if not command.exists():
        raise SystemExit(f"this section needs the Python package: {sys.executable} -m pip install .")
    packaged = Bench(str(command), bench.rounds)

    def training(arm: str, rule: str | None = None, cores: int = 1) -> Timer:
        """Leaves out what one very short run takes too: starting, compiling and drawing."""
        options = [f"--set=module_folder={EXAMPLES}", f"td_target={rule}:{rule}"] if rule else []
        seeds = SEEDS * cores
        whole = packaged.ours(seeds, *options, arm=arm, cores=cores)
        start = packaged.ours(2, *options, arm=arm, steps=100, cores=cores)
        return lambda: seeds * STEPS / (seeds * STEPS / whole() - 200 / start())

    mellowmax = training("dqn", "mellowmax")
    timers = {
        "Built-in baseline": training("dqn-target"),
        "Mellowmax, no target network": mellowmax,
        "Munchausen": training("dqn-target", "munchausen"),
    }
    bench.relative("TD target, once compiled", timers)
    heading("Work", "Two cores", "One core", "Ratio")
    bench.versus("Mellowmax, once compiled", training("dqn", "mellowmax", cores=2), mellowmax)

    rule = [
        "--seeds=2",
        "--set=run.episodes=5",
        f"--set=module_folder={EXAMPLES}",
        "--set=arm.dqn.td_target=mellowmax:mellowmax",
    ]
    programs = {
        "The binary's `qsweep sweep --seeds 20`": [bench.binary, "sweep", "--seeds=20"],
        "The package's command": [packaged.binary, "sweep", "--seeds=20"],
        "`qsweep.sweep(seeds=20)`": [sys.executable, "-c", "import qsweep; qsweep.sweep(seeds=20)"],
        "The same, and a table": [sys.executable, "-c", "import qsweep; qsweep.sweep(seeds=20).runs"],
        "Two short runs of mellowmax, with its compilation": [packaged.binary, "sweep", "--arm=dqn", *rule],
    }
    heading("A whole process on two cores", "Seconds")
    for name, seconds in zip(programs, bench.medians(*map(stopwatch, programs.values())), strict=True):
        print(f"| {name} | {seconds:.2f} |", flush=True)


def stopwatch(command: list[str]) -> Timer:
    """Gives the seconds that the command takes in an empty folder."""

    def timer() -> float:
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            run([*pinned(2), *command], folder)
            return time.perf_counter() - start

    return timer
