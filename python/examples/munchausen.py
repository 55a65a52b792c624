"""Munchausen DQN (Vieillard and others, 2020) as a TD target, against DQN.

python munchausen.py
"""

import numpy as np

import qsweep


def soft_maximum(values: np.ndarray, temperature: float) -> float:
    largest = values.max()
    return largest + temperature * np.log(np.exp((values - largest) / temperature).sum())


def munchausen(
    reward: float,
    discount: float,
    action: int,
    target: np.ndarray,
    next_target: np.ndarray,
    temperature: float = 0.03,
    weight: float = 0.9,
) -> float:
    # The temperature times the log of the action's chance under the softmax policy.
    scaled_log_chance = target[action] - soft_maximum(target, temperature)
    bonus = weight * np.clip(scaled_log_chance, -1.0, 0.0)
    return reward + bonus + discount * soft_maximum(next_target, temperature)


if __name__ == "__main__":
    experiment = {
        "title": "Does Munchausen's bonus help DQN on Acrobot?",
        "seeds": 20,
        "env": {"name": "Acrobot-v1"},
        "run": {"steps": 10_000},
        "arm": {
            "dqn": {"algorithm": "dqn-target", "hidden": [32, 32], "batch_size": 32},
            "munchausen": {"like": "dqn", "td_target": munchausen},
        },
    }
    print(qsweep.sweep(experiment, out="results/munchausen").verdict)
