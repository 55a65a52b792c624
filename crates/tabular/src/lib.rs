//! Q-learning, SARSA, Expected SARSA and Double Q-learning on a table.
