"""Plays given actions in a plain Gymnasium loop that is seeded once, and prints what it sees."""

import importlib
import json
import random
import sys

import gymnasium
import numpy as np

name, limit, wrappers, seed, actions = json.loads(sys.argv[1])
importlib.import_module("awkward_envs")
random.seed(seed)
np.random.seed(seed)
env = gymnasium.make(name, max_episode_steps=limit)
for wrapper, kwargs in wrappers:
    module, _, kind = wrapper.partition(":")
    env = getattr(importlib.import_module(module), kind)(env, **kwargs)


def numbers(observation):
    return np.ravel(observation).astype(np.float32).tolist()


seen = [numbers(env.reset(seed=seed)[0])]
for action in actions:
    observation, reward, terminated, truncated, _ = env.step(int(env.action_space.start) + action)
    seen.append([*numbers(observation), float(reward), float(terminated), float(truncated)])
    if terminated or truncated:
        seen.append(numbers(env.reset()[0]))
print(json.dumps(seen))
