"""What a user would write: Q-learning in a plain Python loop over `gymnasium.make`."""

import random
import time
from typing import Any

import gymnasium


def steps_per_second(name: str = "FrozenLake-v1", steps: int = 200_000) -> float:
    """The table is a list of lists, which is faster here than a NumPy array."""
    start = time.perf_counter()
    env: Any = gymnasium.make(name)
    actions = int(env.action_space.n)
    table = [[0.0] * actions for _ in range(env.observation_space.n)]
    state, _ = env.reset(seed=0)
    for _ in range(steps):
        row = table[state]
        action = random.randrange(actions) if random.random() < 0.1 else row.index(max(row))
        state, reward, terminated, truncated, _ = env.step(action)
        target = reward if terminated else reward + 0.99 * max(table[state])
        row[action] += 0.1 * (target - row[action])
        if terminated or truncated:
            state, _ = env.reset()
    return steps / (time.perf_counter() - start)
