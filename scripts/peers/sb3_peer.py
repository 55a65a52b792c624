"""Stable-Baselines3's DQN on Gymnasium's CartPole, with the baseline network and one update a step."""

import time

import torch
from stable_baselines3 import DQN


def steps_per_second(steps: int = 2000) -> float:
    torch.set_num_threads(1)
    model = DQN(
        "MlpPolicy",
        "CartPole-v1",
        buffer_size=10_000,
        learning_starts=32,
        batch_size=32,
        train_freq=1,
        target_update_interval=200,
        seed=0,
        device="cpu",
        policy_kwargs={"net_arch": [32, 32]},
    )
    start = time.perf_counter()
    model.learn(steps)
    return steps / (time.perf_counter() - start)
