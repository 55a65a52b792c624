"""The `cliff-walking` experiment's Q-learning in NumPy, on Gymnasium's own transition table.

python scripts/peers/cliff_walking.py
"""

import gymnasium
import numpy as np

RUNS, EPISODES, LAST, STEP_SIZE, EPSILON, START = 5000, 500, 100, 0.5, 0.1, 36


def main() -> None:
    table = gymnasium.make("CliffWalking-v1").get_wrapper_attr("P")
    moves = np.array([[table[state][action][0][1:] for action in range(4)] for state in range(48)], int)
    rng, values = np.random.default_rng(0), np.zeros((RUNS, 48, 4))
    states, episodes, totals = np.full(RUNS, START), np.zeros(RUNS, int), np.zeros(RUNS)
    while (runs := np.flatnonzero(episodes < EPISODES)).size:
        here = states[runs]
        rows = values[runs, here]
        allowed = (rows == rows.max(1, keepdims=True)) | (rng.random((runs.size, 1)) < EPSILON)
        actions = np.where(allowed, rng.random(rows.shape), -1).argmax(1)
        after, rewards, ended = moves[here, actions].T
        targets = rewards + np.where(ended, 0, values[runs, after].max(1))
        values[runs, here, actions] += STEP_SIZE * (targets - values[runs, here, actions])
        totals[runs] += rewards * (episodes[runs] >= EPISODES - LAST)
        states[runs], episodes[runs] = np.where(ended, START, after), episodes[runs] + ended
    means = totals / LAST
    print(f"{means.mean():.2f} with a standard error of {means.std(ddof=1) / RUNS**0.5:.2f}, over {RUNS} runs")


if __name__ == "__main__":
    main()
