//! The cells of one arm in one environment, with the settings that they came from.

use qsweep_core::settings::Value;

use super::entries::Mode;
use super::{Cell, Dimension};
use crate::experiment::Place;

/// A key with its one value, or those of its grid or its tuning, in canonical form.
#[derive(Clone)]
pub(super) struct Setting {
    pub key: String,
    pub values: Vec<(Value, Place)>,
    pub mode: Mode,
    /// `log` or `linear`, if the values are the ends of a range.
    pub scale: Option<String>,
}

pub(super) struct Group {
    pub given: Vec<Setting>,
    /// A tuned arm has one, which stands in until there is a winner.
    pub cells: Vec<Cell>,
    /// What is tuned.
    pub dimensions: Vec<Dimension>,
    /// The cell at the extremes of each of those, which show what depends on them.
    pub extremes: Vec<Cell>,
}

impl Group {
    /// Every cell that shows what the arm's settings can be.
    pub fn examples(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().chain(&self.extremes)
    }
}
