"""Looks beneath and inside wrappers: at the reward before shaping, and at what they learn."""

from __future__ import annotations

import copy
import pickle
from typing import Any

import gymnasium
import numpy as np
import qsweep_chance
from gymnasium import wrappers

REWARD_WRAPPERS = (gymnasium.RewardWrapper, wrappers.NormalizeReward)
KEEP_OBSERVATIONS = (
    *REWARD_WRAPPERS,
    gymnasium.ActionWrapper,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.TimeLimit,
)
COMPARED_STEPS = 10


def number(value: Any) -> float:
    """A scalar, or an array of one number."""
    return float(value) if isinstance(value, (int, float, np.generic)) else float(np.asarray(value, float).item())


class Tap:
    """Takes the place of one layer's `step`, and adds up the rewards that pass."""

    def __init__(self, layer: Any) -> None:
        self.step = layer.step
        self.total = 0.0
        layer.step = self

    def __call__(self, action: Any) -> Any:
        result = self.step(action)
        self.total += number(result[1])
        return result


def beneath_shaping(layers: list[Any], base: Any) -> Any:
    """The first layer beneath both the experiment's wrappers and every reward wrapper."""
    shaping = [layer for layer in layers[layers.index(base) :] if isinstance(layer, REWARD_WRAPPERS)]
    return shaping[-1].env if shaping else base


def normalisers(layers: list[Any]) -> list[Any]:
    return [layer for layer in layers if isinstance(layer, wrappers.NormalizeObservation)]


def normalises_last(layers: list[Any]) -> bool:
    found = normalisers(layers)
    return len(found) == 1 and all(isinstance(layer, KEEP_OBSERVATIONS) for layer in layers[: layers.index(found[0])])


def statistics(layers: list[Any]) -> list[dict[str, Any]]:
    return [
        {"mean": np.ravel(one.obs_rms.mean).tolist(), "variance": np.ravel(one.obs_rms.var).tolist()}
        | {"epsilon": one.epsilon}
        for one in normalisers(layers)
    ]


def load_statistics(layers: list[Any], saved: list[dict[str, Any]]) -> None:
    for layer, numbers in zip(normalisers(layers), saved):
        running = layer.obs_rms
        # The precision in which training left them, so that the same observation gives the same bits.
        is_single = all(np.array_equal(np.float32(numbers[name]), numbers[name]) for name in ("mean", "variance"))
        dtype = np.float32 if is_single else np.float64
        running.mean = np.array(numbers["mean"], dtype).reshape(running.mean.shape)
        running.var = np.array(numbers["variance"], dtype).reshape(running.var.shape)
        layer.update_running_mean = False


def share_statistics(layers: list[Any], lead: list[Any], keeps_learning: bool) -> None:
    for layer, source in zip(normalisers(layers), normalisers(lead)):
        layer.obs_rms = source.obs_rms
        layer.update_running_mean = keeps_learning and source.update_running_mean


def may_learn(layers: list[Any]) -> bool:
    return any(not type(layer).__module__.startswith("gymnasium.") for layer in layers[:-1])


def learning_layer(used: list[Any], fresh: list[Any]) -> int | None:
    """The place of a wrapper whose observations depend on earlier episodes, other than `NormalizeObservation`."""
    share_statistics(fresh, used, keeps_learning=False)
    share_statistics(used, used, keeps_learning=False)
    for place in reversed(range(len(used))):
        if sample(used, place) != sample(fresh, place):
            # What the environment itself remembers, such as a curriculum, is part of the task.
            return place if place < len(used) - 1 else None
    return None


def sample(layers: list[Any], place: int) -> bytes:
    """A few observations of one layer, from a fixed seed."""
    layer = layers[place]
    qsweep_chance.reseed(layers, "sample")
    space = copy.deepcopy(layer.action_space)
    space.seed(0)
    observation, info = layer.reset(seed=0)
    seen = [pickle.dumps(observation)]
    for _ in range(COMPARED_STEPS):
        mask: Any = (info or {}).get("action_mask")
        is_usable = isinstance(space, gymnasium.spaces.Discrete) and np.shape(mask) == (space.n,)
        action = space.sample(np.asarray(mask, np.int8)) if is_usable else space.sample()
        observation, _, terminated, truncated, info = layer.step(action)
        seen.append(pickle.dumps(observation))
        if terminated or truncated:
            break
    return b"".join(seen)


def copy_learnt(layer: Any, source: Any) -> None:
    """Gives a wrapper of evaluation what its twin in training has learnt so far."""
    learnt = {name: value for name, value in vars(source).items() if name not in ("env", "step")}
    vars(layer).update(copy.deepcopy(learnt, {id(source): layer, id(source.env): layer.env}))
