"""Turns Gymnasium's observations into qsweep's: one state's index, or a row of numbers."""

from __future__ import annotations

import itertools
import json
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from qsweep_faults import Refusal

# Indices travel as float32, which counts exactly up to here.
MAX_COUNT = 1 << 24
MAX_NUMBERS = 1 << 20
# A bound this large stands for "unknown".
HUGE = 1e9
MOST_REMEMBERED = 1 << 16
FLOAT = np.dtype("=f4")
ARRAY_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def misfit(value: Any, space: Any, why: str) -> Refusal:
    return Refusal(f"the observation {reprlib.repr(value)} {why} its space, {space!s:.200}")


def as_bits(value: Any, shape: Any) -> bytes | None:
    """A byte for each number, if `value` is plainly an array of this shape that holds only zeros and ones."""
    try:
        array = np.asarray(value)
    except ValueError:
        return None
    if array.shape != shape or array.dtype.kind not in "biuf":
        return None
    flags = array if array.itemsize == 1 else array.astype(bool)
    encoded = flags.tobytes()
    is_exact = flags is array or flags.astype(array.dtype).tobytes() == array.tobytes()
    return encoded if is_exact and not encoded.translate(None, b"\0\1") else None


class Part:
    """A space that is one array, and the keys that lead to it within an observation."""

    def __init__(self, space: Any, keys: tuple[Any, ...]) -> None:
        self.space = space
        self.keys = keys
        if isinstance(space, spaces.Box):
            self.kind = kind_of_box(space)
            low, high = space.low, space.high
        elif isinstance(space, spaces.MultiBinary):
            self.kind = "bit"
            low, high = np.zeros(space.shape), np.ones(space.shape)
        else:
            self.kind = "choice"
            counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
            low, high = space.start, space.start + np.asarray(counts, np.int64) - 1
        self.low = np.ravel(low).astype(float)
        self.high = np.ravel(high).astype(float)
        # What the way in which such numbers are stored can hold.
        self.limits = {"choice": (self.low, self.high), "bit": (0, 1), "byte": (0, 255)}.get(self.kind)

    def read(self, observation: Any) -> np.ndarray:
        """This part's numbers, checked."""
        value = observation
        try:
            for key in self.keys:
                value = value[key]
        except (LookupError, TypeError):
            raise misfit(observation, self.space, f"lacks the part {list(self.keys)} of") from None
        try:
            array = np.asarray(value, float)
        except (TypeError, ValueError):
            raise misfit(value, self.space, "is not an array of numbers, unlike") from None
        if array.shape != self.space.shape and not array.size == self.low.size == 1:
            raise misfit(value, self.space, f"has the shape {array.shape}, unlike")
        array = array.ravel()
        if self.limits and not ((self.limits[0] <= array) & (array <= self.limits[1]) & (array % 1 == 0)).all():
            raise misfit(value, self.space, "is outside")
        return array

    def numbers(self) -> list[tuple[str, float | None, float | None]]:
        ends = [[end if abs(end) < HUGE else None for end in side.tolist()] for side in (self.low, self.high)]
        return [(self.kind, low, high) for low, high in zip(*ends)]


def kind_of_box(space: spaces.Box) -> str:
    is_whole = np.issubdtype(space.dtype, np.integer)
    if space.dtype == bool or (is_whole and len(space.shape) == 3 and space.low.min() == 0 and space.high.max() == 1):
        return "bit"
    return "byte" if space.dtype == np.uint8 else "whole" if is_whole else "real"


def parts_of(space: Any, keys: tuple[Any, ...] = ()) -> list[Part] | None:
    """None if any part is not made of numbers."""
    if isinstance(space, ARRAY_SPACES):
        return [Part(space, keys)]
    if not isinstance(space, (spaces.Tuple, spaces.Dict)):
        return None
    parts = [parts_of(member, (*keys, key)) for key, member in members(space)]
    return None if None in parts else [part for some in parts for part in some or ()]


def members(space: Any) -> list[tuple[Any, Any]]:
    return list(space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces))


