"""Agents that are Python classes, and `train`."""

import importlib.util
import random

import gymnasium
import numpy as np
import pytest
from conftest import command, returns, small, write

import qsweep


class Table:
    def __init__(self, observation_space, action_space, learning_rate=0.5):
        self.table = np.zeros((observation_space.n, action_space.n), np.float32)
        self.learning_rate = np.float32(learning_rate)

    def values(self, observation):
        return self.table[observation]

    def learn(self, observation, action, reward, next_observation, terminated, next_available):
        later = 0 if terminated else self.table[next_observation][next_available].max()
        error = reward + np.float32(0.5) * later - self.table[observation, action]
        self.table[observation, action] += self.learning_rate * error
        return error**2


class Lean:
    """Pushes the cart under the pole, and in training now and then the other way."""

    def __init__(self, observation_space, steps, slips=0.5):
        assert (observation_space.shape, steps) == ((4,), 1500)
        self.slips = slips
        self.seen = 0

    def act(self, observation, greedy):
        slips = not greedy and np.random.rand() < self.slips
        return int(observation[2] + observation[3] > 0) ^ slips

    def learn(self):
        self.seen += 1


class Breaks(Lean):
    def learn(self, reward):
        return {}[reward]


class ActsWrongly(Lean):
    def act(self):
        return 2


class NeedsMore(Lean):
    def learn(self, state):
        pass


EXPLORATION = {"epsilon": 0.2, "epsilon_final": 0.2}
BUILT_IN = {"algorithm": "q-learning", "learning_rate": 0.5, "discount": 0.5, "initial_values": [0, 0], **EXPLORATION}


@pytest.mark.parametrize("env", ["CliffWalking-v1", "gym:Taxi-v4"])
def test_q_learning_as_a_class_plays_the_built_in_episodes(env):
    study = qsweep.sweep(small(env, 3, built_in=BUILT_IN, mine={"algorithm": Table, **EXPLORATION}), episodes_csv=True)
    built_in, mine = (episodes.drop(columns="arm").values.tolist() for _, episodes in study.episodes.groupby("arm"))
    assert mine == built_in
    assert study.runs.updates.tolist() == [1500] * 6


def test_a_class_gets_seeds_tuning_and_resuming():
    experiment = small(a={"algorithm": Lean, "tune.agent_kwargs.slips": [0.1, 0.5, 0.9]}) | {"tuning.runs": 9}
    study = qsweep.sweep(experiment, "two", threads=2)
    assert study.tuning[study.tuning.chosen]["agent_kwargs.slips"].tolist() == [0.1]
    assert len(set(returns(study, "a"))) == 2
    assert qsweep.sweep(experiment, "one", threads=1).runs.equals(study.runs)
    assert qsweep.sweep(experiment, "two", seeds=3).trained == 1

    run = qsweep.train("two/tuned.toml", seed=1)
    assert run.episodes[~run.episodes.cut_off]["return"].mean() == pytest.approx(returns(study, "a")[1])
    assert run.policy.agent.seen == 1500
    assert [run.policy([0, 0, lean, 0]) for lean in (-0.1, 0.1)] == [0, 1]


class Wanders:
    """Draws from wherever a careless author might, and keeps a count in its class."""

    made = 0

    def __init__(self, action_space, uses_torch=False):
        Wanders.made += 1
        self.draws = [action_space.sample, np.random.default_rng().random, np.random.rand, random.random]
        self.offset = 0
        if uses_torch:
            import torch

            self.offset = torch.rand(1).item()

    def act(self):
        return int(Wanders.made + 10 * (self.offset + sum(draw() for draw in self.draws))) % 2

    def learn(self):
        pass


@pytest.mark.parametrize("uses_torch", [False, True])
def test_a_run_follows_from_its_seed_alone(uses_torch):
    if uses_torch and not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")
    experiment = small("gym:CartPole-v1", 2, 300, a={"algorithm": Wanders, "agent_kwargs.uses_torch": uses_torch})
    episodes = qsweep.sweep(experiment, threads=1, episodes_csv=True).episodes
    first, second = (lengths.tolist() for _, lengths in episodes.groupby("seed").length)
    assert first != second == qsweep.train(experiment, seed=1).episodes.length.tolist()


