//! A network with its optimiser, on candle and on SIMD. It knows nothing of replay or of TD targets.
//!
//! Both backends build their network from one list of layers, `qsweep_core::model::Architecture`. There is one seam:
//! [`Network::fit`] runs forward, lets the caller turn outputs into their gradients, and then runs backward and the
//! optimiser. So a loss is written once, as slice code. candle's autograd is the readable definition, and the oracle
//! that the SIMD path is tested against.

mod batch;
mod candle;
pub mod distribution;
mod dueling;
mod initial;
mod network;
mod noise;
mod optimizer;
mod settings;
mod simd;
#[cfg(test)]
mod tests;

pub use batch::{Batch, Packing};
pub use initial::{InitialWeights, initial_tensors};
pub use network::{Backend, Network};
pub use optimizer::{LearningRate, Optimizer, Rule};
pub use settings::{NetworkPlan, NetworkSettings};
pub use simd::{Kernel, SimdLevel};
