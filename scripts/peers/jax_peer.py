"""The fastest peer's way: a whole training loop compiled by JAX and vectorised over seeds.

Both agents follow the `cartpole` experiment's protocol in 32-bit floats, with one update a step.
"""

import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

Trainer = Callable[[Array], Array]
Layers = list[tuple[Array, Array]]
# The state, the episode's length so far, the episodes played, and the last one's length.
World = tuple[Any, Any, Any, Any]

CAPACITY, SYNC_PERIOD = 10_000, 100


def physics(state: Array, action: Array) -> tuple[Array, Array]:
    _, speed, angle, spin = state
    sin, cos = jnp.sin(angle), jnp.cos(angle)
    push = (20.0 * action - 10.0 + 0.05 * spin**2 * sin) / 1.1
    turn = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
    state = state + 0.02 * jnp.stack([speed, push - 0.05 * turn * cos / 1.1, spin, turn])
    return state, (jnp.abs(state[0]) > 2.4) | (jnp.abs(state[2]) > 0.20943951)


def advance(world: World, action_values: Array, draws: Array) -> tuple[World, Array, Array, Array, Array]:
    """One epsilon-greedy step: the new world, the action, the next state, the reward and the discount."""
    state, length, episode, last = world
    action = jnp.where(draws[0] < 0.5 / (episode + 1), draws[1] < 0.5, action_values.argmax())
    after, fell = physics(state, action)
    length += 1
    ended = fell | (length == 200)
    state = jnp.where(ended, draws[2:6] * 0.1 - 0.05, after)
    world = (state, length * ~ended, episode + ended, jnp.where(ended, length, last))
    return world, action, after, ended * jnp.where(length >= 196, 1.0, -1.0), 0.99 * ~ended


def tabular(steps: int) -> Trainer:
    bounds, strides = jnp.array([2.4, 3.0, 0.5, 2.0]), 6 ** jnp.arange(4)

    def cell(state: Array) -> Array:
        return (jnp.clip(state * 3 / bounds + 3, 0, 5).astype(int) * strides).sum()

    def step(carry: Any, _: None) -> tuple[Any, None]:
        key, table, world = carry
        key, sub = jax.random.split(key)
        here = cell(world[0])
        row = table[here]
        world, action, after, reward, discount = advance(world, row, jax.random.uniform(sub, (6,)))
        wanted = reward + discount * table[cell(after)].max()
        return (key, table.at[here, action].set(0.5 * (row[action] + wanted)), world), None

    def train(key: Array) -> Array:
        carry = (key, jax.random.uniform(key, (6**4, 2)), (jnp.zeros(4), 0, 0, 0))
        return jnp.asarray(jax.lax.scan(step, carry, length=steps)[0][-1][-1])

    return train


def values(layers: Layers, x: Array) -> Array:
    for weight, bias in layers[:-1]:
        x = jax.nn.relu(x @ weight + bias)
    return x @ layers[-1][0] + layers[-1][1]


def loss(layers: Layers, target: Layers, rows: Array) -> Any:
    both = values(layers, rows[:, :4])
    taken = jnp.where(rows[:, 8] > 0.5, both[:, 1], both[:, 0])
    wanted = rows[:, 9] + rows[:, 10] * values(target, rows[:, 4:8]).max(1)
    return optax.huber_loss(taken, wanted).mean()


def dqn(steps: int, hidden: list[int], batch: int) -> Trainer:
    adam = optax.adam(1e-4)

    def step(carry: Any, t: Array) -> tuple[Any, None]:
        key, layers, target, moments, replay, world = carry
        key, sub = jax.random.split(key)
        draws = jax.random.uniform(sub, (batch + 6,))
        before = world[0]
        world, action, after, reward, discount = advance(world, values(layers, before), draws)
        replay = replay.at[t % CAPACITY].set(jnp.concatenate([before, after, jnp.stack([action, reward, discount])]))
        rows = replay[(draws[6:] * jnp.minimum(t + 1, CAPACITY)).astype(int)]
        updates, moments = adam.update(jax.grad(loss)(layers, target, rows), moments)
        layers = optax.apply_updates(layers, updates)
        target = jax.lax.cond(t % SYNC_PERIOD == 0, lambda: layers, lambda: target)
        return (key, layers, target, moments, replay, world), None

    def train(key: Array) -> Array:
        layers = []
        for inputs, outputs in pairwise([4, *hidden, 2]):
            key, sub = jax.random.split(key)
            block = jax.random.uniform(sub, (inputs + 1, outputs), minval=-1) / inputs**0.5
            layers.append((block[:-1], block[-1]))
        carry = (key, layers, layers, adam.init(layers), jnp.zeros((CAPACITY, 11)), (jnp.zeros(4), 0, 0, 0))
        return jnp.asarray(jax.lax.scan(step, carry, jnp.arange(steps))[0][-1][-1])

    return train


def compile_timer(train: Trainer, seeds: int, steps: int) -> Callable[[], float]:
    """Compiles now, and gives a function that trains once and returns the steps per second."""
    keys = jax.random.split(jax.random.key(0), seeds)
    program = jax.jit(jax.vmap(train) if seeds > 1 else lambda keys: train(keys[0])).lower(keys).compile()

    def timer() -> float:
        start = time.perf_counter()
        program(keys).block_until_ready()
        return seeds * steps / (time.perf_counter() - start)

    return timer
