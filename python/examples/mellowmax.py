"""Mellowmax (Asadi and Littman, 2017) as a TD target. mellowmax.toml names it, and tunes its one setting.

qsweep sweep mellowmax.toml
"""

import numpy as np


def mellowmax(reward: float, discount: float, next_online: np.ndarray, omega: float = 5.0) -> float:
    # Taking off the largest value keeps `exp` from overflowing.
    largest = next_online.max()
    mellow = largest + np.log(np.mean(np.exp(omega * (next_online - largest)))) / omega
    return reward + discount * mellow
