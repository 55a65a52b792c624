"""A whole agent in PyTorch: a DQN with dropout, which no TD target could express.

python torch_agent.py
"""

import copy
import random
from collections import deque

import numpy as np
import torch
from gymnasium import spaces
from torch import nn

import qsweep

BATCH_SIZE = 32
DISCOUNT = 0.95
UPDATE_EVERY_STEPS = 4
SYNC_EVERY_STEPS = 100


class DropoutDqn:
    """qsweep has seeded PyTorch, NumPy and `random` before it makes one, and does the exploring."""

    def __init__(self, observation_space: spaces.Box, action_space: spaces.Discrete, dropout: float = 0.1) -> None:
        inputs = observation_space.shape[0]
        hidden = [nn.Linear(inputs, 64), nn.ReLU(), nn.Dropout(dropout), nn.Linear(64, 64), nn.ReLU()]
        self.online = nn.Sequential(*hidden, nn.Linear(64, int(action_space.n)))
        self.target = copy.deepcopy(self.online).eval()
        self.optimizer = torch.optim.Adam(self.online.parameters(), lr=5e-3)
        self.replay: deque[tuple] = deque(maxlen=10_000)
        self.steps = 0

    @torch.no_grad()
    def values(self, observation: np.ndarray) -> torch.Tensor:
        return self.online.eval()(torch.from_numpy(observation))

    def learn(
        self, observation: np.ndarray, action: int, reward: float, next_observation: np.ndarray, terminated: bool
    ) -> float | None:
        self.replay.append((observation, action, reward, next_observation, 0.0 if terminated else DISCOUNT))
        self.steps += 1
        if self.steps % SYNC_EVERY_STEPS == 0:
            self.target.load_state_dict(self.online.state_dict())
        is_due = self.steps >= BATCH_SIZE and self.steps % UPDATE_EVERY_STEPS == 0
        return self.update() if is_due else None

    def update(self) -> float:
        columns = zip(*random.sample(self.replay, BATCH_SIZE), strict=True)
        observations, actions, rewards, next_observations, discounts = (
            torch.from_numpy(np.array(column, np.float32)) for column in columns
        )
        with torch.no_grad():
            targets = rewards + discounts * self.target(next_observations).amax(1)
        predicted = self.online.train()(observations)[torch.arange(BATCH_SIZE), actions.long()]
        loss = nn.functional.mse_loss(predicted, targets)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.item()


if __name__ == "__main__":
    experiment = {
        "title": "Does dropout help DQN on CartPole?",
        "seeds": 4,
        "env": {"name": "CartPole-v1"},
        "run": {"steps": 4000},
        "arm": {
            "plain": {"algorithm": DropoutDqn, "agent_kwargs": {"dropout": 0.0}},
            "dropout": {"algorithm": DropoutDqn},
        },
    }
    print(qsweep.sweep(experiment, out="results/dropout").verdict)
