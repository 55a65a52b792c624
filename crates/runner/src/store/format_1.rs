//! Reads what store format 1 holds, and corrects it as far as its data allows.

use qsweep_analysis::CellDesign;
use qsweep_core::settings::Table;
use qsweep_core::{Aim, Episode, Evaluation, Moment, RunRecord};
use serde::{Deserialize, Serialize};

use super::Manifest;
use crate::plan::{Defaults, GYM_PREFIX};

/// On this scale, every agent that learnt anything scored about 1.
const OLD_CLIFF_BOUNDS: [f64; 2] = [-54_000.0, -13.0];

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    /// With the one that the budget cut off.
    episodes: Vec<Episode>,
    last_episode_cut_off: bool,
    /// When, the mean return and the mean length.
    evaluations: Vec<(Moment, f64, f64)>,
    solved: Option<Moment>,
    diverged: bool,
    updates: u64,
}

impl From<Record> for RunRecord {
    fn from(Record { mut episodes, last_episode_cut_off, evaluations, solved, diverged, updates }: Record) -> Self {
        let steps = episodes.iter().map(|episode| u64::from(episode.length)).sum();
        let unfinished = Vec::from_iter(episodes.pop_if(|_| last_episode_cut_off));
        let evaluation = |(at, mean_return, mean_length): (Moment, f64, f64)| Evaluation {
            at: Moment { episodes: at.episodes.min(episodes.len() as u64), ..at },
            mean_return,
            mean_length,
            cut: 0,
        };
        let evaluations = evaluations.into_iter().map(evaluation).collect();
        Self { episodes, unfinished, steps, environments: 1, evaluations, solved, diverged, updates, ..Self::default() }
    }
}

/// Takes back the successes of episodes that ran out of time on the way to a goal.
pub(crate) struct Recount {
    max_steps: u32,
    successes_to_solve: u64,
}

impl Recount {
    pub fn apply(&self, record: &mut RunRecord) {
        let mut now = Moment::default();
        let mut streak = 0;
        record.solved = None;
        for episode in &mut record.episodes {
            // Format 1 does not say how an episode ended, but reaching a goal pays more than a step's cost.
            episode.success &= episode.length < self.max_steps || episode.total_reward > -f64::from(episode.length);
            now = Moment { episodes: now.episodes + 1, steps: now.steps + u64::from(episode.length) };
            streak = if episode.success { streak + 1 } else { 0 };
            record.solved = record.solved.or((streak == self.successes_to_solve).then_some(now));
        }
    }
}

pub(super) fn corrected(mut manifest: Manifest) -> Manifest {
    manifest.recounts = manifest.design.cells.iter_mut().map(correct).collect();
    manifest
}

/// Format 1 kept an environment's threshold and bounds under any time limit.
fn correct(cell: &mut CellDesign) -> Option<Recount> {
    let kind = qsweep_envs::catalog().into_iter().find(|kind| kind.name == cell.env.trim_start_matches(GYM_PREFIX))?;
    let spec = kind.make(&Table::new()).ok()?.spec();
    let max_steps: u32 = cell.setting("env.max_episode_steps")?.parse().ok()?;
    let threshold: Option<f64> = cell.setting("run.success_return").and_then(|text| text.parse().ok());
    let defaults = Defaults::new(&spec, Some(max_steps), None, true);
    cell.aim = defaults.aim;
    cell.departures.extend(defaults.is_limit_changed.then(|| "env.max_episode_steps".into()));
    if cell.score_bounds.is_some() && [spec.score_bounds, Some(OLD_CLIFF_BOUNDS)].contains(&cell.score_bounds) {
        cell.score_bounds = defaults.score_bounds;
    }
    if let Some(why) = defaults.why_no_threshold.filter(|_| threshold == spec.success_return && !cell.stop_when_solved)
    {
        cell.solvable = false;
        cell.notes.push(format!("\"solved\" is not measured, since {why}"));
    }
    // An episode that runs out of time earns at most -1 a step in these environments.
    let could_succeed = threshold? <= -f64::from(max_steps) && defaults.aim == Some(Aim::Goal);
    if could_succeed && cell.stop_when_solved {
        cell.solvable = false;
        cell.notes.push(
            "\"solved\" is not known, since runs stopped after timeouts that counted as successes; sweep again".into(),
        );
    }
    let successes_to_solve = cell.setting("run.successes_to_solve")?.parse().ok()?;
    (could_succeed && !cell.stop_when_solved).then_some(Recount { max_steps, successes_to_solve })
}
