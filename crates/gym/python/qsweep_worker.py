"""Makes, resets and steps Gymnasium environments at qsweep's request. src/child.rs is the other end."""

from __future__ import annotations

import dataclasses
import importlib
import json
import random
import reprlib
import struct
import traceback
from typing import Any, BinaryIO

import gymnasium
import numpy as np
import qsweep_fingerprint
import qsweep_spaces
from gymnasium.envs import registration
from qsweep_spaces import Refusal

GREETING = b"\nqsweep is listening\n"
STEP, RESET, MAKE, INSPECT, CLOSE = range(5)
# The order, the instance, and the action, the seed or the length of the JSON that follows.
REQUEST = struct.Struct("=III")
# Whether the order failed, and the length of what follows.
REPLY = struct.Struct("=?I")
# Reward, terminated and truncated; the observation follows.
OUTCOME = struct.Struct("=d??")
TRACEBACK_FRAMES = 5


def seed_shared_generators(seed: int) -> None:
    # Both are Mersenne Twisters, but they expand a seed differently.
    random.seed(seed)
    np.random.seed(seed)


def find(name: str) -> registration.EnvSpec:
    """The registration of `Name-v0` or `module:Name-v0`, in any letter case; without a version, the latest."""
    module, _, name = name.rpartition(":")
    if module.endswith(".py") or "/" in module:
        raise Refusal(f"`{module}` is a path; name the module as `import` would, without `.py`")
    if module:
        importlib.import_module(module)
    if name in gymnasium.registry:
        return gymnasium.registry[name]
    alike = [
        spec
        for spec in gymnasium.registry.values()
        if name.lower() in (spec.id.lower(), registration.get_env_id(spec.namespace, spec.name, None).lower())
    ]
    try:
        return max(alike, key=lambda spec: spec.version or 0) if alike else gymnasium.spec(name)
    except gymnasium.error.NameNotFound as error:
        advice = "An environment of your own is named `gym:module:Name-v0`, where the module registers that name"
        raise Refusal(f"{error} {advice} with `gymnasium.register`.") from None


class Instance:
    """One environment, without Gymnasium's time limit and checking wrappers."""

    def __init__(self, name: str, kwargs: dict[str, Any]) -> None:
        # Whatever a module or a constructor draws is then the same in every run.
        seed_shared_generators(0)
        spec = find(name)
        seed_shared_generators(0)
        limit = kwargs.pop("max_episode_steps", spec.max_episode_steps)
        if limit not in (None, -1) and not (isinstance(limit, (int, float, np.number)) and 1 <= limit < 1 << 32):
            raise Refusal(f"max_episode_steps is {limit!r}, and must be a count from 1 to {(1 << 32) - 1}")
        bare = dataclasses.replace(spec, max_episode_steps=None, order_enforce=False, disable_env_checker=True)
        self.env = gymnasium.make(bare, **kwargs)
        self.actions = qsweep_spaces.actions(getattr(self.env, "action_space", None))
        observations, self.encode = qsweep_spaces.observations(getattr(self.env, "observation_space", None))
        threshold = spec.reward_threshold
        self.facts = {
            "observations": observations,
            "actions": len(self.actions),
            "max_episode_steps": None if limit in (None, -1) else int(limit),
            "reward_threshold": float(threshold) if threshold is not None and np.isfinite(threshold) else None,
        }
        entry = spec.entry_point
        self.modules = {
            name.rpartition(":")[0] or "gymnasium",
            entry.partition(":")[0] if isinstance(entry, str) else getattr(entry, "__module__", "gymnasium"),
            *(kind.__module__ for env in (self.env, self.env.unwrapped) for kind in type(env).__mro__),
        }
        self.is_seeded = False
        self.generators: Any = None

    def reset(self, seed: int) -> bytes:
        seed_shared_generators(seed)
        if not self.is_seeded:
            # For environments that sample their spaces, or do not pass the seed on to `super().reset`.
            inner = self.env.unwrapped
            inner.np_random = np.random.default_rng(seed)
            for offset, kind in enumerate(("action_space", "observation_space"), 1):
                for env in (self.env, inner):
                    if isinstance(space := getattr(env, kind, None), gymnasium.Space):
                        space.seed(seed + offset)
            self.is_seeded = True
        result: Any = self.env.reset(seed=seed)
        if not (isinstance(result, (tuple, list)) and len(result) == 2 and isinstance(result[1], (dict, type(None)))):
            raise Refusal(f"reset must return (observation, info), and returned {reprlib.repr(result)}")
        return self.encode(result[0])

    def step(self, action: int) -> bytes:
        result = self.env.step(self.actions[action])
        try:
            observation, reward, terminated, truncated, _ = result
            outcome = OUTCOME.pack(reward, terminated, truncated)
        except (TypeError, ValueError, struct.error):
            raise Refusal(
                "step must return (observation, reward, terminated, truncated, info) with one number as the reward, "
                f"and returned {reprlib.repr(result)}"
            ) from None
        return outcome + self.encode(observation)


def explain(error: BaseException) -> str:
    """The error's own words, then the last few calls that are not ours."""
    if isinstance(error, (Refusal, gymnasium.error.Error)):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    frames[:] = [frame for frame in frames if not frame.filename.startswith("<") and frame.name != "import_module"]
    summary = "".join(traceback.format_exception_only(type(error), error)).strip()
    return f"{summary:.2000}\n{''.join(traceback.format_list(frames[-TRACEBACK_FRAMES:]))}".rstrip()


def serve(requests: BinaryIO, replies: BinaryIO, folders: list[str]) -> None:
    """Answers requests until there are no more."""
    instances: dict[int, Instance] = {}
    current = 0
    replies.write(GREETING)
    replies.flush()
    while request := requests.read(REQUEST.size):
        order, number, argument = REQUEST.unpack(request)
        if number != current:
            # Each instance has the shared generators to itself, so evaluation leaves training alone.
            if current in instances:
                instances[current].generators = random.getstate(), np.random.get_state()
            if number in instances:
                random.setstate(instances[number].generators[0])
                np.random.set_state(instances[number].generators[1])
            current = number
        failed, answer = False, b""
        try:
            if order == STEP:
                answer = instances[number].step(argument)
            elif order == RESET:
                answer = instances[number].reset(argument)
            elif order == CLOSE:
                instances.pop(number).env.close()
            else:
                witness = qsweep_fingerprint.Witness(folders) if order == INSPECT else None
                instance = instances[number] = Instance(*json.loads(requests.read(argument)))
                fingerprint = witness.fingerprint(instance.modules) if witness else ""
                answer = json.dumps({**instance.facts, "fingerprint": fingerprint}).encode()
        except BaseException as error:  # noqa: BLE001 (even `sys.exit` in an environment fails only its run)
            failed, answer = True, explain(error).encode(errors="backslashreplace")
        replies.write(REPLY.pack(failed, len(answer)) + answer)
        replies.flush()
