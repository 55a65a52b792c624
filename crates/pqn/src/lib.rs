//! PQN (Gallici and others, 2025): Q-learning without replay and without a target network.
//!
//! It plays some steps in several environments with frozen weights, works out λ-returns backwards through that
//! rollout, and fits them for a few epochs. What keeps it stable is LayerNorm, and the variety of the environments.

mod agent;
mod returns;

use qsweep_core::model::{Outputs, Stack};
use qsweep_core::settings::Invalid;
use qsweep_core::{Algorithm, Recipe, settings};
use qsweep_qnet::{NetworkPlan, NetworkSettings, SimdLevel};

use agent::Pqn;

settings! {
    /// The settings of PQN, besides those of its network.
    struct PqnSettings {
        /// What a reward one step later is worth.
        discount: f64 = 0.99, 0..=1;
        /// The environments that are played side by side. The budget counts the steps of all of them.
        environments: usize = 4, 1..=4096;
        /// The steps in each environment from one round of learning to the next.
        rollout_steps: usize = 32, 1..=100_000;
        /// How often a round of learning goes through its rollout.
        epochs: u32 = 4, 1..=1000;
        /// Steps per update. Default: a quarter of a rollout.
        batch_size: Option<usize> = None, 1..=65_536;
        /// How much a target leans on the later rewards rather than on the next value: 0 gives one-step targets.
        lambda: f64 = 0.65, 0..=1;
        /// A LayerNorm comes before each ReLU.
        layer_norm: bool = true;
    }
}

/// The `pqn` algorithm, whose SIMD backend runs at `level`.
pub fn algorithm(level: SimdLevel) -> Algorithm {
    let about = "A network that learns from parallel environments, with no replay and no target network";
    Algorithm::new("pqn", about, move |(network, mut settings): (NetworkSettings, PqnSettings), spec| {
        let environments = settings.environments;
        let rollout = environments * settings.rollout_steps;
        let batch = *settings.batch_size.get_or_insert(rollout.div_ceil(4).min(65_536));
        if batch > rollout {
            let cause = format!("a rollout has only {rollout} steps, which is `environments` times `rollout_steps`");
            return Err(Invalid::new("batch_size", cause));
        }
        let stack = Stack { layer_norm: settings.layer_norm, ..Stack::default() };
        let plan = NetworkPlan::new(network, stack, Outputs::Value, spec, level)?;
        let (parameters, buffers) = plan.bytes(batch.max(environments));
        let steps = (4 * plan.observation_words() + 32) as f64 * (rollout + environments) as f64;
        let resolved = (plan.settings.clone(), settings.clone());
        let mut recipe = Recipe::new(&resolved, move |seed| Pqn::new(&plan, &settings, batch, seed));
        recipe.environments = environments;
        recipe.needing(&[("hidden", parameters), ("batch_size", buffers), ("rollout_steps", steps)])
    })
}
