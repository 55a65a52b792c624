"""An agent that the user has written as a class. src/agent.rs is the other end."""

from __future__ import annotations

import inspect
import math
import random
import reprlib
import struct
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import qsweep_chance
import qsweep_names
from gymnasium import spaces
from qsweep_faults import Refusal

GIVEN_AT_FIRST = ("observation_space", "action_space", "seed", "steps", "episodes")
GIVEN_TO_ACT = ("observation", "greedy", "available")
GIVEN_TO_LEARN = ("observation", "action", "reward", "next_observation", "terminated", "truncated", "next_available")
# The action, the reward, terminated and truncated; the two observations and the mask follow.
TRANSITION = struct.Struct("=If??")
# A zero for success, the number of updates and the sum of their losses; the values follow.
LESSON = struct.Struct("=xIf")


def names_taken(method: Callable[..., Any], offered: tuple[str, ...]) -> list[str]:
    """Those of the `offered` names that the method has as parameters."""
    parameters = inspect.signature(method).parameters.values()
    for one in parameters:
        is_needed = one.default is one.empty and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
        if is_needed and one.name not in (*offered, "self"):
            raise Refusal(
                f"`{method.__qualname__}` needs `{one.name}`, but what qsweep passes by name is {', '.join(offered)}; "
                "any other parameter needs a default"
            )
    return [one.name for one in parameters if one.name in offered]


def describe(name: str, kwargs: dict[str, Any]) -> dict[str, Any]:
    """Checks the class, and gives its settings with their defaults filled in."""
    kind = qsweep_names.load(name)
    chooser = "act" if hasattr(kind, "act") else "values"
    if not (inspect.isclass(kind) and hasattr(kind, chooser) and hasattr(kind, "learn")):
        raise Refusal("an agent is a class with a method `learn`, and with either `values` or `act`")
    names_taken(kind, GIVEN_AT_FIRST)
    names_taken(getattr(kind, chooser), GIVEN_TO_ACT)
    names_taken(kind.learn, GIVEN_TO_LEARN)
    parameters = inspect.signature(kind).parameters.values()
    defaults = {one.name: one.default for one in parameters if one.default is not one.empty}
    defaults = {key: value for key, value in defaults.items() if key not in GIVEN_AT_FIRST}
    for key in kwargs:
        if key not in defaults and not any(one.kind == one.VAR_KEYWORD for one in parameters):
            raise Refusal(f"`{key}` is not among the class's settings, which are: {', '.join(defaults) or 'none'}")
    plain = {key: value for key, value in defaults.items() if is_plain(value)}
    return {"defaults": plain, "explores": chooser == "act"}


def is_plain(value: Any) -> bool:
    return math.isfinite(value) if type(value) is float else type(value) in (bool, int, str)


