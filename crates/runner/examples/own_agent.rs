//! An algorithm of your own, compared with a built-in one.
//!
//! `cargo run -p runner --example own_agent`

use qsweep::settings::Invalid;
use qsweep::{Agent, Algorithm, Experiment, Lesson, Observations, Plan, Recipe, Registry, SweepOptions, Transition};

qsweep::settings! {
    /// These become keys of an arm. The exploration keys come by themselves.
    struct MonteCarloSettings {
        /// The share of the error that an update corrects.
        learning_rate: f64 = 0.05, 0..=1;
    }
}

/// Every-visit Monte Carlo control: it waits for the end of an episode, and learns from the real returns.
struct MonteCarlo {
    learning_rate: f32,
    values: Vec<Vec<f32>>,
    episode: Vec<(usize, usize, f32)>,
}

impl Agent for MonteCarlo {
    fn values(&mut self, observation: &[f32]) -> &[f32] {
        &self.values[observation[0] as usize]
    }

    fn learn(&mut self, step: &Transition) -> Lesson {
        self.episode.push((step.observation[0] as usize, step.action, step.reward));
        let (mut lesson, mut total) = (Lesson::default(), 0.0);
        if step.terminated || step.truncated {
            for (state, action, reward) in self.episode.drain(..).rev() {
                total = reward + 0.99 * total;
                let value = &mut self.values[state][action];
                let error = total - *value;
                *value += self.learning_rate * error;
                lesson = lesson.and(Lesson::update(error * error, *value));
            }
        }
        lesson
    }
}

const EXPERIMENT: &str = r#"
title = "Does Monte Carlo control beat Q-learning on a frozen lake?"
env.name = "FrozenLake-v1"
run.episodes = 3000
arm.q-learning.algorithm = "q-learning"
arm.monte-carlo.algorithm = "monte-carlo"
"#;

fn main() -> Result<(), qsweep::Error> {
    let monte_carlo =
        Algorithm::new("monte-carlo", "Learns from whole episodes", |settings: MonteCarloSettings, spec| {
            let Observations::Discrete(states) = spec.observations else {
                return Err(Invalid::new("algorithm", "it needs discrete observations"));
            };
            let (learning_rate, values) = (settings.learning_rate as f32, vec![vec![0.0; spec.actions]; states]);
            Ok(Recipe::new(&settings, move |_seed| MonteCarlo {
                learning_rate,
                values: values.clone(),
                episode: Vec::new(),
            }))
        });
    // With no version, only this very executable reuses the stored runs.
    let registry = Registry::default().with_algorithm(monte_carlo, None);
    let plan = Plan::new(&Experiment::parse("monte-carlo", EXPERIMENT)?, &registry)?;
    println!("{}", qsweep::sweep(&plan, &SweepOptions::new("results/monte-carlo"))?.text);
    Ok(())
}
