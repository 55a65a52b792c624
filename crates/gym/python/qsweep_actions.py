"""Numbers Gymnasium's actions, and reads its masks."""

from __future__ import annotations

import functools
import math
import reprlib
from typing import Any

import numpy as np
from gymnasium import spaces
from qsweep_faults import Refusal
from qsweep_spaces import as_bits

MAX_ACTIONS = 1 << 24
# A table and a network both have a value for every combination.
MAX_COMBINATIONS = 1 << 16


class Combinations:
    """The arrays of a `MultiDiscrete` or `MultiBinary` space, numbered with the last place changing fastest."""

    def __init__(self, space: Any, counts: list[int], starts: Any) -> None:
        places = np.indices(counts).reshape(len(counts), -1).T
        self.table = (places.reshape(-1, *space.shape) + starts).astype(space.dtype)

    def __getitem__(self, number: int) -> np.ndarray:
        return self.table[number].copy()


class Actions:
    """An action space. `own[number]` is the environment's own form of our action."""

    def __init__(self, space: Any) -> None:
        self.own: Any
        if isinstance(space, spaces.Discrete):
            self.counts = [int(space.n)]
            self.starts = np.asarray(space.start)
        elif isinstance(space, spaces.MultiDiscrete):
            self.counts = np.ravel(space.nvec).tolist()
            self.starts = space.start
        elif isinstance(space, spaces.MultiBinary):
            self.counts = [2] * math.prod(space.shape)
            self.starts = np.zeros(space.shape, int)
        else:
            cure = 'write `wrappers = [{ name = "gymnasium.wrappers:DiscretizeAction", kwargs = { bins = 5 } }]`'
            raise Refusal(
                f"the action space {space!s:.200} is not supported; Q-learning needs Discrete, MultiDiscrete or "
                f"MultiBinary actions. To cut a Box into steps, {cure} under [env]"
            )
        self.count = math.prod(self.counts)
        is_plain = isinstance(space, spaces.Discrete)
        limit = MAX_ACTIONS if is_plain else MAX_COMBINATIONS
        if self.count > limit:
            raise Refusal(
                f"the action space {space!s:.200} has {self.count} actions, and the limit is {limit}; "
                "offer fewer through an action wrapper in `env.wrappers`"
            )
        first = int(self.starts) if is_plain else 0
        self.own = range(first, first + self.count) if is_plain else Combinations(space, self.counts, self.starts)
        if is_plain and self.count <= MAX_COMBINATIONS:
            # A tuple is quicker to look into than a range.
            self.own = tuple(self.own)
        self.all_available = b"\1" * self.count

    def encode_mask(self, mask: Any) -> bytes:
        """A byte for each action: 1 if it is available."""
        encoded = as_bits(mask, (self.count,))
        if encoded is not None:
            return encoded
        try:
            flags = np.concatenate([np.ravel(piece) for piece in mask]).astype(float)
        except (TypeError, ValueError):
            flags = np.empty(0)
        if flags.size not in (self.count, sum(self.counts)) or not np.isin(flags, (0, 1)).all():
            raise Refusal(
                f"the action mask {reprlib.repr(mask)} is not a 0 or a 1 for each of the {sum(self.counts)} choices; "
                "to ignore it, set `env.action_mask = false`"
            )
        if flags.size == sum(self.counts):
            by_place = np.split(flags, np.cumsum(self.counts)[:-1])
            flags = functools.reduce(np.multiply.outer, by_place)
        return flags.astype(np.uint8).tobytes()

    def layout(self) -> dict[str, Any]:
        """How a program without qsweep's worker turns a policy's choice into an action."""
        return {"counts": self.counts, "starts": self.starts.tolist()}