def test_evaluation_is_greedy_and_a_loss_that_is_no_number_is_divergence():
    class Diverges(Lean):
        def learn(self):
            return float("nan")

    experiment = small(a={"algorithm": Lean}, b={"algorithm": Diverges}) | {"run.evaluate_every_steps": 1500}
    study = qsweep.sweep(experiment, run_curves=True)
    assert study.runs.diverged.tolist() == [False, False, True, True]
    mean_returns = study.run_curves.query("arm == 'a'").groupby("kind")["return"].mean()
    assert mean_returns["training"] < 50 < 200 < mean_returns["evaluation"]


def test_a_file_names_a_class():
    write("agents.py", "class Left:\n    def act(self): return 0\n    def learn(self): pass")
    write("x.toml", "seeds = 2\nenv.name = 'CartPole-v1'\nrun.episodes = 5\narm.a.algorithm = 'py:agents:Left'")
    command("sweep", "x.toml")
    assert qsweep.sweep("x.toml").trained == 0
    write("agents.py", "class Left:\n    def act(self): return 1\n    def learn(self): pass")
    assert qsweep.sweep("x.toml").trained == 2


@pytest.mark.parametrize(
    ("keys", "error", "words"),
    [
        ({"algorithm": Breaks}, qsweep.Failure, r"KeyError: 1.0\n.*test_agents.py.*\n *return \{\}\[reward\]"),
        ({"algorithm": ActsWrongly}, qsweep.Failure, "an action from 0 to 1, and gave 2"),
        ({"algorithm": NeedsMore}, qsweep.BadInput, "needs `state`"),
        ({"algorithm": Lean, "agent_kwargs.slip": 1}, qsweep.BadInput, "`slip` is not among the class's settings"),
        ({"algorithm": Lean(np.zeros(4), 1500)}, qsweep.BadInput, "give the class"),
    ],
)
def test_faults(keys, error, words):
    with pytest.raises(error, match=words):
        qsweep.sweep(small(a=keys))


def test_train_is_the_sweeps_run():
    experiment = small(a={}, b={"algorithm": "random"})
    episodes = qsweep.sweep(experiment, episodes_csv=True).episodes
    run = qsweep.train(experiment, arm="a", seed=1)
    assert run.episodes.equals(episodes.query("arm == 'a' and seed == 1").reset_index(drop=True))
    with pytest.raises(qsweep.BadInput, match="choose with --arm: a, b"):
        qsweep.train(experiment)
    with pytest.raises(qsweep.BadInput, match="observations of 4 numbers, not of 3"):
        run.policy([0, 0, 0])
    run.policy.save("a.safetensors")
    assert "Mean return" in command("play", "a.safetensors").stdout


@pytest.mark.parametrize("arm", [BUILT_IN | {"discount": 0.99}, {"algorithm": Table}])
def test_a_policy_walks_gymnasiums_cliff(arm):
    policy = qsweep.train(small("CliffWalking-v1", steps=20_000, a=arm | {"epsilon": 0.2})).policy
    env = gymnasium.make("CliffWalking-v1")
    observation, _ = env.reset()
    for _ in range(13):
        observation, _, terminated, _, _ = env.step(policy(observation))
    assert terminated
    assert policy(36, mask=[0, 1, 0, 0]) == 1


class Echo(gymnasium.Env):
    """Pays for repeating the two numbers that it shows."""

    observation_space = gymnasium.spaces.Dict(b=gymnasium.spaces.Discrete(2), a=gymnasium.spaces.Discrete(3, start=5))
    action_space = gymnasium.spaces.MultiDiscrete([3, 2], start=[5, 0])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = {"a": self.np_random.integers(5, 8), "b": self.np_random.integers(2)}
        return self.shown, {}

    def step(self, action):
        return self.shown, float(list(action) == list(self.shown.values())), True, False, {}


@pytest.mark.parametrize("arm", [BUILT_IN, {"learning_rate": 0.01}])
def test_a_policy_speaks_in_the_environments_own_spaces(arm):
    policy = qsweep.train(small(Echo, a=arm | {"epsilon": 1.0, "epsilon_final": 1.0})).policy
    cases = [[a, b] for a in (5, 6, 7) for b in (0, 1)]
    assert [policy({"a": a, "b": b}).tolist() for a, b in cases] == cases
