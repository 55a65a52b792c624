//! The factorised noise of noisy layers (Fortunato and others, 2018), which both backends are handed.

use qsweep_core::Stream;
use qsweep_core::model::{Architecture, Layer, Stage};
use serde::{Deserialize, Serialize};

/// One layer's noise. A weight's is its input's times its unit's, and a bias's is its unit's.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Noise {
    pub inputs: Vec<f32>,
    pub units: Vec<f32>,
}

impl Noise {
    /// Zeros for each noisy layer, in order.
    pub fn silent(architecture: &Architecture) -> Vec<Self> {
        let is_noisy = |stage: &Stage| matches!(stage.layer, Layer::Linear { noisy: true, .. });
        let silent = |stage: Stage| Self { inputs: vec![0.0; stage.input.width], units: vec![0.0; stage.output.width] };
        architecture.stages().into_iter().filter(is_noisy).map(silent).collect()
    }

    /// Each number becomes sign(x) sqrt|x| of a standard normal x.
    pub fn draw(&mut self, stream: &mut Stream) {
        for pair in self.inputs.chunks_mut(2).chain(self.units.chunks_mut(2)) {
            for (noise, normal) in pair.iter_mut().zip(stream.normals()) {
                *noise = (normal as f32).abs().sqrt().copysign(normal as f32);
            }
        }
    }
}
