"""An environment whose observations are dense images of bytes, and which costs next to nothing itself."""

from typing import Any

import gymnasium
import numpy as np

SHAPE = (24, 24, 3)
FRAMES = 50


class Picture(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 255, SHAPE, np.uint8)
    action_space = gymnasium.spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.frames = self.np_random.integers(0, 256, (FRAMES + 1, *SHAPE), np.uint8)
        self.steps = 0
        return self.frames[0], {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.steps += 1
        return self.frames[self.steps], float(action == 0), self.steps == FRAMES, False, {}
