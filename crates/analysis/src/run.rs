//! The digest of one run: all that an analysis needs of it, at a size that does not grow with the run.

use qsweep_core::{Budget, Episode, Evaluation, Level, RunRecord};

use crate::Quantity::{Length, Return};
use crate::series::Bins;
use crate::timeline::{Timeline, Values, mean};
use crate::{CellDesign, Measure, Quantity, Series};

const LEVEL_BINS: usize = 100;
const OTHER_BINS: usize = 50;

/// One run's measures and curves. What is not known of another tool's run is `None`.
#[derive(Clone, Debug)]
pub struct Run {
    /// Its seed.
    pub seed: u64,
    /// Whether its numbers stopped being finite.
    pub diverged: Option<bool>,
    /// The episodes that it began.
    pub episodes: Option<u64>,
    /// The steps that it took.
    pub steps: Option<u64>,
    /// Its updates.
    pub updates: Option<u64>,
    /// Its own budget, in the unit of its cell's; 0 if that is not known.
    pub span: u64,
    /// Whether an episode that the budget cut off counts among its final ones.
    pub is_stuck: bool,
    /// In the order of [`Measure::FIXED`]; NaN where the run has none.
    measures: [f64; Measure::FIXED.len()],
    /// Apart from the rest, so that a million bare scores take little room.
    details: Option<Box<Details>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Details {
    pub level: Series,
    pub success: Series,
    pub td_loss: Series,
    pub largest_value: Series,
    pub evaluations: Series,
    pub recorded: Vec<Recorded>,
    /// How far it came before it stopped.
    pub reach: u64,
    pub cut_evaluations: u64,
    pub caution: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Recorded {
    pub name: String,
    /// Over training, and final.
    pub means: [f64; 2],
    pub curve: Series,
    pub has_gaps: bool,
}

/// Another tool's record of one run: values at positions, which are steps or episodes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Log {
    /// Ascending.
    pub positions: Vec<u64>,
    /// The return at each.
    pub values: Vec<f64>,
    /// The length of each episode, if each point is one and that is known; otherwise empty.
    pub lengths: Vec<u32>,
    /// The length and the return so far of an episode that the budget cut off.
    pub cut_off: Option<(u32, f64)>,
    /// Whether the values are of greedy evaluations.
    pub is_evaluation: bool,
}

static NO_DETAILS: Details = Details {
    level: Series::None,
    success: Series::None,
    td_loss: Series::None,
    largest_value: Series::None,
    evaluations: Series::None,
    recorded: Vec::new(),
    reach: 0,
    cut_evaluations: 0,
    caution: None,
};

impl Run {
    /// A run about which nothing is known yet.
    pub fn blank(seed: u64) -> Self {
        Self {
            seed,
            diverged: None,
            episodes: None,
            steps: None,
            updates: None,
            span: 0,
            is_stuck: false,
            measures: [f64::NAN; Measure::FIXED.len()],
            details: None,
        }
    }

    /// Digests the record of `seed` in `cell`.
    pub fn new(seed: u64, record: &RunRecord, cell: &CellDesign) -> Self {
        let span = cell.budget.amount();
        let (ends, cut_off): (Vec<u64>, Vec<u64>) = match cell.budget {
            Budget::Episodes(_) => ((1..=record.episodes.len() as u64).collect(), Vec::new()),
            Budget::Steps(_) => {
                let covered = |episode: &Episode| u64::from(episode.length) * u64::from(record.environments.max(1));
                (record.end_steps().collect(), record.unfinished.iter().map(covered).collect())
            }
        };
        let stop = record.solved.filter(|_| cell.stop_when_solved);
        let reach = stop.map_or(span, |moment| cell.budget.position(moment));
        let timeline = Timeline { ends: &ends, cut_off: &cut_off, span, reach };

        let mut run = Self {
            diverged: Some(record.diverged),
            episodes: Some((record.episodes.len() + record.unfinished.len()) as u64),
            steps: Some(record.steps),
            updates: Some(record.updates),
            span,
            is_stuck: reach == span && timeline.is_stuck(),
            details: Some(Details { reach, caution: record.caution.clone(), ..Details::default() }.into()),
            ..Self::blank(seed)
        };
        run.add_episodes(record, cell, &timeline);
        run.add_recorded(record, cell, &timeline);
        run.add_evaluations(&record.evaluations, cell);
        if cell.solvable {
            run.add_solving(record);
        }
        run
    }