def unsupported(space: Any) -> Refusal:
    is_composite = isinstance(space, (spaces.Tuple, spaces.Dict))
    usable = [key for key, member in members(space) if parts_of(member)] if is_composite else []
    if not usable:
        return Refusal(
            f"the observation space {space!s:.200} is not supported; use Box, Discrete, MultiDiscrete, MultiBinary, "
            "or a Tuple or Dict of these, or add an observation wrapper that gives one to `env.wrappers`"
        )
    others = [key for key, _ in members(space) if key not in usable]
    wrapper = f'{{ name = "gymnasium.wrappers:FilterObservation", kwargs = {{ filter_keys = {json.dumps(usable)} }} }}'
    if "minigrid" in type(space[others[0]]).__module__:
        wrapper = '"minigrid.wrappers:ImgObsWrapper"'
    return Refusal(
        f"the parts {others} of the observation are not made of numbers. To train without them, write "
        f"`wrappers = [{wrapper}]` under [env]"
    )


class Remembered(dict[Any, bytes]):
    """The encodings of observations, each worked out when it is first asked for."""

    def __init__(self, encode: Callable[[Any], bytes]) -> None:
        self.encode = encode

    def __missing__(self, observation: Any) -> bytes:
        encoded = self.encode(observation)
        # Any other hashable object could change, and still be the same key.
        is_plain = all(map(np.isscalar, observation if isinstance(observation, tuple) else [observation]))
        if is_plain and len(self) < MOST_REMEMBERED:
            self[observation] = encoded
        return encoded


class Observations:
    """What qsweep is told about an observation space, and the way to send its observations."""

    def __init__(self, space: Any) -> None:
        parts = parts_of(space)
        if parts is None:
            raise unsupported(space)
        self.parts = parts
        width = sum(part.low.size for part in parts)
        if not 0 < width <= MAX_NUMBERS:
            raise Refusal(f"an observation has {width} numbers, and must have from 1 to {MAX_NUMBERS}")
        for part in parts:
            if part.kind == "choice" and max(part.high.max(), -part.low.min()) >= MAX_COUNT:
                raise Refusal(f"the observation space {part.space!s:.200} passes the limit of {MAX_COUNT} states")
        first = parts[0]
        self.is_state = width == 1 and first.kind == "choice"
        self.offset = first.low[0] if self.is_state else 0.0
        self.is_bytes = all(part.kind in ("bit", "byte") for part in parts)
        self.dtype = np.dtype(np.uint8) if self.is_bytes else FLOAT

        # The two quick ways: an array that cannot hold a wrong number, and a state that has been seen before.
        is_array = len(parts) == 1 and not first.keys and first.kind != "choice"
        self.shape = first.space.shape if is_array else None
        self.safe_dtype = {"bit": np.dtype(bool), "byte": np.dtype(np.uint8)}.get(first.kind, first.space.dtype)
        self.remembered = Remembered(self.encode_any)
        self.encode = self.encode_array if is_array else self.encode_known
        # One call less for a state, at the price of a `TypeError` if it comes as an array.
        self.encode_usual = self.remembered.__getitem__ if self.is_state else self.encode

    def encode_array(self, observation: Any) -> bytes:
        if type(observation) is np.ndarray and observation.shape == self.shape:
            if observation.dtype is FLOAT and not self.is_bytes:
                return observation.tobytes()
            if observation.dtype == self.safe_dtype or not self.is_bytes:
                return observation.astype(self.dtype).tobytes()
        bits = as_bits(observation, self.shape) if self.is_bytes else None
        return bits or self.encode_any(observation)

    def encode_known(self, observation: Any) -> bytes:
        try:
            return self.remembered[observation]
        except TypeError:
            return self.encode_any(observation)

    def encode_any(self, observation: Any) -> bytes:
        numbers = np.concatenate([part.read(observation) for part in self.parts])
        return (numbers - self.offset).astype(self.dtype).tobytes()

    def facts(self) -> dict[str, Any]:
        numbers = (number for part in self.parts for number in part.numbers())
        stretches = [(*number, len(list(alike))) for number, alike in itertools.groupby(numbers)]
        shape = self.parts[0].space.shape if len(self.parts) == 1 else ()
        return {"stretches": stretches, "shape": [int(side) for side in shape], "is_bytes": self.is_bytes}

    def layout(self) -> dict[str, Any]:
        """How a program without qsweep's worker turns an observation into a policy's numbers."""
        return {"parts": [list(part.keys) for part in self.parts], "offset": self.offset}
