//! DQN with experience replay and no target network.
//!
//! The whole agent is here: replay, the TD loss and the update. Where the next state's value comes from
//! is one object, [`NextValues`], because that is the variable under study; a target network is another
//! implementation of it.

mod agent;
mod multi_step;
mod next_values;
mod replay;
mod sampling;
mod settings;
mod sum_tree;

pub use agent::Dqn;
pub use next_values::{NextValues, OnlineValues};
use qsweep_core::{Algorithm, Recipe};
use qsweep_qnet::SimdLevel;
pub use replay::{Entry, Replay};
pub use settings::{BackendName, Blueprint, DqnSettings, Loss, network_inputs};

/// The `dqn` algorithm, whose SIMD backend runs at `level`.
pub fn algorithm(level: SimdLevel) -> Algorithm {
    Algorithm::new(
        "dqn",
        "A network with experience replay; it gives its own TD targets",
        move |settings: DqnSettings, spec| {
            let blueprint = Blueprint::new(settings, spec, level)?;
            let (settings, memory) = (blueprint.settings.clone(), blueprint.memory(1.0, 0.0));
            Recipe::new(&settings, move |seed| Dqn::new(&blueprint, seed, |_| OnlineValues)).needing(&memory)
        },
    )
}
