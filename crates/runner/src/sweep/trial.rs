//! What one run of a cell costs, judging by a short trial.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use qsweep_core::{Agent, Budget, Episode, Protocol, Watcher, train};

use crate::Error;
use crate::plan::Cell;

/// A trial cannot stop inside an evaluation, so it keeps them short.
const MOST_EVALUATION_EPISODES: u32 = 20;

#[derive(Clone, Copy)]
pub(super) struct Cost {
    /// The two differ if episodes may yet grow longer than those of the trial.
    pub seconds: [f64; 2],
    pub episodes: f64,
}

/// Times whole runs if they fit in the allowance, and otherwise scales up the start of one.
pub(super) fn cost(cell: &Cell, first_seed: u64, allowance: Duration) -> Result<Cost, Error> {
    let evaluation_episodes = cell.protocol.evaluation_episodes.min(MOST_EVALUATION_EPISODES);
    let protocol = Protocol { evaluation_episodes, ..cell.protocol };
    // Starting Python is not part of a run.
    cell.env.make()?;
    let (start, mut of_whole_runs, mut episodes) = (Instant::now(), None, 0);
    for (count, seed) in (1..).zip(first_seed..) {
        let mut trial = Trial::new(allowance.saturating_sub(start.elapsed()));
        episodes += train(&protocol, &|| cell.env.make(), cell.recipe.make(seed).as_mut(), seed, Some(&mut trial))?
            .episodes
            .len();
        if let Some(seconds_per_step) = trial.stopped {
            return Ok(of_whole_runs.unwrap_or_else(|| trial.scaled_up(seconds_per_step, &protocol)));
        }
        let seconds = start.elapsed().as_secs_f64() / f64::from(count);
        of_whole_runs = Some(Cost { seconds: [seconds; 2], episodes: episodes as f64 / f64::from(count) });
        if start.elapsed() > allowance {
            break;
        }
    }
    Ok(of_whole_runs.expect("the loop ends only after a whole run"))
}

struct Trial {
    allowance: Duration,
    /// The step and time from which the pace is measured: the first update, since a warm-up is much faster.
    since: (u64, Instant),
    learning: bool,
    steps: u64,
    recent_length: Option<f64>,
    /// The seconds per step, if the allowance ended the run.
    stopped: Option<f64>,
}

impl Trial {
    fn new(allowance: Duration) -> Self {
        Self { allowance, since: (0, Instant::now()), learning: false, steps: 0, recent_length: None, stopped: None }
    }

    fn scaled_up(&self, seconds_per_step: f64, protocol: &Protocol) -> Cost {
        let length = self.recent_length.unwrap_or(self.steps as f64);
        let (steps, episodes) = match protocol.budget {
            Budget::Steps(steps) => ([steps as f64; 2], steps as f64 / length),
            Budget::Episodes(episodes) => {
                ([length, protocol.rules.max_steps.into()].map(|length| length * episodes as f64), episodes as f64)
            }
        };
        Cost { seconds: steps.map(|steps| steps * seconds_per_step), episodes }
    }
}

impl Watcher for Trial {
    fn step(&mut self, steps: u64, updates: u64) -> ControlFlow<()> {
        self.steps = steps;
        if updates > 0 && !self.learning {
            (self.learning, self.since) = (true, (steps, Instant::now()));
        }
        // Reading the clock costs as much as a table agent's whole step.
        let timed = steps - self.since.0;
        if timed > 0 && (timed < 1000 || timed.is_multiple_of(64)) && self.since.1.elapsed() > self.allowance {
            self.stopped = Some(self.since.1.elapsed().as_secs_f64() / timed as f64);
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    fn episode(&mut self, episodes: &[Episode], _: &mut dyn Agent) {
        if self.stopped.is_none() {
            self.recent_length = Some(Episode::recent_mean(episodes, |episode| episode.length.into()));
        }
    }
}
