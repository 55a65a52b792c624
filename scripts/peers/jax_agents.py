"""The distributional agents, PQN and MinAtar, each compiled whole by JAX.

c51, qr-dqn   CartPole, 120-84, batch 128, 51 outputs an action, Adam, an update a step, a sync every 500
pqn           CartPole, 120-84 with LayerNorm, 4 environments x 128 steps, 4 epochs x 4 batches, RAdam
minatar-dqn   Breakout, 16 filters then 128 units, batch 32, centred RMSprop, an update a step, a sync every 1000
minatar-pqn   Breakout, the same with LayerNorm, 128 environments x 32 steps, 2 epochs x 32 batches, RAdam

These measure speed, and are no reference for learning: gymnax's Breakout has three moves and no sticky actions.
"""

from typing import Any

import gymnax
import jax
import jax.numpy as jnp
import optax
from jax import Array

from .jax_peer import Trainer

ATOMS, CAPACITY = 51, 10_000
SUPPORT = jnp.linspace(-100, 100, ATOMS)
LEVELS = (jnp.arange(ATOMS) + 0.5) / ATOMS


def convolve(x: Array, weight: Array) -> Array:
    """As a product of patches, which on a CPU is 1.7 to 4.7 times as fast as `lax.conv`."""
    return jnp.concatenate([x[:, i : i + 8, j : j + 8] for i in range(3) for j in range(3)], -1) @ weight


def pick(outputs: Array, actions: Array) -> Array:
    return outputs[jnp.arange(len(outputs)), actions]


def descend(optimiser: Any, loss: Any, layers: Any, moments: Any, *data: Any) -> tuple[Any, Any]:
    updates, moments = optimiser.update(jax.grad(loss)(layers, *data), moments)
    return optax.apply_updates(layers, updates), moments


