//! Q-learning, SARSA, Expected SARSA and Double Q-learning on a table.
//!
//! The four share one agent and one update, and differ only in what they take the next state to be worth.

mod agent;
mod discretiser;
mod rules;
mod settings;

pub use discretiser::Discretiser;
use qsweep_core::{Algorithm, Purpose, Recipe, Stream};

use crate::agent::TableAgent;
use crate::rules::{DoubleQLearning, ExpectedSarsa, QLearning, Rule, Sarsa};
use crate::settings::TableSettings;

/// The table algorithms.
pub fn algorithms() -> [Algorithm; 4] {
    [
        algorithm::<QLearning>("q-learning", "A table; learns towards the best next action"),
        algorithm::<Sarsa>("sarsa", "A table; learns towards the next action that it takes"),
        algorithm::<ExpectedSarsa>("expected-sarsa", "A table; learns towards the mean next action of its policy"),
        algorithm::<DoubleQLearning>(
            "double-q-learning",
            "Two tables; one picks the next action and the other values it",
        ),
    ]
}

fn algorithm<R: Rule>(name: &str, about: &str) -> Algorithm {
    Algorithm::new(name, about, |settings: TableSettings, spec| {
        let (discretiser, settings) = settings.resolve(&spec.observations)?;
        let actions = spec.actions;
        let culprit = if settings.bins.is_some() { "bins" } else { "algorithm" };
        let bytes = 8.0 * discretiser.states() as f64 * actions as f64;
        let make = {
            let settings = settings.clone();
            move |seed| {
                let streams = [Purpose::Weights, Purpose::Learning].map(|purpose| Stream::new(seed, purpose));
                TableAgent::<R>::new(&settings, discretiser.clone(), actions, streams)
            }
        };
        Recipe::new(&settings, make).needing(&[(culprit, bytes)])
    })
}
