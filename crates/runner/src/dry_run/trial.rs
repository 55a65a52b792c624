//! What one run of a cell costs, judging by a short trial.

use std::time::{Duration, Instant};

use qsweep_core::{Budget, Episode};
use qsweep_gym::Session;

use crate::Error;
use crate::plan::Cell;
use crate::training::Trainee;

/// Reading the clock costs as much as a table's whole step.
const STRIDE: u64 = 16;

/// The least and the most seconds, which differ if episodes may yet grow longer than those of the trial. It times
/// whole runs if they fit in the allowance, and otherwise scales up the start of one.
pub(super) fn cost(
    cell: &Cell,
    first_seed: u64,
    allowance: Duration,
    session: &mut Session,
) -> Result<[f64; 2], Error> {
    // Starting Python is not part of a run.
    Trainee::start(cell, first_seed, session)?;
    let start = Instant::now();
    let mut of_whole_runs = None;
    for (count, seed) in (1..).zip(first_seed..) {
        let mut trainee = Trainee::start(cell, seed, session)?;
        if let Some(seconds_a_step) = play(&mut trainee, allowance.saturating_sub(start.elapsed()))? {
            return Ok(of_whole_runs.unwrap_or_else(|| steps(cell, &trainee).map(|steps| steps * seconds_a_step)));
        }
        of_whole_runs = Some([start.elapsed().as_secs_f64() / f64::from(count); 2]);
        if start.elapsed() > allowance {
            break;
        }
    }
    Ok(of_whole_runs.unwrap_or_default())
}

/// The seconds a step, if the allowance ended the run. The pace counts from the first update, since a warm-up is much faster.
fn play(trainee: &mut Trainee, allowance: Duration) -> Result<Option<f64>, Error> {
    let start = Instant::now();
    let mut learning_since = None;
    while !trainee.run.is_finished() {
        trainee.advance(STRIDE)?;
        let steps = trainee.run.now().steps;
        let (first_step, since) = learning_since.unwrap_or((0, start));
        let has_waited_enough = learning_since.is_some() || start.elapsed() > 4 * allowance;
        if has_waited_enough && since.elapsed() > allowance && steps > first_step {
            return Ok(Some(since.elapsed().as_secs_f64() / (steps - first_step) as f64));
        }
        learning_since = learning_since.or_else(|| (trainee.run.record().updates > 0).then(|| (steps, Instant::now())));
    }
    Ok(None)
}

/// The fewest and the most steps that the whole run should take.
fn steps(cell: &Cell, trainee: &Trainee) -> [f64; 2] {
    let episodes = match cell.protocol.budget {
        Budget::Steps(steps) => return [steps as f64; 2],
        Budget::Episodes(episodes) => episodes as f64,
    };
    let length = match &trainee.run.record().episodes[..] {
        [] => trainee.run.now().steps as f64,
        finished => Episode::recent_mean(finished, |episode| episode.length.into()),
    };
    [length, cell.spec.max_episode_steps.map_or(length, f64::from)].map(|length| length * episodes)
}
