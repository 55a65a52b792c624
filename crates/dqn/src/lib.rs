//! DQN with experience replay and no target network.
