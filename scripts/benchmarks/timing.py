"""Timers for qsweep, and tables of their ratios."""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

CORES = sorted(os.sched_getaffinity(0))
STEPS = 10_000

# Trains once and returns the steps per second.
Timer = Callable[[], float]


def pinned(cores: int) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, CORES[-cores:]))]


def run(command: list[str], folder: str | Path | None = None) -> str:
    """The command's standard error."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stderr


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n| --- |{' ---: |' * (len(columns) - 1)}", flush=True)


def fastest(timers: list[Timer]) -> Timer:
    return max(timers, key=lambda timer: timer())


class Bench:
    def __init__(self, binary: str, rounds: int) -> None:
        self.binary = binary
        self.rounds = rounds

    def ours(
        self,
        seeds: int,
        *options: str,
        experiment: str = "cartpole",
        arm: str = "dqn-target",
        steps: int = STEPS,
        cores: int = 1,
    ) -> Timer:
        """An experiment's arm, trained for a fixed number of steps. `KEY=VALUE` options are set."""
        settings = [f"run.steps={steps}", "run.stop_when_solved=false", "measure=mean_return"]
        settings += [each if each.startswith("env.") else f"arm.{arm}.{each}" for each in options if each[0] != "-"]
        command = [*pinned(cores), self.binary, "sweep", experiment, f"--arm={arm}", f"--seeds={seeds}"]
        command += [f"--python={sys.executable}", *(f"--set={each}" for each in settings)]
        command += [each for each in options if each[0] == "-"]

        def timer() -> float:
            with tempfile.TemporaryDirectory() as folder:
                start = time.perf_counter()
                run([*command, "--out", folder])
                seconds = time.perf_counter() - start
                with open(Path(folder, "runs.csv")) as file:
                    runs = list(csv.DictReader(file))
            if any(each["diverged"] == "true" for each in runs):
                raise SystemExit(f"a run diverged, and so stopped training: {command}")
            return sum(int(each["steps"]) for each in runs) / seconds

        return timer

    def network(self, hidden: list[int], batch: int, seeds: int, *options: str, steps: int = STEPS) -> Timer:
        return self.ours(seeds, f"hidden={json.dumps(hidden)}", f"batch_size={batch}", *options, steps=steps)

    def medians(self, *timers: Timer) -> list[float]:
        rounds = [[timer() for timer in timers] for _ in range(self.rounds)]
        return [statistics.median(column) for column in zip(*rounds, strict=True)]

    def versus(self, name: str, ours: Timer, *others: Timer | None) -> None:
        """Prints a row with our rate, and each other's rate and ratio."""
        own, *rates = self.medians(ours, *filter(None, others))
        remaining = iter(rates)
        cells = [f"{(rate := next(remaining)):,.0f} | {own / rate:.2f}" if other else " | " for other in others]
        print(f"| {name} | {own:,.0f} | {' | '.join(cells)} |", flush=True)

    def relative(self, title: str, timers: dict[str, Timer]) -> None:
        """Prints a table of rates, each with its time per step as a multiple of the first's."""
        heading(title, "qsweep", "Time per step")
        rates = self.medians(*timers.values())
        for name, rate in zip(timers, rates, strict=True):
            print(f"| {name} | {rate:,.0f} | {rates[0] / rate:.2f} |", flush=True)
