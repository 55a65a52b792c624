"""Turns Gymnasium's spaces into qsweep's: one state's index, or a vector of numbers."""

from __future__ import annotations

import math
import reprlib
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

# Indices travel as float32, which counts exactly up to here.
MAX_COUNT = 1 << 24
MAX_NUMBERS = 1 << 20
# Discrete parts with more combinations than this become a vector.
MAX_COMBINATIONS = 1 << 16
# A bound this large stands for "unknown".
HUGE = 1e9
FLOAT = np.dtype("=f4")

Encoder = Callable[[Any], bytes]


class Refusal(Exception):
    """A fault that its message explains in full, without a traceback."""


def misfit(value: Any, space: Any, why: str) -> Refusal:
    return Refusal(f"the observation {reprlib.repr(value)} {why} its space, {space!s:.200}")


class Part:
    """A space that is one array, and the keys that lead to it within an observation."""

    def __init__(self, space: Any, keys: tuple[Any, ...]) -> None:
        self.space, self.keys, self.shape = space, keys, space.shape
        self.is_discrete = not isinstance(space, spaces.Box)
        if isinstance(space, spaces.Box):
            low, high = space.low, space.high
        elif isinstance(space, spaces.MultiBinary):
            low, high = np.zeros(space.shape), np.ones(space.shape)
        else:
            counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
            low, high = space.start, space.start + np.asarray(counts, np.int64) - 1
        self.low, self.high = np.ravel(low).astype(float), np.ravel(high).astype(float)
        is_scalar = isinstance(space, spaces.Discrete)
        self.scalars = range(int(low), int(high) + 1) if is_scalar else range(0)

    def read(self, observation: Any) -> list[float]:
        """This part's numbers, checked."""
        value = observation
        try:
            for key in self.keys:
                value = value[key]
        except (LookupError, TypeError):
            raise misfit(observation, self.space, f"lacks the part {list(self.keys)} of") from None
        if isinstance(value, (int, np.integer)) and int(value) in self.scalars:
            return [int(value)]
        try:
            array = np.asarray(value, float)
        except (TypeError, ValueError):
            raise misfit(value, self.space, "is not an array of numbers, unlike") from None
        if array.shape != self.shape:
            raise misfit(value, self.space, f"has the shape {array.shape}, unlike")
        array = array.ravel()
        if self.is_discrete and not ((self.low <= array) & (array <= self.high) & (array % 1 == 0)).all():
            raise misfit(value, self.space, "is outside")
        return list(array.tolist())

    def ranges(self) -> list[list[float | None]]:
        margin = 0.5 if self.is_discrete else 0.0
        pairs = zip((self.low - margin).tolist(), (self.high + margin).tolist())
        return [[end if abs(end) < HUGE else None for end in pair] for pair in pairs]


def parts_of(space: Any, keys: tuple[Any, ...] = ()) -> list[Part]:
    if isinstance(space, (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)):
        return [Part(space, keys)]
    if isinstance(space, (spaces.Tuple, spaces.Dict)):
        members = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        return [part for key, member in members for part in parts_of(member, (*keys, key))]
    raise Refusal(
        f"the observation space {space!s:.200} is not supported; "
        "use Box, Discrete, MultiDiscrete, MultiBinary, or a Tuple or Dict of these"
    )


def observations(space: Any) -> tuple[dict[str, Any], Encoder]:
    """What qsweep is told about an observation space, and the way to send its observations."""
    parts = parts_of(space)
    width = sum(part.low.size for part in parts)
    if not 0 < width <= MAX_NUMBERS:
        raise Refusal(f"an observation has {width} numbers, and must have from 1 to {MAX_NUMBERS}")

    if all(part.is_discrete for part in parts):
        lows = [int(low) for part in parts for low in part.low]
        counts = [int(count) for part in parts for count in part.high - part.low + 1]
        states = math.prod(map(float, counts))
        if width == 1 and states > MAX_COUNT:
            raise Refusal(f"the observation space has {states:.0f} states, and the limit is {MAX_COUNT}")
        if width == 1 or states <= MAX_COMBINATIONS:
            return {"states": int(states)}, index_encoder(parts, lows, counts)
    return {"ranges": [pair for part in parts for pair in part.ranges()]}, vector_encoder(parts)


def index_encoder(parts: list[Part], lows: list[int], counts: list[int]) -> Encoder:
    """Numbers the combinations with the last part changing fastest."""
    pack = struct.Struct("=f").pack

    def encode(observation: Any) -> bytes:
        values = [value for part in parts for value in part.read(observation)]
        index = 0.0
        for value, low, count in zip(values, lows, counts):
            index = index * count + value - low
        return pack(index)

    return encode


def vector_encoder(parts: list[Part]) -> Encoder:
    box_shape = None if parts[0].keys or parts[0].is_discrete else parts[0].shape

    def encode(observation: Any) -> bytes:
        if type(observation) is np.ndarray and observation.shape == box_shape:
            return observation.astype(FLOAT, copy=False).tobytes()
        return np.array([value for part in parts for value in part.read(observation)], FLOAT).tobytes()

    return encode


def actions(space: Any) -> range:
    """The environment's own numbers for our actions."""
    if not isinstance(space, spaces.Discrete):
        raise Refusal(f"the action space {space!s:.200} is not supported; Q-learning needs Discrete actions")
    if space.n > MAX_COUNT:
        raise Refusal(f"there are {space.n} actions, and the limit is {MAX_COUNT}")
    return range(int(space.start), int(space.start) + int(space.n))
