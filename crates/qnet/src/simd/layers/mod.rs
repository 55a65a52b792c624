//! A file for each kind of layer, with its forward and its backward pass.

pub mod convolution;
pub mod flatten;
pub mod layer_norm;
pub mod linear;
pub mod one_hot;
pub mod relu;
pub mod weights;
