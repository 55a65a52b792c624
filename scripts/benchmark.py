"""Times qsweep beside its peers on one pinned core, in alternating rounds, and prints medians and ratios.

    python scripts/benchmark.py [SECTION ...]

qsweep is timed as a whole process: start-up, training, storing and the report. JAX gets the best of several
seed counts, and its compilation is not counted. Needs Linux, GNU time and the packages in scripts/requirements.txt.
"""

import argparse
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

ROOT = Path(__file__).parents[1]
CORES = sorted(os.sched_getaffinity(0))
STEPS = 10_000

# Trains once and returns the steps per second.
Timer = Callable[[], float]


class Bench:
    def __init__(self, binary: str, rounds: int) -> None:
        self.binary, self.rounds = binary, rounds

    def ours(self, seeds: int, *options: str, arm: str = "dqn-target", steps: int = STEPS, cores: int = 1) -> Timer:
        """The `cartpole` experiment's arm, trained for a fixed number of steps. `KEY=VALUE` options are set."""
        settings = [f"run.steps={steps}", "run.stop_when_solved=false", "measure=mean_return"]
        settings += [each if each.startswith("env.") else f"arm.{arm}.{each}" for each in options if each[0] != "-"]
        command = ["taskset", "-c", ",".join(map(str, CORES[-cores:])), self.binary, "sweep", f"--arm={arm}"]
        command += [f"--seeds={seeds}", f"--python={sys.executable}", *(f"--set={each}" for each in settings)]
        command += [each for each in options if each[0] == "-"]

        def timer() -> float:
            with tempfile.TemporaryDirectory() as folder:
                start = time.perf_counter()
                done = subprocess.run([*command, "--out", folder], capture_output=True, text=True)
                seconds = time.perf_counter() - start
                if done.returncode != 0:
                    raise SystemExit(done.stderr)
                with open(Path(folder, "runs.csv")) as file:
                    runs = list(csv.DictReader(file))
            if any(run["diverged"] == "true" for run in runs):
                raise SystemExit(f"a run diverged, and so stopped training: {command}")
            return sum(int(run["steps"]) for run in runs) / seconds

        return timer

    def network(self, hidden: list[int], batch: int, seeds: int, *options: str, steps: int = STEPS) -> Timer:
        return self.ours(seeds, f"hidden={json.dumps(hidden)}", f"batch_size={batch}", *options, steps=steps)

    def medians(self, *timers: Timer) -> list[float]:
        rounds = [[timer() for timer in timers] for _ in range(self.rounds)]
        return [statistics.median(column) for column in zip(*rounds, strict=True)]

    def versus(self, name: str, ours: Timer, *others: Timer | None) -> None:
        own, *rates = self.medians(ours, *filter(None, others))
        remaining = iter(rates)
        cells = [f"{(rate := next(remaining)):,.0f} | {own / rate:.2f}" if other else " | " for other in others]
        print(f"| {name} | {own:,.0f} | {' | '.join(cells)} |", flush=True)


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n| --- |{' ---: |' * (len(columns) - 1)}", flush=True)


def fastest(timers: list[Timer]) -> Timer:
    return max(timers, key=lambda timer: timer())


def jax_dqn(hidden: list[int], batch: int, seed_counts: list[int], steps: int) -> Timer:
    from peers import jax_peer

    return fastest([jax_peer.compile_timer(jax_peer.dqn(steps, hidden, batch), seeds, steps) for seeds in seed_counts])


def shape_name(hidden: list[int], batch: int) -> str:
    return f"DQN {'-'.join(map(str, hidden))}, batch {batch}"


def peers(bench: Bench) -> None:
    from peers import jax_peer

    heading("Work", "qsweep", "JAX", "Ratio")
    for hidden, batch, seeds, jax_seeds, jax_steps in [
        ([32, 32], 32, 500, [4, 16, 32, 64, 128], 2500),
        ([64, 64], 64, 60, [1, 4, 16, 32], 2000),
        ([120, 84], 128, 15, [1, 4, 16], 1000),
        ([256, 256], 64, 5, [1, 2, 4], 1000),
    ]:
        theirs = jax_dqn(hidden, batch, jax_seeds, jax_steps)
        bench.versus(shape_name(hidden, batch), bench.network(hidden, batch, seeds), theirs)
    theirs = fastest([jax_peer.compile_timer(jax_peer.tabular(STEPS), seeds, STEPS) for seeds in (256, 1024, 2048)])
    bench.versus("Tabular CartPole", bench.ours(5000, arm="tabular", steps=25_000), theirs)


