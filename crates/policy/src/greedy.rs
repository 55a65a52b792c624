//! A saved policy as an agent that learns no more.

use qsweep_core::{Agent, Lesson, Snapshot, Transition};
use qsweep_qnet::{Backend, Batch, Network, SimdLevel};
use qsweep_tabular::Discretiser;

use crate::{Error, Policy};

enum Greedy {
    Table { discretiser: Discretiser, actions: usize, values: Vec<f32> },
    Network(Box<Network>),
}

impl Policy {
    /// An agent that gives the policy's action values.
    pub fn into_agent(self) -> Result<Box<dyn Agent>, Error> {
        if let Some((architecture, tensors)) = self.network() {
            let network = Network::new(&architecture, tensors, Backend::Simd(SimdLevel::best()), 1);
            return Ok(Box::new(Greedy::Network(Box::new(network))));
        }
        let Snapshot::Table { bins, bounds, values } = self.snapshot else { unreachable!("it is not a network") };
        let discretiser = if bins.is_empty() {
            Discretiser::discrete(self.inputs.units())
        } else {
            Discretiser::binned(&bins, &bounds).map_err(|error| Error(format!("the policy is damaged: {error}")))?
        };
        Ok(Box::new(Greedy::Table { discretiser, actions: self.actions, values }))
    }
}

impl Agent for Greedy {
    fn values(&mut self, observation: &[f32]) -> &[f32] {
        match self {
            Self::Table { discretiser, actions, values } => {
                &values[discretiser.state(observation) * *actions..][..*actions]
            }
            Self::Network(network) => network.predict(Batch::one(observation)),
        }
    }

    fn learn(&mut self, _: &Transition) -> Lesson {
        Lesson::default()
    }
}
