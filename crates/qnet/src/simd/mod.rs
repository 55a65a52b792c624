//! The network on our own vector kernels.
//!
//! Three decisions shape this module.
//!
//! - Vectors run across the batch or across a layer's outputs, and every multiply-add is fused. The few
//!   sums across lanes use a fixed number of them. So each number is rounded alike at every vector width.
//! - Activations are stored a row per unit. A ReLU unit that is zero across the batch is then a row
//!   that every product leaves out, which changes no result and saves about a fifth of the arithmetic.
//! - A bias is the weight of one more input that is always 1, so one product routine serves the
//!   forward pass, the backward pass and the weight gradients.

mod dots;
mod layer_norm;
mod level;
mod matrix;
mod mlp;
mod parameters;
mod product;
mod transpose;
mod units;

pub use level::SimdLevel;
pub(crate) use mlp::SimdMlp;
