"""Environments and wrappers with habits that a bridge could get wrong."""

import random

import gymnasium
import numpy as np
from gymnasium import spaces


class Walk(gymnasium.Env):
    """Its task is drawn by a seeded reset only, and it grows harder from episode to episode."""

    observation_space = spaces.Box(-np.inf, np.inf, (3,))
    action_space = spaces.Discrete(3, start=-1)

    def __init__(self):
        self.episodes = 0

    def draw(self):
        return self.np_random.normal()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.goal = self.draw()
        self.episodes += 1
        self.position = self.draw()
        return self.see(), {}

    def see(self):
        return np.array([self.position, self.goal, self.episodes])

    def step(self, action):
        self.position += action + self.draw() / 10
        return self.see(), -abs(self.position - self.goal), abs(self.position) > 3, False, {}


class GlobalWalk(Walk):
    def __init__(self):
        self.episodes = np.random.randint(100)

    def draw(self):
        return np.random.normal() + random.random()


made = []


class CountedWalk(Walk):
    def __init__(self):
        made.append(None)
        self.episodes = 100 * len(made)


class Drawn(gymnasium.Env):
    """Draws its task and its starts from every kind of generator that was never seeded."""

    observation_space = spaces.Box(0, 1, (8,))
    action_space = spaces.Discrete(2)

    def __init__(self):
        self.own = [np.random.default_rng(), random.Random()]
        self.task = [source.random() for source in (*self.own, self.np_random, random, np.random)]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.task + [source.random() for source in (*self.own, self.np_random)], {}

    def step(self, action):
        return self.reset()[0], 0, True, False, {}


class Cards:
    """No `gymnasium.Env`, with a `reset` that takes nothing and a mask as sb3-contrib wants it."""

    observation_space = spaces.Discrete(5)
    action_space = spaces.Discrete(5)

    def reset(self):
        return 0, {}

    def step(self, action):
        return action, 1, True, False, {}

    def action_masks(self):
        return [False, True, True, True, True]


def nested():
    return gymnasium.wrappers.ClipReward(gymnasium.make("MountainCar-v0"), -1, 1)


class SkipFrames(gymnasium.Wrapper):
    def __init__(self, env, frames):
        super().__init__(env)
        self.frames = frames

    def step(self, action):
        total = 0
        for _ in range(self.frames):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += reward
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info


class Lives(gymnasium.Wrapper):
    """Ends an episode every seventh step, and resets what lies beneath only when that has really ended."""

    steps = 0
    has_ended = True

    def reset(self, **arguments):
        if self.has_ended:
            self.last, _ = self.env.reset(**arguments)
        return self.last, {}

    def step(self, action):
        self.steps += 1
        self.last, reward, terminated, truncated, info = self.env.step(action)
        self.has_ended = terminated or truncated
        return self.last, reward, terminated or self.steps % 7 == 0, truncated, info


class OverLargest(gymnasium.ObservationWrapper):
    largest = 1e-9

    def observation(self, observation):
        self.largest = np.maximum(self.largest, abs(observation))
        return observation / self.largest


gymnasium.register("Walk-v0", entry_point=Walk, max_episode_steps=9)
gymnasium.register("GlobalWalk-v0", entry_point=GlobalWalk, max_episode_steps=9)
gymnasium.register("CountedWalk-v0", entry_point=CountedWalk)
gymnasium.register("Nested-v0", entry_point=nested)
gymnasium.register(
    "Skipping-v0",
    entry_point=Walk,
    max_episode_steps=10,
    additional_wrappers=(gymnasium.envs.registration.WrapperSpec("Skip", "awkward_envs:SkipFrames", {"frames": 3}),),
)
