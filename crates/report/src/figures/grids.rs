//! One arm's cells in one environment, as figures need them.

use qsweep_analysis::{Analysis, Described, Estimate};
use qsweep_core::text::distinct;

#[derive(Clone, Copy)]
pub(super) struct Grid<'a> {
    pub cells: &'a [Described<'a>],
    /// The cell at whose values the keys that are not drawn are held.
    pub best: &'a Described<'a>,
}

/// Every arm in every environment, whether it has several cells or one.
pub(super) fn all<'a>(analysis: &'a Analysis<'a>) -> Vec<Grid<'a>> {
    let grid = |cells: &'a [Described]| {
        let is_best = |cell: &&Described| analysis.best_cells.iter().any(|best| best.sample.is_of(cell.sample.cell));
        Grid { cells, best: cells.iter().find(is_best).unwrap_or(&cells[0]) }
    };
    analysis
        .cells
        .chunk_by(|a, b| a.env() == b.env() && a.sample.design().arm == b.sample.design().arm)
        .map(grid)
        .collect()
}

pub(super) fn value<'a>(cell: &'a Described, key: &str) -> &'a str {
    cell.sample.design().grid.iter().find(|(name, _)| name == key).map_or("", |(_, value)| value)
}

/// The cell's values for the keys other than `drawn`, in words.
pub(super) fn rest(cell: &Described, drawn: &[&str]) -> String {
    let others = cell.sample.design().grid.iter().filter(|(key, _)| !drawn.contains(&key.as_str()));
    others.map(|(key, value)| format!("{key} = {value}")).collect::<Vec<_>>().join(", ")
}

pub(super) fn mean(analysis: &Analysis, cell: &Described) -> Option<Estimate> {
    Some(cell.summary(analysis.study.measure())?.mean)
}

/// The distinct values in the given order, or ascending if they are numbers.
pub(super) fn in_order<'a>(values: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut values = distinct(values);
    let number = |text: &str| text.parse().unwrap_or(f64::INFINITY);
    values.sort_by(|a, b| number(a).total_cmp(&number(b)));
    values
}

pub(super) fn place(values: &[&str], value: &str) -> f64 {
    values.iter().position(|&other| other == value).unwrap_or(0) as f64
}

impl<'a> Grid<'a> {
    pub fn arm(&self) -> &'a str {
        &self.best.sample.design().arm
    }

    /// The keys with more than one value.
    pub fn keys(&self) -> Vec<&'a str> {
        self.best
            .sample
            .design()
            .grid
            .iter()
            .map(|(key, _)| key.as_str())
            .filter(|key| self.values(key).len() > 1)
            .collect()
    }

    pub fn values(&self, key: &str) -> Vec<&'a str> {
        in_order(self.cells.iter().map(|cell| value(cell, key)))
    }
}
