"""Makes an environment as `gymnasium.make` does, and puts the experiment's wrappers around it."""

from __future__ import annotations

import dataclasses
import inspect
import itertools
import math
from collections.abc import Callable
from typing import Any

import gymnasium
import qsweep_names
from gymnasium.envs.registration import load_env_creator
from gymnasium.wrappers import TimeLimit
from qsweep_faults import OLD_GYM, Refusal


class Adopted(gymnasium.Env):
    """An object that behaves as an environment without being a `gymnasium.Env`."""

    def __init__(self, inner: Any) -> None:
        self.inner = inner
        for name in ("observation_space", "action_space", "reset", "step", "close", "action_masks"):
            if hasattr(inner, name):
                setattr(self, name, getattr(inner, name))


class TolerantReset:
    """Stands in for a `reset` that does not take both `seed` and `options`, which wrappers pass."""

    def __init__(self, reset: Callable[..., Any], takes_seed: bool) -> None:
        self.reset = reset
        self.takes_seed = takes_seed

    def __call__(self, *, seed: int | None = None, options: Any = None) -> Any:
        return self.reset(seed=seed) if self.takes_seed else self.reset()


def adopt(env: Any) -> gymnasium.Env:
    if any(kind.__module__.split(".")[0] == "gym" for kind in type(env).__mro__):
        raise Refusal(OLD_GYM)
    for name in ("reset", "step", "observation_space", "action_space"):
        if not hasattr(env, name):
            raise Refusal(f"what was made, {env!r:.100}, is no environment: it has no `{name}`")
    if not isinstance(env, gymnasium.Env):
        env = Adopted(env)
    taken = inspect.signature(env.reset).parameters
    if "options" not in taken and not any(one.kind == one.VAR_KEYWORD for one in taken.values()):
        env.reset = TolerantReset(env.reset, "seed" in taken)
    return env


def layers_of(env: Any) -> list[Any]:
    """The wrappers from the outermost, and then the environment itself."""
    return [env, *layers_of(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def count_of_steps(limit: Any) -> int | None:
    if limit in (None, -1):
        return None
    if isinstance(limit, (str, list, dict)) or not 1 <= limit < 1 << 32:
        raise Refusal(f"max_episode_steps is {limit!r}, and must be a count from 1 to {(1 << 32) - 1}")
    return math.ceil(limit)


class Maker:
    """An environment's settings, with all that they name imported."""

    def __init__(self, source: dict[str, Any]) -> None:
        self.source = source
        self.spec = qsweep_names.find_env(source["id"])
        entry = self.spec.entry_point
        self.creator: Any = load_env_creator(entry) if isinstance(entry, str) else entry
        self.wrappers = [qsweep_names.load(wrapper["name"]) for wrapper in source["wrappers"]]
        qsweep_names.with_objects(source["kwargs"])

    def code(self) -> list[Any]:
        """The classes and functions that it is made from."""
        found = [self.creator, *self.wrappers]
        return [kind for one in found for kind in (one.__mro__ if inspect.isclass(one) else [one])]

    def make(self) -> Made:
        kwargs = qsweep_names.with_objects(self.source["kwargs"])
        registered = count_of_steps(kwargs.pop("max_episode_steps", self.spec.max_episode_steps))
        limit = self.source["max_episode_steps"] or registered
        created = []

        def create(**arguments: Any) -> gymnasium.Env:
            created.append(adopt(self.creator(**arguments)))
            return created[0]

        # The two wrappers that only check would cost a tenth of a step.
        spec = dataclasses.replace(
            self.spec, entry_point=create, max_episode_steps=limit, order_enforce=False, disable_env_checker=True
        )
        env: Any = gymnasium.make(spec, **kwargs)
        base = env
        env.unwrapped.spec.entry_point = self.spec.entry_point
        for wrapper, given in zip(self.wrappers, self.source["wrappers"]):
            env = wrapper(env, **qsweep_names.with_objects(given["kwargs"]))
            if not isinstance(env, gymnasium.Env):
                raise Refusal(f"the wrapper `{given['name']}` gave {env!r:.100}, which is no environment")
        inner = [layer._max_episode_steps for layer in layers_of(created[0]) if isinstance(layer, TimeLimit)]
        # Further out, a wrapper that skips frames may have changed what a step is.
        added = layers_of(env)[: layers_of(env).index(base)]
        on_top = itertools.takewhile(lambda layer: isinstance(layer, TimeLimit), reversed(added))
        inner += [layer._max_episode_steps for layer in on_top]
        ours = [layer for layer in layers_of(base) if isinstance(layer, TimeLimit) and layer.env is created[0]]
        return Made(env, base, registered, min(inner, default=None), ours[0] if ours else None)


@dataclasses.dataclass
class Made:
    """An environment, and the places within it that matter."""

    env: Any
    # What lies beneath the experiment's wrappers.
    base: Any
    registered_limit: int | None
    # That of a `TimeLimit` which the entry point has put on by itself, or which is the first of the wrappers.
    inner_limit: int | None
    # The one that `gymnasium.make` has put on.
    time_limit: Any
