//! Runs any Gymnasium environment in a Python child process.