class Peer:
    def __init__(self, work: str, steps: int) -> None:
        self.work = work
        self.steps = steps
        self.sees_images = work.startswith("minatar")
        self.is_pqn = work.endswith("pqn")
        self.env, self.rules = gymnax.make("Breakout-MinAtar" if self.sees_images else "CartPole-v1")
        self.actions = self.env.action_space(self.rules).n
        self.atoms = ATOMS if work in ("c51", "qr-dqn") else 1

    def trainer(self) -> Trainer:
        return self.train_pqn if self.is_pqn else self.train_with_replay

    def initial(self, key: Array) -> Any:
        def layer(key: Array, inputs: int, units: int) -> Any:
            block = jax.random.uniform(key, (inputs + 1, units), minval=-1) / inputs**0.5
            return (block[:-1], block[-1], *((jnp.ones(units), jnp.zeros(units)) if self.is_pqn else ()))

        if self.sees_images:
            shapes = [(36, 16), (1024, 128), (128, self.actions)]
        else:
            shapes = [(4, 120), (120, 84), (84, self.actions * self.atoms)]
        return [layer(key, *shape) for key, shape in zip(jax.random.split(key, 3), shapes, strict=True)]

    def outputs(self, layers: Any, x: Array) -> Any:
        x = x.astype(jnp.float32)
        for weight, bias, *norm in layers[:-1]:
            x = (convolve(x, weight) if x.ndim == 4 else x @ weight) + bias
            if norm:
                x = jax.nn.standardize(x) * norm[0] + norm[1]
            x = jax.nn.relu(x).reshape(len(x), -1)
        return (x @ layers[-1][0] + layers[-1][1]).reshape(len(x), self.actions, self.atoms)

    def means(self, outputs: Array) -> Array:
        return jax.nn.softmax(outputs) @ SUPPORT if self.work == "c51" else outputs.mean(-1)

    def start(self, key: Array, count: int) -> Any:
        """A world: the observations, the states, the returns so far and the last returns."""
        seen, states = jax.vmap(self.env.reset, (0, None))(jax.random.split(key, count), self.rules)
        return seen, states, jnp.zeros(count), jnp.zeros(count)

    def advance(self, key: Array, world: Any, values: Array) -> Any:
        """An epsilon-greedy step in each environment."""
        _, states, running, last = world
        coin, choice, physics = jax.random.split(key, 3)
        explores = jax.random.uniform(coin, running.shape) < 0.1
        actions = jnp.where(explores, jax.random.randint(choice, running.shape, 0, self.actions), values.argmax(-1))
        step = jax.vmap(self.env.step, (0, 0, 0, None))
        seen, states, rewards, *ends, _ = step(jax.random.split(physics, len(running)), states, actions, self.rules)
        ended = jnp.any(jnp.stack(ends), 0)
        running += rewards
        return (seen, states, running * ~ended, jnp.where(ended, running, last)), actions, rewards, 0.99 * ~ended

    def replay_loss(self, layers: Any, target: Any, *batch: Array) -> Any:
        before, actions, rewards, discounts, after = batch
        taken = pick(self.outputs(layers, before), actions)
        ahead = self.outputs(target, after)
        best = pick(ahead, self.means(ahead).argmax(-1))
        if self.work == "c51":

            def spread(low: Array, up: Array, mass: Array) -> Array:
                return jnp.zeros(ATOMS).at[low].add(mass * (1 - up)).at[low + 1].add(mass * up)

            place = (jnp.clip(rewards[:, None] + discounts[:, None] * SUPPORT, -100, 100) + 100) / 4
            low = jnp.minimum(place.astype(int), ATOMS - 2)
            return optax.softmax_cross_entropy(taken, jax.vmap(spread)(low, place - low, jax.nn.softmax(best))).mean()
        errors = (rewards[:, None] + discounts[:, None] * best)[:, None, :] - taken[:, :, None]
        weights = jnp.abs(LEVELS[:, None] - (errors < 0)) if self.work == "qr-dqn" else 1.0
        return (weights * optax.huber_loss(errors)).mean(2).sum(1).mean()

    def train_with_replay(self, key: Array) -> Any:
        batch, sync = (32, 1000) if self.sees_images else (128, 500)
        rmsprop = optax.rmsprop(2.5e-4, 0.95, 0.01, eps_in_sqrt=False, centered=True)
        optimiser = rmsprop if self.sees_images else optax.adam(2.5e-4)

        def step(carry: Any, t: Array) -> tuple[Any, None]:
            key, layers, target, moments, replay, world = carry
            key, acting, drawing = jax.random.split(key, 3)
            before = world[0]
            world, *rest = self.advance(acting, world, self.means(self.outputs(layers, before)))
            columns = zip(replay, (before, *rest, world[0]), strict=True)
            replay = [column.at[t % CAPACITY].set(new[0].astype(column.dtype)) for column, new in columns]
            picks = jax.random.randint(drawing, (batch,), 0, jnp.minimum(t + 1, CAPACITY))
            data = (column[picks] for column in replay)
            layers, moments = descend(optimiser, self.replay_loss, layers, moments, target, *data)
            target = jax.lax.cond(t % sync == 0, lambda: layers, lambda: target)
            return (key, layers, target, moments, replay, world), None

        layers = self.initial(key)
        world = self.start(key, 1)
        frames = jnp.zeros((CAPACITY, *world[0].shape[1:]), bool if self.sees_images else float)
        replay = [frames, jnp.zeros(CAPACITY, int), jnp.zeros(CAPACITY), jnp.zeros(CAPACITY), frames]
        carry = (key, layers, layers, optimiser.init(layers), replay, world)
        return jax.lax.scan(step, carry, jnp.arange(self.steps))[0][-1][-1].mean()

    def train_pqn(self, key: Array) -> Any:
        count, length, epochs, batches = (128, 32, 2, 32) if self.sees_images else (4, 128, 4, 4)
        rollout_steps = count * length
        assert self.steps % rollout_steps == 0
        optimiser = optax.chain(optax.clip_by_global_norm(10), optax.radam(5e-4 if self.sees_images else 2.5e-4))

        def loss(layers: Any, seen: Array, actions: Array, returns: Array) -> Any:
            return ((pick(self.outputs(layers, seen), actions)[:, 0] - returns) ** 2).mean()

        def look_back(ahead: Any, step: Any) -> Any:
            later_return, later_value = ahead
            reward, discount, value = step
            own = reward + discount * (0.65 * later_return + 0.35 * later_value)
            return (own, value), own

        def rollout(carry: Any, key: Array) -> tuple[Any, None]:
            layers, moments, world = carry

            def act(world: Any, key: Array) -> Any:
                values = self.means(self.outputs(layers, world[0]))
                after, *rest = self.advance(key, world, values)
                return after, (world[0], *rest, values.max(-1))

            def fit(state: Any, picks: Array) -> tuple[Any, None]:
                return descend(optimiser, loss, *state, *(column[picks] for column in data)), None

            keys = jax.random.split(key, length + epochs)
            world, (seen, actions, *steps) = jax.lax.scan(act, world, keys[:length])
            last = self.means(self.outputs(layers, world[0])).max(-1)
            returns = jax.lax.scan(look_back, (last, last), steps, reverse=True)[1]
            data = [column.reshape(rollout_steps, *column.shape[2:]) for column in (seen, actions, returns)]
            orders = jax.vmap(lambda key: jax.random.permutation(key, rollout_steps))(keys[length:])
            return (*jax.lax.scan(fit, (layers, moments), orders.reshape(epochs * batches, -1))[0], world), None

        layers = self.initial(key)
        carry = (layers, optimiser.init(layers), self.start(key, count))
        return jax.lax.scan(rollout, carry, jax.random.split(key, self.steps // rollout_steps))[0][-1][-1].mean()
