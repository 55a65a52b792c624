"""An environment whose step costs next to nothing, with any number of actions."""

from typing import Any

import gymnasium
import numpy as np

EPISODE_STEPS = 20


class Levers(gymnasium.Env):
    """The first lever pays, whatever is seen."""

    def __init__(self, count: int) -> None:
        self.observation_space = gymnasium.spaces.Box(0, 1, (4,))
        self.action_space = gymnasium.spaces.Discrete(count)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self.sights = list(self.np_random.random((EPISODE_STEPS + 1, 4), np.float32))
        return self.sights.pop(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict]:
        sight = self.sights.pop()
        return sight, float(action == 0), not self.sights, False, {}