class Agent:
    """The agent of one run."""

    def __init__(self, name: str, kwargs: dict[str, Any], world: dict[str, Any], given: dict[str, Any]) -> None:
        self.actions = world["actions"]
        self.shape = world["shape"]
        self.is_state = world["states"] is not None
        self.observation_bytes = 4 * len(world["ranges"])
        if self.is_state:
            observation_space: Any = spaces.Discrete(world["states"])
        else:
            ends = np.array(world["ranges"], float).T.reshape(2, *self.shape).astype(np.float32)
            low = np.where(np.isnan(ends[0]), -np.inf, ends[0])
            observation_space = spaces.Box(low, np.where(np.isnan(ends[1]), np.inf, ends[1]))
        given |= {"observation_space": observation_space, "action_space": spaces.Discrete(self.actions)}

        kind = qsweep_names.load(name)
        self.agent = self.make(kind, given, kwargs)
        if self.has_unseeded_torch():
            self.agent = self.make(kind, given, kwargs)
        self.acts = hasattr(kind, "act")
        self.choose = self.agent.act if self.acts else self.agent.values
        self.choose_names = names_taken(self.choose, GIVEN_TO_ACT)
        self.learn_names = names_taken(self.agent.learn, GIVEN_TO_LEARN)

    def make(self, kind: Any, given: dict[str, Any], kwargs: dict[str, Any]) -> Any:
        self.has_seeded_torch = "torch" in sys.modules
        qsweep_chance.entropy = random.Random(f"agent {given['seed']}")
        # An environment's shared generators start from the plain seed, and must not move in step with these.
        qsweep_chance.seed_shared(qsweep_chance.entropy.getrandbits(32))
        for name in ("observation_space", "action_space"):
            given[name].seed(qsweep_chance.entropy.getrandbits(32))
        taken = {key: given[key] for key in names_taken(kind, GIVEN_AT_FIRST)}
        return kind(**taken, **qsweep_names.with_objects(kwargs))

    def has_unseeded_torch(self) -> bool:
        return "torch" in sys.modules and not self.has_seeded_torch

    def pickle(self) -> str:
        """What a `qsweep.Policy` needs. Only the Python package asks for it, so that can be imported."""
        from qsweep._parcel import as_text

        return as_text((self.agent, None if self.is_state else self.shape, self.actions))

    def observation(self, message: bytes, start: int) -> Any:
        numbers = np.frombuffer(message, np.float32, self.observation_bytes // 4, start)
        return int(numbers[0]) if self.is_state else numbers.reshape(self.shape).copy()

    def mask(self, message: bytes, start: int) -> np.ndarray:
        return np.frombuffer(message, bool, self.actions, start).copy()

    def serve(self, message: bytes) -> bytes:
        """Learns from the transitions in the message, and then answers its question, if it ends in one."""
        size = TRANSITION.size + 2 * self.observation_bytes + self.actions
        count, rest = divmod(len(message), size)
        losses = [self.learn(message, index * size) for index in range(count)]
        losses = [float(loss.detach() if hasattr(loss, "detach") else loss) for loss in losses if loss is not None]
        total = sum(losses)
        lesson = LESSON.pack(len(losses), total if abs(total) < 3e38 else math.inf)
        values = self.values(message, count * size) if rest else b""
        if self.has_unseeded_torch():
            raise Refusal("PyTorch was imported too late to be seeded; import it before the class, or in `__init__`")
        return lesson + values

    def learn(self, message: bytes, start: int) -> Any:
        action, reward, terminated, truncated = TRANSITION.unpack_from(message, start)
        start += TRANSITION.size
        given = {"action": action, "reward": reward, "terminated": terminated, "truncated": truncated}
        given["observation"] = self.observation(message, start)
        given["next_observation"] = self.observation(message, start + self.observation_bytes)
        if "next_available" in self.learn_names:
            given["next_available"] = self.mask(message, start + 2 * self.observation_bytes)
        return self.agent.learn(**{name: given[name] for name in self.learn_names})

    def values(self, message: bytes, start: int) -> bytes:
        given = {"greedy": bool(message[start]), "observation": self.observation(message, start + 1)}
        available = message[start + 1 + self.observation_bytes :]
        if "available" in self.choose_names:
            given["available"] = self.mask(available, 0)
        answer = self.choose(**{name: given[name] for name in self.choose_names})
        numbers = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer, np.float32).ravel()
        if not self.acts:
            if numbers.size != self.actions:
                raise Refusal(f"`values` must give {self.actions} numbers, and gave {reprlib.repr(answer)}")
            return numbers.tobytes()
        if numbers.size != 1 or numbers[0] not in range(self.actions):
            raise Refusal(f"`act` must give an action from 0 to {self.actions - 1}, and gave {reprlib.repr(answer)}")
        if not available[int(numbers[0])]:
            raise Refusal(f"`act` chose {answer}, which the mask rules out; let it take the parameter `available`")
        return (np.arange(self.actions) == numbers[0]).astype(np.float32).tobytes()
