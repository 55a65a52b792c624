"""Environments with unusual spaces and bad habits, for the tests of the bridge."""

import ctypes
import os
import random
import subprocess
import sys
import time

import gymnasium
import numpy as np
from gymnasium import spaces

SCOPE = {"ctypes": ctypes, "os": os, "random": random, "subprocess": subprocess, "sys": sys, "time": time}
SCOPE |= {"np": np, **{name: getattr(spaces, name) for name in spaces.__all__}}


class Scripted(gymnasium.Env):
    """Each keyword is a Python expression. `habit` is evaluated at every step."""

    tally = []

    def __init__(self, space="Discrete(2)", actions="Discrete(2)", see="0", step="see, 0, False, False, {}", **more):
        self.observation_space, self.action_space = self.evaluate(space), self.evaluate(actions)
        self.see, self.result, self.more, self.steps = see, step, more, 0

    def evaluate(self, expression, **names):
        return eval(expression, {**SCOPE, "self": self, **names})

    def reset(self, *, seed=None, options=None):
        return self.evaluate(self.see), {}

    def step(self, action):
        self.steps += 1
        self.evaluate(self.more.get("habit", "0"))
        return self.evaluate(self.result, action=action, see=self.evaluate(self.see))

    def close(self):
        self.evaluate(self.more.get("on_close", "0"))


print("a word while being imported", flush=True)
gymnasium.register("Scripted-v0", entry_point=Scripted, max_episode_steps=3, reward_threshold=2.5)
