//! Native ports of Gymnasium's classic environments, and mazes.
