//! The digest of one run: all that a report needs of it, at a size that does not grow with the run.

use qsweep_core::{Budget, Episode, Level, RunRecord};

use crate::CellDesign;
use crate::measure::Measure;

const LEVEL_BINS: u64 = 100;
const OTHER_BINS: u64 = 50;

/// One run's measures and its curves, binned along the budget.
#[derive(Clone, Debug)]
pub struct Run {
    pub(crate) seed: u64,
    pub(crate) diverged: Option<bool>,
    pub(crate) episodes: Option<u64>,
    pub(crate) steps: Option<u64>,
    pub(crate) updates: Option<u64>,
    /// By [`Measure`]; NaN where the run has none.
    measures: [f64; Measure::ALL.len()],
    pub(crate) level: Box<[f32]>,
    pub(crate) success: Box<[f32]>,
    /// Minus infinity before the first update and infinity once diverged, so that every run has a rank.
    pub(crate) td_loss: Box<[f32]>,
    pub(crate) largest_value: Box<[f32]>,
    /// Positions on the budget's axis with the greedy level there.
    pub(crate) evaluations: Box<[[f32; 2]]>,
}

impl Run {
    /// Digests the record of `seed` in `cell`.
    pub fn new(seed: u64, record: &RunRecord, cell: &CellDesign) -> Self {
        let mut run = Self::blank(seed);
        run.diverged = Some(record.diverged);
        run.episodes = Some(record.episodes.len() as u64);
        run.steps = Some(record.episodes.iter().map(|episode| u64::from(episode.length)).sum());
        run.updates = Some(record.updates);
        let cut_off = record.last_episode_cut_off && record.episodes.len() > 1;
        let finished = &record.episodes[..record.episodes.len() - usize::from(cut_off)];
        let stopped = cell.stop_when_solved && record.solved.is_some();
        if !finished.is_empty() {
            run.add_levels(&Timeline { episodes: finished, budget: cell.budget, stopped }, cell);
            run.add_diagnostics(
                &Timeline { episodes: &record.episodes, budget: cell.budget, stopped },
                record.diverged,
            );
        }
        run.add_evaluations(record, cell);
        if cell.solvable {
            run.set(Measure::Solved, f64::from(u8::from(record.solved.is_some())));
        }
        if let Some(moment) = record.solved {
            run.set(Measure::EpisodesToSolve, moment.episodes as f64);
            run.set(Measure::StepsToSolve, moment.steps as f64);
            let later = finished.get(moment.episodes as usize..).unwrap_or_default();
            run.set(Measure::SuccessAfterSolving, mean_of(later, success));
        }
        run
    }

    /// A run about which nothing is known yet.
    pub(crate) fn blank(seed: u64) -> Self {
        Self {
            seed,
            diverged: None,
            episodes: None,
            steps: None,
            updates: None,
            measures: [f64::NAN; Measure::ALL.len()],
            level: Box::default(),
            success: Box::default(),
            td_loss: Box::default(),
            largest_value: Box::default(),
            evaluations: Box::default(),
        }
    }

    /// The measure as observed: a run that never solved has no time to solve.
    pub(crate) fn get(&self, measure: Measure) -> Option<f64> {
        Some(self.measures[measure as usize]).filter(|value| !value.is_nan())
    }

    pub(crate) fn set(&mut self, measure: Measure, value: f64) {
        self.measures[measure as usize] = value;
    }

    fn add_levels(&mut self, timeline: &Timeline, cell: &CellDesign) {
        let (returns, lengths) = (|e: &Episode| e.total_reward, |e: &Episode| f64::from(e.length));
        self.set(Measure::MeanReturn, timeline.heights(1, returns)[0]);
        self.set(Measure::MeanLength, timeline.heights(1, lengths)[0]);
        self.set(Measure::FinalReturn, timeline.final_mean(returns));
        self.set(Measure::FinalLength, timeline.final_mean(lengths));
        let narrow = |heights: Vec<f64>| heights.into_iter().map(|height| height as f32).collect();
        self.level = narrow(timeline.heights(LEVEL_BINS, |episode| level_of(episode, cell.level)));
        if cell.solvable && !cell.stop_when_solved {
            self.success = narrow(timeline.heights(OTHER_BINS, success));
        }
    }

    fn add_diagnostics(&mut self, timeline: &Timeline, diverged: bool) {
        if diverged || timeline.episodes.iter().any(|episode| episode.td_loss.is_some()) {
            self.td_loss = timeline.sparse_means(diverged, |episode| episode.td_loss);
            self.largest_value = timeline.sparse_means(diverged, |episode| episode.largest_value);
        }
    }

    fn add_evaluations(&mut self, record: &RunRecord, cell: &CellDesign) {
        let Some(last) = record.evaluations.last() else { return };
        self.set(Measure::EvaluationReturn, last.mean_return);
        self.set(Measure::EvaluationLength, last.mean_length);
        let bins = Bins::new(cell.budget, OTHER_BINS);
        let bin = |at| bins.holding(cell.budget.position(at));
        let latest = record.evaluations.chunk_by(|a, b| bin(a.at) == bin(b.at)).filter_map(<[_]>::last);
        let point = |evaluation: &qsweep_core::Evaluation| {
            let level = if cell.level == Level::Length { evaluation.mean_length } else { evaluation.mean_return };
            [cell.budget.position(evaluation.at) as f32, level as f32]
        };
        self.evaluations = latest.map(point).collect();
    }
}

