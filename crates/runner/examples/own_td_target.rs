//! A TD target of your own, compared with DQN's.
//!
//! `cargo run -p runner --example own_td_target`

use qsweep::{Experiment, Plan, Registry, SweepOptions, TdNeeds, TdTarget};

qsweep::settings! {
    /// These become the keys of `td_target_kwargs`.
    struct MellowmaxSettings {
        /// The larger it is, the nearer to the maximum.
        omega: f64 = 5.0, 1e-3..=1e6;
    }
}

/// A soft maximum that lies between the mean and the maximum (Asadi and Littman, 2017).
fn mellowmax(values: &[f64], omega: f64) -> f64 {
    let largest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let sum: f64 = values.iter().map(|value| (omega * (value - largest)).exp()).sum();
    largest + (sum / values.len() as f64).ln() / omega
}

const EXPERIMENT: &str = r#"
title = "Can mellowmax stand in for a target network?"
seeds = 20
env.name = "CartPole-v1"
run.steps = 10_000
arm.dqn-target.algorithm = "dqn-target"
arm.mellowmax = { algorithm = "dqn", td_target = "mellowmax", grid.td_target_kwargs.omega = [1.0, 10.0] }
"#;

fn main() -> Result<(), qsweep::Error> {
    let make = |MellowmaxSettings { omega }| {
        let needs = TdNeeds { next_online: true, ..TdNeeds::default() };
        TdTarget::new(needs, move |step| step.reward + step.discount * mellowmax(step.next_online, omega))
    };
    // With no version, only this very executable reuses the stored runs.
    let registry = Registry::default().with_td_target("mellowmax", make, None);
    let plan = Plan::new(&Experiment::parse("mellowmax", EXPERIMENT)?, &registry)?;
    println!("{}", qsweep::sweep(&plan, &SweepOptions::new("results/mellowmax"))?.text);
    Ok(())
}
