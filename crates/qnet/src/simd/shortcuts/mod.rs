//! Faster ways to do what the layers' own passes do. Each file says when it pays.

pub mod live_units;
pub mod merged_head;
pub mod shared_patches;
pub mod taken_action;
