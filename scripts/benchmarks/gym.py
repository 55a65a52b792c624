"""Training on environments that run in Python, beside a plain Python loop and Stable-Baselines3."""

from pathlib import Path

from .timing import Bench, Timer, heading

FOLDER = Path(__file__).parent


def gym(bench: Bench) -> None:
    from peers import plain_loop, sb3_peer

    def table(seeds: int) -> Timer:
        world = ["env.name=gym:FrozenLake-v1", "env.reward=native"]
        return bench.ours(seeds, *world, "algorithm=q-learning", arm="new", steps=20_000)

    def levers(count: int) -> Timer:
        world = ["env.name=gym:levers:Levers", f"env.module_folder={FOLDER}", f"env.kwargs.count={count}"]
        return bench.ours(30, *world, "env.reward=native", steps=5000)

    # The more runs share a trip to Python, the less it costs each.
    heading("Work", "qsweep", "Plain Python loop", "Ratio")
    for seeds in (100, 30, 1):
        bench.versus(f"Table on `gym:FrozenLake-v1`, seeds: {seeds}", table(seeds), plain_loop.steps_per_second)
    heading("Work", "qsweep", "Stable-Baselines3", "Ratio")
    cart_pole = bench.ours(30, "env.name=gym:CartPole-v1")
    bench.versus("Baseline DQN on `gym:CartPole-v1`", cart_pole, sb3_peer.steps_per_second)

    def picture(steps: int, *options: str) -> Timer:
        world = ["env.name=gym:picture:Picture", f"env.module_folder={FOLDER}", "env.reward=native"]
        layers = "convolutions=[{filters=16,size=4,stride=2},{filters=32,size=3,stride=2}]"
        return bench.ours(1, *world, layers, "hidden=[64]", *options, steps=steps)

    heading("Work", "qsweep", "candle", "Ratio")
    bench.versus("A dense 24 by 24 colour image, two convolutions", picture(6000), picture(400, "--backend=candle"))
    bench.relative("Baseline DQN in Python", {f"{count} actions": levers(count) for count in (2, 300)})
