"""Ordinary Gymnasium environments, each cut down to the one habit that matters."""

import ctypes
import os
import random
import sqlite3
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

HERE = Path(__file__).parent


class OneStep(gymnasium.Env):
    observation_space = spaces.Discrete(1)
    action_space = spaces.Discrete(8)
    seen = 0
    episodes = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episodes += 1
        self.begin(seed)
        return self.seen, {}

    def begin(self, seed):
        pass

    def pay(self, action):
        return 1.0

    def step(self, action):
        return self.seen, float(self.pay(action)), True, False, {"is_success": action < 2}

    def is_late(self):
        """Whether training has come further than any short trial of the environment would."""
        return self.episodes > 600


class Pick(gymnasium.Env):
    """Take each of four items once. A repeat is masked out, and costs 10."""

    observation_space = spaces.MultiBinary(4)
    action_space = spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        self.free = np.ones(4, np.int8)
        return self.free.copy(), {"action_mask": self.free.copy()}

    def step(self, action):
        reward = 1.0 if self.free[action] else -10.0
        self.free[action] = 0
        return self.free.copy(), reward, not self.free.any(), False, {"action_mask": self.free.copy()}


class Lever(OneStep):
    """The constructor draws the paying lever."""

    def __init__(self):
        self.good = self.np_random.integers(8)

    def step(self, action):
        return 0, float(action == self.good), True, False, {"lever": self.good}


class SeededOnce(Lever):
    """A seeded reset draws it. Gymnasium asks callers to seed the first reset only."""

    def begin(self, seed):
        if seed is not None:
            self.good = self.np_random.integers(8)


class Bits(OneStep):
    observation_space = spaces.MultiBinary(16)
    action_space = spaces.Discrete(2)

    def begin(self, seed):
        self.seen = self.np_random.integers(0, 2, 16, dtype=np.int8)

    def pay(self, action):
        return action == self.seen[0]


class Parity(OneStep):
    observation_space = spaces.Box(0, 9, (4,), np.int64)
    action_space = spaces.Discrete(2)

    def begin(self, seed):
        self.seen = np.array([self.np_random.integers(10), 0, 0, 0])

    def pay(self, action):
        return action == self.seen[0] % 2


class Year(OneStep):
    """Ends by itself after 17,520 half hours, and only then pays."""

    def begin(self, seed):
        self.left = 17_520

    def step(self, action):
        self.left -= 1
        return 0, 100.0 * (self.left == 0), self.left == 0, False, {}


class Switches(OneStep):
    action_space = spaces.MultiDiscrete([2, 3])

    def step(self, action):
        return 0, float(list(action) == [1, 2]), True, False, {}


class Scalar(OneStep):
    observation_space = spaces.Box(0, 9, (1,))
    seen = 3.0


class Worded(OneStep):
    observation_space = spaces.Dict({"cell": spaces.Discrete(3), "mission": spaces.Text(9)})
    seen = {"cell": 0, "mission": "go"}


class Far(OneStep):
    """Two observations that a network cannot tell apart unless they are normalised."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.Discrete(2)

    def begin(self, seed):
        self.side = self.np_random.integers(2)
        self.seen = np.float32([1000 + self.side / 10])

    def pay(self, action):
        return action == self.side


class Centred(gymnasium.ObservationWrapper):
    mean = 0.0

    def observation(self, observation):
        self.mean += (observation - self.mean) / 100
        return observation - self.mean


class Flip(OneStep):
    """Quick: nine episodes in ten pay 1 at once, and the tenth pays 0 after 100 steps. Otherwise each pays 0.5."""

    def __init__(self, quick):
        self.quick = quick

    def begin(self, seed):
        self.left, self.prize = 10, 0.5
        if self.quick:
            self.left, self.prize = (1, 1.0) if self.np_random.random() < 0.9 else (100, 0.0)

    def step(self, action):
        self.left -= 1
        return 0, self.prize * (self.left == 0), self.left == 0, False, {}


class Stored(OneStep):
    """Pays the variable PAY plus the number in pay.db, if there is one. With `late` it pays 1 at first."""

    def __init__(self, late=False):
        self.late = late
        self.amount = float(os.environ.get("PAY", "1"))
        if (HERE / "pay.db").exists():
            self.amount += sqlite3.connect(HERE / "pay.db").execute("select * from pay").fetchone()[0]

    def pay(self, action):
        return self.amount if self.is_late() or not self.late else 1.0


class Edited(Stored):
    """Late in training it signals the test, and waits for the test's edit."""

    def __init__(self):
        super().__init__()
        self.amount += float((HERE / "bonus.txt").read_text())

    def begin(self, seed):
        while self.is_late() and not (HERE / "edited").exists():
            (HERE / "waiting").touch()
            time.sleep(0.01)


class Unseeded(OneStep):
    def pay(self, action):
        return os.urandom(1)[0]


class SharedGenerators(OneStep):
    def pay(self, action):
        return random.random() + np.random.rand() if self.is_late() else 0.0


class SharedCount(OneStep):
    count = 0

    def pay(self, action):
        SharedCount.count += self.is_late()
        return self.count


class Unlucky(OneStep):
    """The run with seed 1 hangs or crashes."""

    def __init__(self, fate):
        self.fate = fate

    def begin(self, seed):
        if seed is not None:
            self.is_doomed = seed == 1

    def pay(self, action):
        if self.is_doomed and self.fate == "hang":
            time.sleep(1e6)
        if self.is_doomed:
            ctypes.string_at(0)
        return 1.0


def nested():
    return gymnasium.wrappers.ClipReward(gymnasium.make("MountainCar-v0"), -1, 1)


def scaled():
    return gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda reward: reward / 10)


def register_envs():
    gymnasium.register("Late/Toy-v0", entry_point=OneStep)
