"""Training on built-in environments, beside JAX and candle."""

from pathlib import Path

from .timing import STEPS, Bench, Timer, fastest, heading

# CleanRL's network, made to learn at every step as the peer does.
EVERY_STEP = ["env.name=CartPole-v1", "warmup_steps=0", "update_every_steps=1", "epsilon=0.1", "epsilon_final=0.1"]
RAINBOW = ["noisy=true", "double=true", "dueling=true", "prioritized_replay=true", "return_steps=3"]
AT_ONCE = ["random_steps=0", "warmup_steps=0"]


def jax_dqn(hidden: list[int], batch: int, seed_counts: list[int], steps: int) -> Timer:
    from peers import jax_peer

    return fastest([jax_peer.compile_timer(jax_peer.dqn(steps, hidden, batch), seeds, steps) for seeds in seed_counts])


def jax_agent(work: str, seed_counts: list[int], steps: int) -> Timer:
    from peers import jax_agents, jax_peer

    train = jax_agents.Peer(work, steps).trainer()
    return fastest([jax_peer.compile_timer(train, seeds, steps) for seeds in seed_counts])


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


def agents(bench: Bench) -> None:
    def c51(*options: str) -> Timer:
        return bench.ours(3, *EVERY_STEP, "atoms=51", *options, experiment="cleanrl", arm="c51")

    pqn = bench.ours(3, "env.name=CartPole-v1", experiment="cleanrl", arm="pqn", steps=512_000)
    heading("Work", "qsweep", "JAX", "Ratio")
    bench.versus("C51", c51(), jax_agent("c51", [1, 4], 1500))
    bench.versus("QR-DQN", c51("distribution=quantile"), jax_agent("qr-dqn", [1, 4], 1000))
    bench.versus("PQN", pqn, jax_agent("pqn", [1, 4, 16], 51_200))
    bench.relative("Variant of C51", {"C51": c51(), "Noisy layers": c51("noisy=true"), "Rainbow": c51(*RAINBOW)})


def minatar(bench: Bench) -> None:
    def game(name: str, arm: str, steps: int, *options: str) -> Timer:
        return bench.ours(1, f"env.name=MinAtar/{name}-v0", *options, experiment="minatar", arm=arm, steps=steps)

    dqn = jax_agent("minatar-dqn", [1, 2], 1500)
    pqn = jax_agent("minatar-pqn", [1, 2], 40_960)
    heading("Work", "qsweep", "JAX", "Ratio")
    bench.versus("Breakout, DQN, 20,000 steps", game("Breakout", "dqn-target", 20_000, *AT_ONCE), dqn)
    bench.versus("Breakout, DQN, 200,000 steps", game("Breakout", "dqn-target", 200_000, *AT_ONCE), dqn)
    bench.versus("Breakout, PQN, 200,000 steps", game("Breakout", "pqn", 200_000), pqn)
    bench.versus("Breakout, PQN, 2,000,000 steps", game("Breakout", "pqn", 2_000_000), pqn)
    games = ["Breakout", "Asterix", "Freeway", "Seaquest", "SpaceInvaders"]
    bench.relative("DQN, 30,000 steps", {name: game(name, "dqn-target", 30_000, *AT_ONCE) for name in games})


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
    bench.relative("Variant of the baseline", timers)


def environments(bench: Bench) -> None:
    tables = ["q-learning", "sarsa", "expected-sarsa", "double-q-learning"]
    heading("Millions of steps a second", *tables, "Baseline DQN")
    for env in ["CartPole-v1", "Acrobot-v1", "MountainCar-v0", "FrozenLake-v1", "CliffWalking-v1", "Taxi-v4", "Maze"]:
        world = [f"env.name={env}", "env.reward=native"]
        timers = [bench.ours(200, *world, f"algorithm={each}", arm="new", steps=100_000) for each in tables]
        *rates, network = bench.medians(*timers, bench.ours(30, *world))
        print(f"| {env} | {' | '.join(f'{rate / 1e6:.1f}' for rate in rates)} | {network / 1e6:.2f} |", flush=True)


def threads(bench: Bench) -> None:
    heading("Work", "Two cores", "One core", "Ratio")
    bench.versus("Baseline DQN", bench.ours(150, cores=2), bench.ours(150))
