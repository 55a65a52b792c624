//! A multilayer perceptron with Adam, on candle and on SIMD. It knows nothing of reinforcement learning.
//!
//! There is one seam: [`Network::fit`] runs forward, lets the caller turn outputs into output
//! gradients, then runs backward and Adam. So a loss is written once, as slice code. candle's autograd
//! is the readable definition, and the oracle that the SIMD path is tested against.

mod architecture;
mod candle;
mod network;
mod simd;
#[cfg(test)]
mod tests;

pub use architecture::{Architecture, Inputs, LAYER_NORM_EPSILON, TensorShape};
pub use network::{Backend, Batch, Network, Optimizer};
pub use simd::SimdLevel;