    /// Digests another tool's log, whose budget is `span`. No position may lie beyond that.
    pub fn of_log(seed: u64, log: &Log, span: u64) -> Self {
        let cut_off = Vec::from_iter(log.cut_off.map(|(length, _)| u64::from(length)));
        let timeline = Timeline { ends: &log.positions, cut_off: &cut_off, span, reach: span };
        let (last_length, last_return) = log.cut_off.unwrap_or_default();
        let value = |place: usize| log.values.get(place).copied().unwrap_or(last_return);
        let mut run = Self { span, is_stuck: timeline.is_stuck(), ..Self::blank(seed) };
        run.set_means(Return, &timeline, value);
        if !log.lengths.is_empty() {
            run.set_means(Length, &timeline, |place| log.lengths.get(place).copied().unwrap_or(last_length).into());
            run.episodes = Some((log.lengths.len() + cut_off.len()) as u64);
            run.steps = Some(log.lengths.iter().chain([&last_length]).map(|&length| u64::from(length)).sum());
        }
        if let Some(&last) = log.values.last().filter(|_| log.is_evaluation) {
            run.set(Measure::Evaluation(Return), last);
        }
        let level = if log.values.len() <= LEVEL_BINS && !run.is_stuck {
            Series::Points(
                log.positions.iter().zip(&log.values).map(|(&at, &value)| [at as f32, value as f32]).collect(),
            )
        } else if log.lengths.is_empty() {
            timeline.logged_curve(LEVEL_BINS, value)
        } else {
            timeline.curve(LEVEL_BINS, value)
        };
        let details = run.details.insert(Details { reach: span, ..Details::default() }.into());
        *(if log.is_evaluation { &mut details.evaluations } else { &mut details.level }) = level;
        run
    }

    /// The measure as observed: a run that never solved has no time to solve.
    pub fn get(&self, measure: Measure) -> Option<f64> {
        let value = match (measure.place(), measure) {
            (Some(place), _) => self.measures[place],
            (None, Measure::Mean(quantity)) => self.recorded(quantity.column())?.means[0],
            (None, Measure::Final(quantity)) => self.recorded(quantity.column())?.means[1],
            (None, _) => return None,
        };
        (!value.is_nan()).then_some(value)
    }

    /// Sets a measure. NaN takes it away.
    pub fn set(&mut self, measure: Measure, value: f64) {
        let Some(Quantity::Recorded(name)) = measure.quantity() else {
            return measure.place().into_iter().for_each(|place| self.measures[place] = value);
        };
        let recorded = &mut self.details.get_or_insert_default().recorded;
        let place = recorded.iter().position(|one| one.name == name).unwrap_or(recorded.len());
        if place == recorded.len() {
            recorded.push(Recorded { name: name.into(), means: [f64::NAN; 2], curve: Series::None, has_gaps: false });
        }
        recorded[place].means[usize::from(matches!(measure, Measure::Final(_)))] = value;
    }

    /// Its learning curve.
    pub fn level(&self) -> &Series {
        &self.details().level
    }

    /// The largest action values that its updates saw.
    pub fn largest_value(&self) -> &Series {
        &self.details().largest_value
    }

    /// The episodes of evaluation that were cut short because they would not end.
    pub fn cut_evaluations(&self) -> u64 {
        self.details().cut_evaluations
    }

    /// What its agent wants a reader to know.
    pub fn caution(&self) -> Option<&str> {
        self.details().caution.as_deref()
    }

    /// Whether some episode ended without the number of this name.
    pub fn has_gaps_in(&self, name: &str) -> bool {
        self.recorded(name).is_some_and(|recorded| recorded.has_gaps)
    }

    pub(crate) fn details(&self) -> &Details {
        self.details.as_deref().unwrap_or(&NO_DETAILS)
    }

