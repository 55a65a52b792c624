//! DQN with experience replay and no target network.
//!
//! The whole agent is here. `agent` has the update, and `objective` the TD target and the loss. Which network values
//! the next state is one object, [`NextValues`], because that is the variable under study; a target network is
//! another implementation of it.

mod agent;
mod multi_step;
mod next_values;
pub mod objective;
mod own_target;
mod replay;
mod return_watch;
mod sampling;
mod settings;
mod sum_tree;

pub use agent::Dqn;
pub use next_values::{NextValues, OnlineValues, Targets};
pub use own_target::{TdNeeds, TdStep, TdTarget};
use qsweep_core::Algorithm;
pub use replay::{Entry, Replay};
pub use settings::{Blueprint, Context, DqnSettings, FindTdTarget};

/// The `dqn` algorithm.
pub fn algorithm(context: Context) -> Algorithm {
    let about = "A network with experience replay; it gives its own TD targets";
    Algorithm::new("dqn", about, move |settings, spec| {
        Blueprint::new(settings, spec, &context)?.into_recipe(&(), 1, |_, _| OnlineValues)
    })
}
