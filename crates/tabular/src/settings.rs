//! The settings of the table agents.

use qsweep_core::settings::{Field, Invalid, Value};
use qsweep_core::{Observations, settings};

use crate::Discretiser;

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
        /// Equal bins per dimension of a continuous observation: one count or a list. Default: the
        /// largest even count up to 20 that gives at most 4096 states.
        bins: Option<Counts> = None, 1..=10_000;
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
        let ranges = match observations {
            &Observations::Discrete(states) => {
                return Ok((Discretiser::discrete(states), Self { bins: None, bin_bounds: None, ..self }));
            }
            Observations::Continuous(ranges) => ranges,
        };
        let dimensions = ranges.len();
        let fits = |&count: &usize| (count as f64).powi(dimensions as i32) <= DEFAULT_STATES;
        let default = || Counts(vec![(2..=20).step_by(2).take_while(fits).last().unwrap_or(2)]);
        let counts = self.bins.clone().unwrap_or_else(default);
        let bins = if let [count] = counts.0[..] { vec![count; dimensions] } else { counts.0.clone() };
        let bounds = self.bin_bounds.clone().unwrap_or_else(|| ranges.clone());
        for (key, given) in [("bins", bins.len()), ("bin_bounds", bounds.len())] {
            if given != dimensions {
                return Err(Invalid::new(
                    key,
                    format!("has {given} entries, but observations have {dimensions} dimensions"),
                ));
            }
        }
        let discretiser = Discretiser::binned(&bins, &bounds)?;
        Ok((discretiser, Self { bins: Some(counts), bin_bounds: Some(bounds), ..self }))
    }
}