pub(crate) fn level_of(episode: &Episode, level: Level) -> f64 {
    if level == Level::Length { f64::from(episode.length) } else { episode.total_reward }
}

fn success(episode: &Episode) -> f64 {
    f64::from(u8::from(episode.success))
}

/// NaN without episodes.
fn mean_of(episodes: &[Episode], value: impl Fn(&Episode) -> f64) -> f64 {
    episodes.iter().map(value).sum::<f64>() / episodes.len() as f64
}

/// A budget cut into nearly equal stretches of whole episodes or steps.
#[derive(Clone, Copy)]
pub(crate) struct Bins {
    amount: u128,
    pub count: usize,
}

impl Bins {
    pub fn new(budget: Budget, at_most: u64) -> Self {
        let amount = budget.amount().max(1);
        Self { amount: amount.into(), count: amount.min(at_most) as usize }
    }

    /// The last position in `bin`; positions count from 1.
    pub fn end(self, bin: usize) -> u64 {
        self.before(bin + 1)
    }

    fn before(self, bin: usize) -> u64 {
        (self.amount * bin as u128 / self.count as u128) as u64
    }

    pub fn centre(self, bin: usize) -> f64 {
        (self.before(bin) as f64 + 1.0 + self.end(bin) as f64) / 2.0
    }

    pub fn holding(self, position: u64) -> usize {
        ((u128::from(position) * self.count as u128).div_ceil(self.amount) as usize).clamp(1, self.count) - 1
    }
}

/// At least one episode, laid along the budget's axis.
struct Timeline<'a> {
    episodes: &'a [Episode],
    budget: Budget,
    /// Whether the run ended because it was solved.
    stopped: bool,
}

impl Timeline<'_> {
    fn width(&self, episode: &Episode) -> u64 {
        if matches!(self.budget, Budget::Steps(_)) { episode.length.into() } else { 1 }
    }

    /// Each episode with the position where it ends.
    fn ends(&self) -> impl Iterator<Item = (u64, &Episode)> {
        self.episodes.iter().scan(0, |end, episode| {
            *end += self.width(episode);
            Some((*end, episode))
        })
    }

    fn last_level(&self, value: impl Fn(&Episode) -> f64) -> f64 {
        Episode::recent_mean(self.episodes, value)
    }

    /// The mean height, in each bin, of the curve on which every episode covers its own stretch.
    fn heights(&self, at_most: u64, value: impl Fn(&Episode) -> f64 + Copy) -> Vec<f64> {
        let (bins, held) = (Bins::new(self.budget, at_most), (u64::MAX, self.last_level(value)));
        let mut stretches = self.ends().map(|(end, episode)| (end, value(episode)));
        let (mut position, mut stretch) = (0, (0, 0.0));
        let height = |bin| {
            let (start, end, mut area) = (position, bins.end(bin), 0.0);
            while position < end {
                if stretch.0 <= position {
                    stretch = stretches.next().unwrap_or(held);
                }
                let reached = stretch.0.min(end);
                area += stretch.1 * (reached - position) as f64;
                position = reached;
            }
            area / (end - start) as f64
        };
        (0..bins.count).map(height).collect()
    }

    /// The plain mean of the episodes that end in the last fifth. A stopped run counts as if it had
    /// gone on playing at its last level.
    fn final_mean(&self, value: impl Fn(&Episode) -> f64 + Copy) -> f64 {
        let amount = self.budget.amount();
        let start = amount - amount.div_ceil(5);
        let (mut sum, mut count, mut reached) = (0.0, 0.0, 0);
        for (end, episode) in self.ends().filter(|&(end, _)| end > start) {
            (sum, count, reached) = (sum + value(episode), count + 1.0, end);
        }
        if count == 0.0 {
            return self.last_level(value);
        }
        let width = self.last_level(|episode| self.width(episode) as f64);
        let unplayed = if self.stopped { (amount.saturating_sub(reached) as f64 / width).floor() } else { 0.0 };
        (sum + unplayed * self.last_level(value)) / (count + unplayed)
    }

    /// Bin means of a figure that only episodes with an update have; a bin without one repeats the last.
    fn sparse_means(&self, diverged: bool, value: impl Fn(&Episode) -> Option<f32>) -> Box<[f32]> {
        let bins = Bins::new(self.budget, OTHER_BINS);
        let mut seen = self.ends().filter_map(|(end, episode)| Some((end, f64::from(value(episode)?)))).peekable();
        let mut latest = f32::NEG_INFINITY;
        let mean = |bin| {
            let (end, mut sum, mut count) = (bins.end(bin), 0.0, 0.0);
            while let Some((_, value)) = seen.next_if(|&(position, _)| position <= end) {
                (sum, count) = (sum + value, count + 1.0);
            }
            if count > 0.0 {
                latest = (sum / count) as f32;
            } else if diverged && seen.peek().is_none() {
                latest = f32::INFINITY;
            }
            latest
        };
        (0..bins.count).map(mean).collect()
    }
}
