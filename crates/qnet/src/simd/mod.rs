//! The network on our own vector kernels.
//!
//! - `network` holds the list of layers, and walks it forward and backward.
//! - `layers` has a file for each kind of layer, with its forward and its backward pass side by side.
//! - `shortcuts` has faster ways to do some of those passes. Each is optional: without it, the layer's own pass runs.
//! - `kernels` has the matrix and the products that both are made of, and `descent` the optimisers.
//!
//! Activations are stored a row per sample, vectors run across a layer's units, and every multiply-add is fused. The
//! few sums across lanes use a fixed number of them. So each number is rounded alike at every vector width.
//! A "delta" is the derivative of the loss by an activation, and a "gradient" its derivative by a parameter.

mod block;
mod descent;
mod kernels;
mod layers;
mod network;
mod parameters;
mod shortcuts;
mod signal;

pub(crate) use kernels::SAMPLES_AT_ONCE;
pub use kernels::{Kernel, SimdLevel};
pub(crate) use network::SimdNetwork;
