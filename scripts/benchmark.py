"""Times qsweep beside its peers on one pinned core, in alternating rounds, and prints medians and ratios.

    python scripts/benchmark.py [SECTION ...]

qsweep is timed as a whole process: start-up, training, storing and the report. JAX gets the best of several
seed counts, and its compilation is not counted. Needs Linux, GNU time and the packages that docs/performance.md names.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path

from benchmarks import commands, gym, logs, python, training, tuning
from benchmarks.timing import CORES, Bench

ROOT = Path(__file__).parents[1]
SECTIONS = {
    section.__name__: section
    for section in (
        training.peers,
        training.shapes,
        training.agents,
        training.minatar,
        training.variants,
        training.environments,
        training.threads,
        gym.gym,
        python.package,
        logs.logs,
        commands.commands,
        tuning.tuning,
    )
}


def build() -> str:
    command = ["cargo", "build", "--release", "-p", "runner", "--bins", "--example=sweep_file"]
    command.append("--message-format=json-render-diagnostics")
    output = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    executables = filter(None, (json.loads(message).get("executable") for message in output.splitlines()))
    return str(next(path for path in executables if Path(path).name == "qsweep"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--qsweep", help="the binary to time; default: a release build of this checkout")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown section {', '.join(unknown)}; choose from {', '.join(SECTIONS)}")
    bench = Bench(os.path.abspath(arguments.qsweep or build()), arguments.rounds)
    # Before JAX is imported, which sizes its thread pool by this.
    os.sched_setaffinity(0, CORES[-1:])
    print(f"Steps per second on one core: medians of {bench.rounds} alternating rounds.")
    for name in arguments.sections or SECTIONS:
        SECTIONS[name](bench)


if __name__ == "__main__":
    main()
