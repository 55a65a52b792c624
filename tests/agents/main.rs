//! Tests of the agents: against PyTorch, against hand-computed updates, and by what they learn.

mod behaviour;
mod distributions;
mod pytorch;
mod rules;

use qsweep_core::settings::Table;
use qsweep_core::{Actions, Algorithm, Spec, Student, Transition};
use qsweep_qnet::SimdLevel;

fn algorithms() -> Vec<Algorithm> {
    let context = qsweep_dqn::Context::default;
    let networks = [
        qsweep_dqn::algorithm(context()),
        qsweep_dqn_target::algorithm(context()),
        qsweep_pqn::algorithm(SimdLevel::best()),
    ];
    qsweep_tabular::algorithms().into_iter().chain(networks).collect()
}

/// Seed 0's agent.
fn agent(algorithm: &str, settings: &Table, spec: &Spec) -> Box<dyn Student> {
    algorithms().iter().find(|each| each.name == algorithm).unwrap().recipe(settings, spec).unwrap().make(0)
}

/// A step in the middle of an episode.
fn step<'a>(observation: &'a [f32], action: usize, reward: f32, next: &'a [f32]) -> Transition<'a> {
    Transition {
        observation,
        action,
        reward,
        next,
        next_available: Actions::ALL,
        terminated: false,
        truncated: false,
        epsilon: 0.0,
    }
}
