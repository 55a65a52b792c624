//! Saved policies: safetensors to play them again, ONNX for other runtimes, and CSV for tables.

mod file;
mod greedy;
mod onnx;
mod table;

use qsweep_core::model::{Inputs, Layer, TensorRole};
use qsweep_core::settings::Table;
use qsweep_core::{Snapshot, Spec};
use serde::{Deserialize, Serialize};

/// What an agent has learnt, with all that is needed to play it.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// The `[env]` table that it was trained with, `name` included.
    pub env: Table,
    /// The observations that it takes.
    pub inputs: Inputs,
    /// The number of actions.
    pub actions: usize,
    /// Its table or network.
    pub snapshot: Snapshot,
    /// The seed of its run, from which a Python environment draws its task.
    pub seed: u64,
    /// Where play is cut in an environment without a time limit.
    pub evaluation_max_steps: Option<u32>,
    /// What it needs of a Python environment.
    pub python: Option<PythonSide>,
}

/// What a Python environment adds to a policy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PythonSide {
    /// How the environment's observations and actions map to the policy's.
    pub layout: serde_json::Value,
    /// What each `NormalizeObservation` wrapper had learnt, from the outermost.
    pub normalisers: Vec<Normaliser>,
    /// Whether there is one of those, and no other wrapper changes an observation after it.
    pub normalises_last: bool,
}

/// Turns each number of an observation into `(number - mean) / sqrt(variance + epsilon)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "see above")]
pub struct Normaliser {
    pub mean: Vec<f64>,
    pub variance: Vec<f64>,
    pub epsilon: f64,
}

/// Why a policy cannot be read, played or exported.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Policy {
    /// A policy for the environment with this `[env]` table and spec. It plays without noise, so that is left out.
    pub fn new(env: Table, spec: &Spec, mut snapshot: Snapshot) -> Self {
        let mut inputs = Inputs::flat(&spec.observations);
        if let Snapshot::Network { architecture, tensors } = &mut snapshot {
            let mut roles = architecture.tensors().into_iter().map(|tensor| tensor.role);
            tensors.retain(|_| roles.next() != Some(TensorRole::NoiseLevels));
            for layer in &mut architecture.layers {
                if let Layer::Linear { noisy, .. } = layer {
                    *noisy = false;
                }
            }
            inputs = architecture.inputs.clone();
        }
        Self { env, inputs, actions: spec.actions, snapshot, seed: 0, evaluation_max_steps: None, python: None }
    }

    /// What must be applied to an observation outside the environment's wrappers: its mean and its factor.
    fn normalisation(&self) -> Result<Option<[Vec<f32>; 2]>, Error> {
        match self.python.as_ref().map(|python| (&python.normalisers[..], python.normalises_last)) {
            None | Some(([], _)) => Ok(None),
            Some(([Normaliser { mean, variance, epsilon }], true)) => {
                let factors = variance.iter().map(|variance| (1.0 / (variance + epsilon).sqrt()) as f32);
                Ok(Some([mean.iter().map(|&mean| mean as f32).collect(), factors.collect()]))
            }
            Some(_) => Err(Error(
                "the statistics of NormalizeObservation would be lost, since another wrapper changes the observation \
                 after it; make it the last such wrapper, or save a .safetensors file for `qsweep play`"
                    .into(),
            )),
        }
    }
}

fn little_endian(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}
