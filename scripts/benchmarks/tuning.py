"""How near the best setting tuning gets, beside Optuna's TPE, on landscapes that are first mapped in full."""

import csv
import json
import random
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from .timing import Bench, heading, run

RUNS = 300
REPEATS = 20
RATES = [0.01, 0.02, 0.035, 0.06, 0.1, 0.2, 0.35, 0.6, 0.8, 1.0]
EPSILONS = [0.003, 0.01, 0.03, 0.1, 0.2, 0.4]

# For each environment: the episodes of a run, the seeds of the map, and the choices for each key.
LANDSCAPES: dict[str, tuple[int, int, dict[str, list[float]]]] = {
    "CartPole-v1": (
        200,
        100,
        {"learning_rate": RATES, "epsilon": EPSILONS, "discount": [0.9, 0.97, 0.995], "bins": [4, 7, 10]},
    ),
    "Taxi-v4": (150, 20, {"learning_rate": RATES, "epsilon": EPSILONS, "discount": [0.3, 0.6, 0.8, 0.9, 0.99, 1.0]}),
}

Setting = tuple[float, ...]


def sweep(bench: Bench, env: str, how: str, table: str, *settings: str) -> list[dict[str, str]]:
    """A table of a sweep of Q-learning, whose keys are either a `grid` or to `tune`."""
    episodes, _, choices = LANDSCAPES[env]
    lines = [f"env.name = '{env}'", f"run.episodes = {episodes}", "measure = 'mean_return'", *settings]
    lines += ["arm.q.algorithm = 'q-learning'", *(f"arm.q.{how}.{key} = {json.dumps(choices[key])}" for key in choices)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.toml").write_text("\n".join(lines))
        run([bench.binary, "sweep", "study.toml", "--out=out"], folder)
        with open(Path(folder, "out", table)) as file:
            return list(csv.DictReader(file))


def setting_of(row: dict[str, str], env: str) -> Setting:
    return tuple(float(row[key]) for key in LANDSCAPES[env][2])


def our_choice(bench: Bench, env: str, repeat: int) -> Setting:
    rows = sweep(bench, env, "tune", "tuning.csv", "seeds = 1", f"tuning = {{ runs = {RUNS}, seed = {repeat} }}")
    return next(setting_of(row, env) for row in rows if row["chosen"] == "true")


def tpe_choice(env: str, scores: dict[Setting, list[float]], repeat: int) -> Setting:
    """Each trial gets one of the map's runs. The choices are in order, so TPE searches their places."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    choices = LANDSCAPES[env][2]
    chance = random.Random(repeat)

    def objective(trial: optuna.Trial) -> float:
        setting = tuple(values[trial.suggest_int(key, 0, len(values) - 1)] for key, values in choices.items())
        return chance.choice(scores[setting])

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=repeat))
    study.optimize(objective, n_trials=RUNS)
    return tuple(values[study.best_params[key]] for key, values in choices.items())


def tuning(bench: Bench) -> None:
    heading("Landscape", "Settings", "Best", "Median", "Noise at the best", "Shortfall of qsweep", "Shortfall of TPE")
    for env, (_, seeds, _) in LANDSCAPES.items():
        scores: dict[Setting, list[float]] = defaultdict(list)
        for row in sweep(bench, env, "grid", "runs.csv", f"seeds = {seeds}"):
            scores[setting_of(row, env)].append(float(row["mean_return"]))
        means = {setting: statistics.mean(values) for setting, values in scores.items()}
        best = max(means, key=lambda setting: means[setting])
        figures = [means[best], statistics.median(means.values()), statistics.stdev(scores[best])]
        cells = [env, str(len(means)), *(f"{figure:.1f}" for figure in figures)]
        ours = [our_choice(bench, env, repeat) for repeat in range(REPEATS)]
        theirs = [tpe_choice(env, scores, repeat) for repeat in range(REPEATS)]
        for chosen in (ours, theirs):
            shortfalls = [means[best] - means[setting] for setting in chosen]
            cells.append(f"{statistics.mean(shortfalls):.1f} ± {statistics.stdev(shortfalls) / REPEATS**0.5:.1f}")
        print(f"| {' | '.join(cells)} |", flush=True)
