//! What a fixed target network adds to DQN.
