"""One environment of one run. src/instance.rs is the other end."""

from __future__ import annotations

import math
import random
import reprlib
import struct
import sys
from typing import Any

import numpy as np
import qsweep_chance
import qsweep_wrappers
from gymnasium import Space
from gymnasium.wrappers import TimeLimit
from qsweep_actions import Actions
from qsweep_faults import OLD_GYM, Refusal
from qsweep_making import Maker, layers_of
from qsweep_spaces import Observations
from qsweep_wrappers import number

# An answer starts with a zero for success, terminated, truncated and the reward. Then come the observation and, if
# they are wanted, the unshaped reward, the mask and the recorded numbers.
pack_outcome = struct.Struct("=x??d").pack
STARTED = pack_outcome(False, False, 0.0)
pack_number = struct.Struct("=d").pack


class Instance:
    """An environment that is seeded once, as in a plain loop.

    Every instance of a run is built and first reset from the run's seed, so that they all draw the same task. One
    with `starts` then has its generators sent down a path of their own.
    """

    def __init__(self, maker: Maker, seed: int, starts: str | None) -> None:
        self.maker = maker
        self.source = source = maker.source
        self.shared_state: Any = None
        self.build(0 if source["seed_every_reset"] else seed)
        self.env = self.made.env
        self.layers = layers_of(self.env)
        self.actions = Actions(self.env.action_space)
        self.observations = Observations(self.env.observation_space)
        self.own_actions = self.actions.own
        self.encode = self.observations.encode
        self.encode_usual = self.observations.encode_usual

        self.scored = qsweep_wrappers.beneath_shaping(self.layers, self.made.base)
        is_tapped = source["unshaped_returns"] and self.scored is not self.env
        self.tap = qsweep_wrappers.Tap(self.scored) if is_tapped else None
        methods = (getattr(layer, "action_masks", None) for layer in self.layers)
        self.mask_method = next(filter(callable, methods), None)
        self.has_seen_mask = False
        self.expects_no_mask = source["action_mask"] is None
        self.has_extras = bool(self.tap or source["action_mask"] or source["record"])
        # A wrapper that must be given what its twin in training has learnt, and that twin.
        self.learners: tuple[Any, Any] | None = None

        self.is_seeded = source["seed_every_reset"] is False
        self.first = self.observe(self.env.reset(seed=seed)) if self.is_seeded else None
        if starts is not None:
            qsweep_chance.reseed(self.layers, starts)
            self.first = None

    def build(self, seed: int) -> None:
        self.entropy = qsweep_chance.entropy = random.Random(f"entropy {seed}")
        qsweep_chance.seed_shared(seed)
        modules = len(sys.modules)
        before = self.entropy.getstate(), qsweep_chance.shared_state()
        self.made = self.maker.make()
        # What an import draws, only the first run in a process would feel, so that one is made again.
        if len(sys.modules) > modules and before != (self.entropy.getstate(), qsweep_chance.shared_state()):
            self.made.env.close()
            self.build(seed)

    def reset(self, seed: int) -> bytes:
        if self.first is not None:
            answer, self.first = self.first, None
            return answer
        if self.learners:
            qsweep_wrappers.copy_learnt(*self.learners)
        if not self.source["seed_every_reset"]:
            return self.observe(self.env.reset())
        qsweep_chance.seed_shared(seed)
        if not self.is_seeded:
            self.seed_parts(seed)
        return self.observe(self.env.reset(seed=seed))

    def seed_parts(self, seed: int) -> None:
        """For environments that sample their spaces, or do not pass the seed on to `super().reset`."""
        self.is_seeded = True
        self.env.unwrapped.np_random = np.random.default_rng(seed)
        for offset, kind in enumerate(("action_space", "observation_space"), 1):
            for env in (self.env, self.env.unwrapped):
                if isinstance(space := getattr(env, kind, None), Space):
                    space.seed(seed + offset)

    def observe(self, result: Any) -> bytes:
        if type(result) is tuple and len(result) == 2 and not self.has_extras:
            observation, info = result
            if type(info) is dict and "action_mask" not in info:
                return STARTED + self.encode(observation)
        if not (isinstance(result, (tuple, list)) and len(result) == 2 and isinstance(result[1], (dict, type(None)))):
            raise Refusal(f"reset must return (observation, info), and returned {reprlib.repr(result)}")
        if self.tap:
            self.tap.total = 0.0
        return STARTED + self.encode(result[0]) + self.extras(result[1] or {}, False)

    def step(self, action: int) -> bytes:
        try:
            result = self.env.step(self.own_actions[action])
        except ValueError as error:
            # A wrapper has tried to unpack the four values of the old interface.
            raise (Refusal(OLD_GYM) if "expected 5, got 4" in str(error) else error) from None
        try:
            observation, reward, terminated, truncated, info = result
            if not self.has_extras and "action_mask" not in info:
                return pack_outcome(terminated, truncated, reward) + self.encode_usual(observation)
        except (TypeError, ValueError, struct.error):
            pass
        return self.answer_with_care(result)

    def answer_with_care(self, result: Any) -> bytes:
        """For a step that has extras, or comes in an unusual form."""
        try:
            observation, reward, terminated, truncated, info = result
            answer = pack_outcome(terminated, truncated, reward if type(reward) is float else number(reward))
        except (TypeError, ValueError):
            raise Refusal(
                "step must return (observation, reward, terminated, truncated, info) with one number as the reward, "
                f"and returned {reprlib.repr(result)}"
            ) from None
        return answer + self.encode(observation) + self.extras(info or {}, terminated or truncated)

    def extras(self, info: dict[str, Any], has_ended: bool) -> bytes:
        extras = b""
        if self.tap:
            extras = pack_number(self.tap.total)
            self.tap.total = 0.0
        if self.source["action_mask"]:
            extras += self.mask(info, has_ended)
        elif self.expects_no_mask and info.get("action_mask") is not None:
            raise Refusal("an action mask has turned up late; set `env.action_mask` to true to honour it, or to false")
        for name in self.source["record"]:
            extras += pack_number(recorded(info, name) if has_ended else math.nan)
        return extras

    def mask(self, info: dict[str, Any], has_ended: bool) -> bytes:
        mask = info.get("action_mask")
        if mask is None and self.mask_method:
            try:
                mask = self.mask_method()
            except Exception:
                # Nobody asks a finished game for its moves, so the method need not be ready for that.
                if not has_ended:
                    raise
        if mask is None:
            return self.actions.all_available
        self.has_seen_mask = True
        encoded = self.actions.encode_mask(mask)
        if 1 in encoded:
            return encoded
        if not has_ended:
            raise Refusal("the action mask allows no action, although the episode has not ended")
        return self.actions.all_available

    def facts(self) -> dict[str, Any]:
        spec = self.maker.spec
        limits = [limit for limit in (self.made.registered_limit, self.made.inner_limit) if limit]
        added = self.layers[: self.layers.index(self.made.base)]
        scores_base = self.scored is self.made.base if self.tap else not added
        has_own_kwargs = all(repr(spec.kwargs.get(key)) == repr(value) for key, value in self.source["kwargs"].items())
        threshold = spec.reward_threshold
        return {
            "observations": self.observations.facts(),
            "actions": self.actions.count,
            "layout": {"observations": self.observations.layout(), "actions": self.actions.layout()},
            "own_limit": min(limits, default=None),
            "inner_limit": self.made.inner_limit,
            "threshold": float(threshold) if threshold is not None and np.isfinite(threshold) else None,
            "is_as_registered": scores_base and has_own_kwargs and not any(isinstance(one, TimeLimit) for one in added),
            "is_tapped": self.tap is not None,
            "has_normalisers": bool(qsweep_wrappers.normalisers(self.layers)),
            "normalises_last": qsweep_wrappers.normalises_last(self.layers),
        }


def recorded(info: dict[str, Any], name: str) -> float:
    """The number under `name`, where a dot goes into an inner dict. NaN if there is none."""
    value: Any = info
    for key in [name] if name in info else name.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    try:
        return math.nan if value is None else number(value)
    except (TypeError, ValueError):
        raise Refusal(f"`env.record` names `{name}`, but that is {reprlib.repr(value)} and no number") from None
