"""Reading other tools' logs: event files beside TensorBoard's own reader, and a million runs."""

import random
import shutil
import tempfile
import time
from pathlib import Path

from .timing import Bench, heading, pinned, run

EVENT_BYTES = 10**9
EVENT_RUNS = 40
RUNS = 1_000_000
# What CleanRL's DQN logs: two tags after an episode, and three every hundred steps.
TAGS = ["charts/episodic_return", "charts/episodic_length", "losses/td_loss", "losses/q_values", "charts/SPS"]


def write_events(path: Path, size: int) -> None:
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.compat.proto.summary_pb2 import Summary
    from tensorboard.summary.writer.record_writer import RecordWriter

    chance = random.Random(0)
    with open(path, "wb") as file:
        writer = RecordWriter(file)
        writer.write(Event(file_version="brain.Event:2").SerializeToString())
        step = 0
        while file.tell() < size:
            step += 100
            for tag in TAGS:
                summary = Summary(value=[Summary.Value(tag=tag, simple_value=500 * chance.random())])
                writer.write(Event(wall_time=1.7e9 + step, step=step, summary=summary).SerializeToString())


def compare(bench: Bench, path: Path) -> tuple[float, float]:
    """The seconds and the megabytes of the whole command, report included, on two cores."""
    command = [*pinned(2), "time", "--format=%e %M", bench.binary, "compare", path.name, "--out", "report"]
    seconds, kilobytes = map(float, run(command, path.parent).splitlines()[-1].split())
    return seconds, kilobytes / 1000


def events(bench: Bench, folder: Path) -> None:
    """All runs are copies of one, so TensorBoard reads only that, and its time is multiplied."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    first = folder / "events.out.tfevents.1700000000.host"
    write_events(first, EVENT_BYTES // EVENT_RUNS)
    for place in range(EVENT_RUNS):
        home = folder / f"runs/CartPole-v1__{('dqn', 'c51')[place % 2]}__{place // 2}__1700000000"
        home.mkdir(parents=True)
        shutil.copy(first, home)
    seconds, megabytes = compare(bench, folder / "runs")
    start = time.perf_counter()
    EventAccumulator(str(first), size_guidance={"scalars": 0}).Reload()
    theirs = EVENT_RUNS * (time.perf_counter() - start)
    print(
        f"| 1 GB of event files | {seconds:.1f} | {megabytes:.0f} | {theirs:.0f} | {theirs / seconds:.0f} |", flush=True
    )


def many_runs(bench: Bench, folder: Path) -> None:
    chance = random.Random(0)
    tables = {
        "A million runs, a score each": ("arm,seed,score", [""]),
        "A million runs, five logged steps each": ("arm,seed,step,return", [f"{step}000," for step in range(1, 6)]),
    }
    for name, (header, steps) in tables.items():
        with open(folder / "runs.csv", "w") as file:
            print(header, file=file)
            for place in range(RUNS):
                file.writelines(f"{'ab'[place % 2]},{place // 2},{step}{chance.gauss(100, 20):.2f}\n" for step in steps)
        seconds, megabytes = compare(bench, folder / "runs.csv")
        print(f"| {name} | {seconds:.1f} | {megabytes:.0f} | | |", flush=True)


def logs(bench: Bench) -> None:
    heading("`qsweep compare`", "Seconds", "MB", "EventAccumulator, seconds", "Ratio")
    for measure in (events, many_runs):
        with tempfile.TemporaryDirectory() as folder:
            measure(bench, Path(folder))
