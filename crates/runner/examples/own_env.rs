//! An environment of your own, swept like a built-in one.
//!
//! `cargo run -p runner --example own_env`

use qsweep::{Env, EnvError, EnvKind, Experiment, Observations, Plan, Registry, Spec, Step, Stream, SweepOptions};

qsweep::settings! {
    /// These become keys of the `[env]` table, checked like any other.
    struct CorridorSettings {
        /// Squares from the start to the exit.
        length: usize = 12, 1..=1000;
        /// The chance that a step goes the other way.
        slip: f64 = 0.1, 0..=1;
    }
}

/// Walk left or right until the exit at the far right. Every step costs 1.
struct Corridor {
    settings: CorridorSettings,
    position: usize,
}

impl Env for Corridor {
    fn spec(&self) -> Spec {
        Spec { max_episode_steps: Some(200), ..Spec::new(Observations::Discrete(self.settings.length + 1), 2) }
    }

    fn reset(&mut self, _: &mut Stream, observation: &mut [f32]) -> Result<(), EnvError> {
        self.position = 0;
        observation[0] = 0.0;
        Ok(())
    }

    fn step(&mut self, action: usize, stream: &mut Stream, observation: &mut [f32]) -> Result<Step, EnvError> {
        let goes_right = (action == 1) != (stream.unit() < self.settings.slip);
        self.position = if goes_right { self.position + 1 } else { self.position.saturating_sub(1) };
        observation[0] = self.position as f32;
        Ok(Step::new(-1.0, self.position == self.settings.length))
    }
}

const EXPERIMENT: &str = r#"
title = "Does a larger step size help in a slippery corridor?"
env = { name = "Corridor", slip = 0.2 }
run.episodes = 200

[arm.q-learning]
algorithm = "q-learning"
grid.learning_rate = [0.05, 0.5]
"#;

fn main() -> Result<(), qsweep::Error> {
    let corridor = EnvKind::new("Corridor", "walk to the exit", |settings| Ok(Corridor { settings, position: 0 }));
    // Stored runs are reused until this version changes.
    let registry = Registry::default().with_env(corridor, Some("1"));
    let plan = Plan::new(&Experiment::parse("corridor", EXPERIMENT)?, &registry)?;
    println!("{}", qsweep::sweep(&plan, &SweepOptions::new("results/corridor"))?.text);
    Ok(())
}