def shapes(bench: Bench) -> None:
    heading("Work", "qsweep", "candle", "Ratio", "JAX", "Ratio")
    for hidden, batch, seeds, steps, jax_seeds, jax_steps in [
        ([50], 32, 150, STEPS, [16, 64], 3000),
        ([100, 100, 100], 32, 6, STEPS, [1, 8], 1000),
        ([512, 512], 32, 1, 5000, [1, 2], 500),
        ([32, 32], 1, 150, STEPS, [], 0),
        ([32, 32], 20, 80, STEPS, [16, 64], 2000),
        ([32, 32], 500, 8, STEPS, [1, 8], 1000),
    ]:
        candle = bench.network(hidden, batch, 1, "--backend=candle", steps=min(steps // 5, 2000))
        jax = jax_dqn(hidden, batch, jax_seeds, jax_steps) if jax_seeds else None
        bench.versus(shape_name(hidden, batch), bench.network(hidden, batch, seeds, steps=steps), candle, jax)
    taxi = ["env.name=Taxi-v4", "env.reward=native"]
    candle = bench.network([64, 64], 32, 1, *taxi, "--backend=candle", steps=2000)
    bench.versus("Taxi, DQN 64-64, batch 32", bench.network([64, 64], 32, 12, *taxi), candle, None)


def variants(bench: Bench) -> None:
    timers = {
        "Baseline": bench.ours(40),
        "No target network": bench.ours(40, arm="dqn"),
        "Ten times as long a run": bench.ours(4, steps=10 * STEPS),
        "Squared error": bench.ours(40, "loss=squared"),
        "Gradient clipping": bench.ours(40, "max_gradient_norm=10"),
        "3-step returns": bench.ours(40, "return_steps=3"),
        "Prioritized replay": bench.ours(40, "prioritized_replay=true"),
        "Dueling heads": bench.ours(40, "dueling=true"),
        "LayerNorm": bench.ours(40, "layer_norm=true"),
        "Polyak averaging every step": bench.ours(40, "sync_every_steps=1", "sync_share=0.01"),
        "Double DQN": bench.ours(40, "double=true"),
        "Portable SIMD level": bench.ours(1, "--simd=portable"),
    }
    if "avx512" in Path("/proc/cpuinfo").read_text():
        timers["AVX2"] = bench.ours(40, "--simd=avx2")
    heading("Variant of the baseline", "qsweep", "Time per step")
    rates = bench.medians(*timers.values())
    for name, rate in zip(timers, rates, strict=True):
        print(f"| {name} | {rate:,.0f} | {rates[0] / rate:.2f} |")


def environments(bench: Bench) -> None:
    tables = ["q-learning", "sarsa", "expected-sarsa", "double-q-learning"]
    heading("Millions of steps a second", *tables, "Baseline DQN")
    for env in ["CartPole-v1", "Acrobot-v1", "MountainCar-v0", "FrozenLake-v1", "CliffWalking-v1", "Taxi-v4", "Maze"]:
        world = [f"env.name={env}", "env.reward=native"]
        timers = [bench.ours(200, *world, f"algorithm={each}", arm="new", steps=100_000) for each in tables]
        *rates, network = bench.medians(*timers, bench.ours(30, *world))
        print(f"| {env} | {' | '.join(f'{rate / 1e6:.1f}' for rate in rates)} | {network / 1e6:.2f} |", flush=True)


def gym(bench: Bench) -> None:
    from peers import sb3_peer

    heading("Work", "qsweep", "Stable-Baselines3", "Ratio")
    bench.versus(
        "Baseline DQN on `gym:CartPole-v1`", bench.ours(30, "env.name=gym:CartPole-v1"), sb3_peer.steps_per_second
    )


def threads(bench: Bench) -> None:
    heading("Work", "Two cores", "One core", "Ratio")
    bench.versus("Baseline DQN", bench.ours(150, cores=2), bench.ours(150))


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
            "library default/experiment.toml default-again",
            "qsweep sweep --out default",
            "qsweep sweep --seeds 9 --set arm.dqn.hidden=[128,128] --out uneven",
            "qsweep sweep --arm tabular --seeds 10000 --out large",
            "qsweep sweep --arm tabular --seeds 100000 --out huge",
            "qsweep report default",
            "qsweep report huge",
            "qsweep compare default",
            "qsweep compare huge",
            "qsweep train maze --gif maze.gif",
            "qsweep train --arm dqn --save dqn.safetensors",
            "qsweep train cleanrl --env CartPole-v1 --plot run.png --gif run.gif",
            "qsweep play dqn.safetensors",
            "qsweep play dqn.safetensors --episodes 100000",
        ]:
            program, *arguments = line.split()
            timed = ["taskset", "-c", ",".join(map(str, CORES[-2:])), "time", "--format=%e %U %S %M"]
            done = subprocess.run([*timed, programs[program], *arguments], cwd=folder, capture_output=True, text=True)
            if done.returncode != 0:
                raise SystemExit(done.stderr)
            seconds, user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
            busy = f"{(user + system) / seconds:.2f}" if seconds >= 1 else ""
            print(f"| `{line}` | {seconds:.2f} | {busy} | {kilobytes / 1000:.0f} |", flush=True)


SECTIONS = {section.__name__: section for section in (peers, shapes, variants, environments, gym, threads, commands)}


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
