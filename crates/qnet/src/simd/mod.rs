//! The network on our own vector kernels.
//!
//! Three decisions shape this module.
//!
//! - Activations are stored a row per sample, vectors run across a layer's units, and every multiply-add is
//!   fused. The few sums across lanes use a fixed number of them. So each number is rounded alike at every
//!   vector width.
//! - About half of a ReLU layer's outputs are zero. Bit masks say which, and the products between
//!   hidden layers leave most of them out.
//! - Most units are on for nearly all of a batch or for nearly none of it, which makes the backward pass
//!   through the last hidden layer far cheaper still: see `linear_part`.

mod adam;
mod backward;
mod dots;
mod gate;
mod lanes;
mod layer;
mod layer_norm;
mod level;
mod linear_part;
mod matrix;
mod mlp;
mod panels;
mod parameters;
mod product;
mod samples;
mod scalars;
mod sparse;
mod transpose;
mod zeros;

pub(crate) use dots::SAMPLES_AT_ONCE;
pub use level::SimdLevel;
pub(crate) use mlp::SimdMlp;
