//! Every number of a report, computed once for the text, the files and the figures alike.

mod comparison;
mod curves;
mod grid;
mod pooled;

use qsweep_stats::{self as stats, Estimate, Placement};
use rayon::prelude::*;

pub(crate) use comparison::Comparison;
pub(crate) use curves::{Curve, CurveKind, Point};
pub(crate) use grid::Choice;
pub(crate) use pooled::Pooled;

use crate::measure::Measure;
use crate::study::{Cell, distinct};
use crate::{Published, Study};

pub(crate) struct Analysis<'a> {
    pub study: &'a Study,
    /// In the order of the study's cells.
    pub arms: Vec<Arm<'a>>,
    pub comparisons: Vec<Comparison<'a>>,
    pub choices: Vec<Choice<'a>>,
    pub pooled: Option<Pooled<'a>>,
}

/// What was found about one cell.
pub(crate) struct Arm<'a> {
    pub cell: &'a Cell,
    /// The main measure first, if the cell has it.
    pub summaries: Vec<Summary>,
    pub curves: Vec<Curve>,
    pub checks: Vec<Check<'a>>,
}

pub(crate) struct Summary {
    pub measure: Measure,
    pub runs: usize,
    /// With Wilson's interval for the share solved.
    pub mean: Estimate,
    pub median: Estimate,
    /// Whether the median run never solved, which leaves `median` a mere lower bound.
    pub median_censored: bool,
}

/// A published result set against our runs.
pub(crate) struct Check<'a> {
    pub published: &'a Published,
    pub measure: Measure,
    pub placement: Placement,
}

impl<'a> Analysis<'a> {
    pub fn new(study: &'a Study) -> Self {
        let choices = grid::choose(study);
        let (arms, (comparisons, pooled)) = rayon::join(
            || study.cells.par_iter().map(|cell| Arm::new(cell, study.measure)).collect(),
            || (comparison::compare(study, &choices), Pooled::new(study)),
        );
        Self { study, arms, comparisons, choices, pooled }
    }

    /// The arms of each environment.
    pub fn environments(&self) -> impl Iterator<Item = &[Arm<'a>]> {
        self.arms.chunk_by(|a, b| a.env() == b.env())
    }

    pub fn has_several_environments(&self) -> bool {
        self.environments().nth(1).is_some()
    }

    /// The comparison of `cell`, on all its seeds, with the first cell that it was compared with.
    pub fn comparison_of(&self, cell: &Cell) -> Option<&Comparison<'a>> {
        self.comparisons.iter().find(|comparison| std::ptr::eq(comparison.arm, cell) && !comparison.held_out)
    }
}

/// All measures, `main` first.
fn main_first(main: Measure) -> Vec<Measure> {
    distinct([main].into_iter().chain(Measure::ALL))
}

impl<'a> Arm<'a> {
    fn new(cell: &'a Cell, main: Measure) -> Self {
        let mut samples: Vec<_> = main_first(main).into_iter().map(|measure| (measure, cell.values(measure))).collect();
        samples.retain(|(_, values)| !values.is_empty());
        let means = stats::means(&samples.iter().map(|(_, values)| values.as_slice()).collect::<Vec<_>>());
        let summary = |(&(measure, ref values), mean): (&(Measure, Vec<f64>), Estimate)| Summary {
            measure,
            runs: values.len(),
            mean: if measure == Measure::Solved { stats::wilson(cell.solved(), values.len()) } else { mean },
            median: stats::median(values),
            median_censored: measure.is_time() && 2 * cell.solved() <= values.len(),
        };
        let check = |published: &'a Published| {
            let (measure, values) = samples.iter().find(|(measure, _)| measure.column() == published.measure)?;
            let placement = stats::place_among_means(values, published.mean, published.runs);
            Some(Check { published, measure: *measure, placement })
        };
        Self {
            cell,
            summaries: samples.iter().zip(means).map(summary).collect(),
            curves: curves::of(cell),
            checks: cell.design.published.iter().filter_map(check).collect(),
        }
    }

    pub fn env(&self) -> &'a str {
        &self.cell.design.env
    }

    pub fn label(&self) -> &'a str {
        &self.cell.design.label
    }

    pub fn summary(&self, measure: Measure) -> Option<&Summary> {
        self.summaries.iter().find(|summary| summary.measure == measure)
    }

    pub fn curve(&self, kind: CurveKind) -> Option<&Curve> {
        self.curves.iter().find(|curve| curve.kind == kind)
    }
}

impl Check<'_> {
    pub fn is_consistent(&self) -> bool {
        let [low, high] = self.placement.range;
        (low..=high).contains(&self.published.mean)
    }
}
