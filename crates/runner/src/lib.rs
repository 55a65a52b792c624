//! Hundreds of seeds of Q-learning and DQN in seconds, with honest statistics.
