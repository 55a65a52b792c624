"""A small environment of one's own. Name it `gym:corridor_env:Corridor-v0` in an experiment next to this file."""

from typing import Any

import gymnasium


class Corridor(gymnasium.Env):
    """Walk from the left end to the right end. Action 0 goes left and 1 goes right; a step costs 1."""

    def __init__(self, length: int = 6) -> None:
        self.length = length
        self.position = 0
        self.observation_space = gymnasium.spaces.Discrete(length)
        self.action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.position = 0
        return self.position, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        self.position = max(0, self.position + (1 if action == 1 else -1))
        return self.position, -1.0, self.position == self.length - 1, False, {}


gymnasium.register("Corridor-v0", entry_point="corridor_env:Corridor", max_episode_steps=100)