    pub(crate) fn recorded(&self, name: &str) -> Option<&Recorded> {
        self.details().recorded.iter().find(|recorded| recorded.name == name)
    }

    fn set_means(&mut self, quantity: Quantity, timeline: &Timeline, value: impl Values) {
        let [over_training, at_the_end] = timeline.means(value);
        self.set(Measure::Mean(quantity), over_training);
        self.set(Measure::Final(quantity), at_the_end);
    }

    fn add_episodes(&mut self, record: &RunRecord, cell: &CellDesign, timeline: &Timeline) {
        let finished = &record.episodes;
        let episode = |place: usize| finished.get(place).unwrap_or_else(|| &record.unfinished[place - finished.len()]);
        let total_reward = |place| episode(place).total_reward;
        let length = |place| f64::from(episode(place).length);
        self.set_means(Return, timeline, total_reward);
        self.set_means(Length, timeline, length);

        let details = self.details.get_or_insert_default();
        details.level = match cell.level {
            Level::Return => timeline.curve(LEVEL_BINS, total_reward),
            Level::Length => timeline.curve(LEVEL_BINS, length),
        };
        if cell.solvable && !cell.stop_when_solved {
            details.success = timeline.curve(OTHER_BINS, |place| episode(place).success.into());
        }
        let of_updates = |value: fn(&Episode) -> Option<f32>| {
            if !record.diverged && finished.iter().chain(&record.unfinished).all(|episode| value(episode).is_none()) {
                return Series::None;
            }
            timeline
                .curve_of_updates(OTHER_BINS, record.diverged, |place| value(episode(place)).unwrap_or(f32::NAN).into())
        };
        details.td_loss = of_updates(|episode| episode.td_loss);
        details.largest_value = of_updates(|episode| episode.largest_value);
    }

    fn add_recorded(&mut self, record: &RunRecord, cell: &CellDesign, timeline: &Timeline) {
        for (column, name) in cell.recorded.iter().enumerate() {
            let value = |place: usize| record.recorded.get(place * cell.recorded.len() + column).copied();
            let value = |place| value(place).filter(|value| value.is_finite()).unwrap_or(f64::NAN);
            self.details.get_or_insert_default().recorded.push(Recorded {
                name: name.clone(),
                means: timeline.means(value),
                curve: timeline.curve(OTHER_BINS, value),
                has_gaps: (0..record.episodes.len()).any(|place| value(place).is_nan()),
            });
        }
    }

    fn add_evaluations(&mut self, evaluations: &[Evaluation], cell: &CellDesign) {
        let Some(last) = evaluations.last() else { return };
        self.set(Measure::Evaluation(Return), last.mean_return);
        self.set(Measure::Evaluation(Length), last.mean_length);
        let bins = Bins::new(self.span, OTHER_BINS);
        let bin = |evaluation: &Evaluation| bins.holding(cell.budget.position(evaluation.at));
        let point = |evaluation: &Evaluation| {
            let level = if cell.level == Level::Length { evaluation.mean_length } else { evaluation.mean_return };
            [cell.budget.position(evaluation.at) as f32, level as f32]
        };
        let latest_of_each_bin = evaluations.chunk_by(|a, b| bin(a) == bin(b)).filter_map(<[_]>::last);
        let details = self.details.get_or_insert_default();
        details.evaluations = Series::Points(latest_of_each_bin.map(point).collect());
        details.cut_evaluations = evaluations.iter().map(|evaluation| u64::from(evaluation.cut)).sum();
    }

    fn add_solving(&mut self, record: &RunRecord) {
        self.set(Measure::Solved, record.solved.is_some().into());
        let Some(moment) = record.solved else { return };
        self.set(Measure::EpisodesToSolve, moment.episodes as f64);
        self.set(Measure::StepsToSolve, moment.steps as f64);
        let later = record.episodes.get(moment.episodes as usize..).unwrap_or_default();
        let stuck = self.is_stuck.then_some(0.0);
        self.set(Measure::SuccessAfterSolving, mean(later.iter().map(|episode| episode.success.into()).chain(stuck)));
    }
}
