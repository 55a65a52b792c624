//! Saved policies: safetensors to play them again, ONNX for other runtimes, and CSV for tables.

mod file;
mod greedy;
mod onnx;
mod table;

use qsweep_core::settings::Table;
use qsweep_core::{Observations, Snapshot, Spec};
use qsweep_qnet::{Architecture, Inputs};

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
}

/// Why a policy cannot be read, played or exported.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Policy {
    /// A policy for the environment with this `[env]` table and spec.
    pub fn new(env: Table, spec: &Spec, snapshot: Snapshot) -> Self {
        Self { env, inputs: qsweep_dqn::network_inputs(&spec.observations), actions: spec.actions, snapshot }
    }

    /// Checks that the policy fits an environment's observations and actions.
    pub fn check_fit(&self, observations: &Observations, actions: usize) -> Result<(), Error> {
        let describe = |inputs, actions| match inputs {
            Inputs::Dense(width) => format!("observations of {width} numbers and {actions} actions"),
            Inputs::OneHot(states) => format!("{states} states and {actions} actions"),
        };
        let (own, other) =
            (describe(self.inputs, self.actions), describe(qsweep_dqn::network_inputs(observations), actions));
        if own == other {
            Ok(())
        } else {
            Err(Error(format!("the policy is for {own}, but the environment has {other}")))
        }
    }

    /// The network's shape and parameters, unless this is a table.
    fn network(&self) -> Option<(Architecture, &[Vec<f32>])> {
        let &Snapshot::Network { ref hidden, layer_norm, dueling, ref tensors } = &self.snapshot else { return None };
        Some((
            Architecture { inputs: self.inputs, hidden: hidden.clone(), outputs: self.actions, layer_norm, dueling },
            tensors,
        ))
    }
}

fn little_endian(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}
