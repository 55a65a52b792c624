//! A saved policy as an agent that learns no more.

use qsweep_core::model::{Inputs, OneHot};
use qsweep_core::{Agent, Lesson, Observations, Part, Snapshot, Spec, Transition};
use qsweep_qnet::{Backend, Batch, Network, SimdLevel};
use qsweep_tabular::Discretiser;

use crate::{Error, Policy};

struct Greedy {
    preparation: Preparation,
    prepared: Vec<f32>,
    model: Model,
}

/// What happens to an observation before the model sees it.
enum Preparation {
    None,
    /// The mean is taken off, and the rest multiplied by the factor.
    Normalise([Vec<f32>; 2]),
    /// Its discrete parts become one state, as policies of format 1 saw them.
    Combine(Discretiser),
}

enum Model {
    Table { discretiser: Discretiser, actions: usize, values: Vec<f32> },
    Network(Box<Network>),
}

impl Policy {
    /// An agent that gives the policy's action values. If the policy was trained under `NormalizeObservation`, the
    /// agent takes observations from before that wrapper, and normalises them itself.
    pub fn into_agent(self) -> Result<Box<dyn Agent + Send>, Error> {
        let preparation = self.normalisation()?.map_or(Preparation::None, Preparation::Normalise);
        self.agent(preparation)
    }

    /// An agent for an environment with all the wrappers of training, if the policy fits it.
    pub fn into_agent_for(self, spec: &Spec) -> Result<Box<dyn Agent + Send>, Error> {
        let describe = |states: Option<usize>, width: usize, actions: usize| match states {
            Some(states) => format!("{states} states and {actions} actions"),
            None => format!("observations of {width} numbers and {actions} actions"),
        };
        let combined = self.states().and_then(|_| combinations(&spec.observations));
        let states = match spec.observations {
            Observations::Discrete(states) => Some(states),
            _ => combined.as_ref().map(Discretiser::states),
        };
        let own = describe(self.states(), self.inputs.width(), self.actions);
        let other = describe(states, spec.observations.width(), spec.actions);
        if own != other {
            return Err(Error(format!("the policy is for {own}, but the environment has {other}")));
        }
        self.agent(combined.map_or(Preparation::None, Preparation::Combine))
    }

    /// The number of states, if an observation is one of those.
    pub fn states(&self) -> Option<usize> {
        match &self.inputs {
            Inputs::OneHot(parts) if let [Some(OneHot { count, .. })] = parts[..] => Some(count),
            _ => None,
        }
    }

    fn agent(self, preparation: Preparation) -> Result<Box<dyn Agent + Send>, Error> {
        let states = self.states().unwrap_or_default();
        let model = match self.snapshot {
            Snapshot::Network { architecture, tensors } => {
                Model::Network(Network::new(&architecture, &tensors, Backend::Simd(SimdLevel::best()), 1).into())
            }
            Snapshot::Table { bins, bounds, values } => {
                let binned = || {
                    Discretiser::binned(&bins, &bounds)
                        .map_err(|error| Error(format!("the policy is damaged: {error}")))
                };
                let discretiser = if bins.is_empty() { Discretiser::discrete(states) } else { binned()? };
                Model::Table { discretiser, actions: self.actions, values }
            }
        };
        Ok(Box::new(Greedy { preparation, prepared: Vec::new(), model }))
    }
}

/// Numbers the combinations of an observation's parts, if they are all discrete.
fn combinations(observations: &Observations) -> Option<Discretiser> {
    let Observations::Parts(parts) = observations else { return None };
    let range = |part: &Part| matches!(part, Part::Choice { .. } | Part::Bit).then(|| part.range());
    let bounds: Vec<_> =
        parts.iter().map(|part| range(part).map(|[low, high]| [low - 0.5, high + 0.5])).collect::<Option<_>>()?;
    let bins: Vec<_> = bounds.iter().map(|[low, high]| (high - low) as usize).collect();
    Discretiser::binned(&bins, &bounds).ok()
}

impl Agent for Greedy {
    fn values(&mut self, observation: &[f32]) -> &[f32] {
        self.prepared.clear();
        match &self.preparation {
            Preparation::None => self.prepared.extend(observation),
            Preparation::Normalise([means, factors]) => {
                let terms = observation.iter().zip(means).zip(factors);
                self.prepared.extend(terms.map(|((number, mean), factor)| (number - mean) * factor));
            }
            Preparation::Combine(discretiser) => self.prepared.push(discretiser.state(observation) as f32),
        }
        match &mut self.model {
            Model::Table { discretiser, actions, values } => {
                &values[discretiser.state(&self.prepared) * *actions..][..*actions]
            }
            Model::Network(network) => network.values(Batch::one(&self.prepared)),
        }
    }

    fn learn(&mut self, _: &Transition) -> Lesson {
        Lesson::default()
    }
}
