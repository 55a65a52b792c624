//! The settings of the table agents.

use qsweep_core::settings::{Field, Invalid, Value};
use qsweep_core::{Observations, Part, settings};

use crate::Discretiser;
use crate::discretiser::MAX_BINS;

/// The most states that the default number of bins may give.
const DEFAULT_STATES: f64 = 4096.0;

/// One count for every dimension, or a list with a count for each.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Counts(Vec<usize>);

impl Field for Counts {
    fn parse(value: &Value) -> Result<Self, String> {
        if value.is_array() { Vec::parse(value) } else { usize::parse(value).map(|count| vec![count]) }.map(Self)
    }

    fn value(&self) -> Option<Value> {
        if let [count] = self.0[..] { count.value() } else { self.0.value() }
    }
}

settings! {
    /// The settings of the table agents.
    pub(crate) struct TableSettings {
        /// The share of the TD error that an update corrects.
        learning_rate: f64 = 0.2, 0.0..=1e38;
        /// What a reward one step later is worth.
        discount: f64 = 0.99, 0..=1;
        /// The table starts uniform in this range.
        initial_values: [f64; 2] = [0.0, 0.0], -1e18..=1e18;
        /// Equal bins per dimension of an observation: one count or a list. Default: a bin for each value of a whole
        /// number, and for the others the largest even count up to 20 that gives them at most 4096 combinations.
        bins: Option<Counts> = None, 1..=MAX_BINS as u32;
        /// A range `[low, high]` per dimension for the bins to divide; the outer bins are open-ended.
        /// Default: the environment's.
        bin_bounds: Option<Vec<[f64; 2]>> = None, -1e30..=1e30;
        /// Also add the next state's value after termination: a mistake, but one that published code makes.
        bootstrap_after_termination: bool = false;
    }
}

impl TableSettings {
    /// The discretiser, and these settings with the bins spelt out, or dropped if states are discrete.
    pub fn resolve(self, observations: &Observations) -> Result<(Discretiser, Self), Invalid> {
        if let &Observations::Discrete(states) = observations {
            return Ok((Discretiser::discrete(states), Self { bins: None, bin_bounds: None, ..self }));
        }
        let parts = observations.parts();
        let dimensions = parts.len();
        let bounds = self.bin_bounds.clone().unwrap_or_else(|| parts.iter().map(|part| part.range()).collect());
        let counts = self.bins.clone().unwrap_or_else(|| default_counts(&parts, &bounds));
        let bins = if let [count] = counts.0[..] { vec![count; dimensions] } else { counts.0.clone() };
        for (key, given) in [("bin_bounds", bounds.len()), ("bins", bins.len())] {
            if given != dimensions {
                return Err(Invalid::new(
                    key,
                    format!("has {given} entries, but observations have {dimensions} dimensions"),
                ));
            }
        }
        let widen =
            |(part, bounds): (&Part, [f64; 2])| if is_whole(part) { around_whole_numbers(bounds) } else { bounds };
        let bounds: Vec<_> = parts.iter().zip(bounds).map(widen).collect();
        let discretiser = Discretiser::binned(&bins, &bounds)?;
        Ok((discretiser, Self { bins: Some(counts), bin_bounds: Some(bounds), ..self }))
    }
}

fn is_whole(part: &Part) -> bool {
    !matches!(part, Part::Real(_))
}

/// Bounds that lie halfway between whole numbers, so that a bin for each has it in its middle.
fn around_whole_numbers([low, high]: [f64; 2]) -> [f64; 2] {
    [low.ceil() - 0.5, high.floor() + 0.5]
}

fn default_counts(parts: &[Part], bounds: &[[f64; 2]]) -> Counts {
    let real_dimensions = parts.iter().filter(|part| !is_whole(part)).count();
    let fits = |&count: &usize| (count as f64).powi(real_dimensions as i32) <= DEFAULT_STATES;
    let real_bins = (2..=20).step_by(2).take_while(fits).last().unwrap_or(2);
    let count = |(part, &bounds): (&Part, &[f64; 2])| {
        let [low, high] = around_whole_numbers(bounds);
        if is_whole(part) { ((high - low) as usize).max(1) } else { real_bins }
    };
    let mut counts: Vec<_> = parts.iter().zip(bounds).map(count).collect();
    if counts.iter().all(|&count| count == counts[0]) {
        counts.truncate(1);
    }
    Counts(counts)
}
