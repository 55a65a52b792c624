//! Matrices, and the operations on them that know nothing of layers.

mod dots;
pub(super) mod lanes;
mod level;
mod matrix;
pub(super) mod panels;
mod product;
mod scalars;
mod transpose;
mod zeros;

pub(crate) use dots::SAMPLES_AT_ONCE;
pub(super) use dots::{Dots, PickedDots};
pub use level::{Kernel, SimdLevel};
pub(super) use matrix::{LINE, Matrix};
pub(super) use product::Product;
pub(super) use scalars::Scalars;
pub(super) use transpose::{BLOCK, Transpose};
pub(super) use zeros::Zeros;
