//! What the runs of one cell show by themselves.

use qsweep_stats::{self as stats, Estimate, Placement};
use rayon::prelude::*;

use crate::{Curve, CurveKind, Measure, Published, Sample, Study, curves};

/// An arm or a cell with all that was found about it.
#[derive(Clone, Debug)]
pub struct Described<'a> {
    /// Its runs.
    pub sample: Sample<'a>,
    /// What identifies it in every environment: its arm's name, or its cell's.
    pub id: &'a str,
    /// What people are shown.
    pub name: String,
    /// One for each measure that it has, the main measure first.
    pub summaries: Vec<Summary<'a>>,
    /// Its curves.
    pub curves: Vec<Curve>,
    /// What others have published, against its runs.
    pub checks: Vec<Check<'a>>,
}

/// One measure over the runs.
#[derive(Clone, Debug)]
pub struct Summary<'a> {
    /// The measure.
    pub measure: Measure<'a>,
    /// The runs that have it.
    pub runs: usize,
    /// With Wilson's interval for the share solved.
    pub mean: Estimate,
    /// The median.
    pub median: Estimate,
    /// Whether the median run never solved, which leaves `median` a mere lower bound.
    pub is_median_censored: bool,
}

/// A published result set against our runs.
#[derive(Clone, Debug)]
pub struct Check<'a> {
    /// Theirs.
    pub published: &'a Published,
    /// What it is a figure of.
    pub measure: Measure<'a>,
    /// Where it lies.
    pub placement: Placement,
}

impl<'a> Described<'a> {
    pub(crate) fn new(study: &'a Study, sample: Sample<'a>, id: &'a str, name: String) -> Self {
        let miss = study.miss();
        let summary = |measure: Measure<'a>| {
            let values = Some(sample.values(measure)).filter(|values| !values.is_empty())?;
            let mean = match measure {
                Measure::Solved => stats::wilson(sample.solved(), values.len(), miss),
                Measure::SuccessAfterSolving => stats::mean_interval(&values, miss).limited_to([0.0, 1.0]),
                _ => stats::mean_interval(&values, miss),
            };
            let is_median_censored = measure.is_time() && 2 * sample.solved() <= values.len();
            Some(Summary {
                measure,
                runs: values.len(),
                mean,
                median: stats::median(&values, miss),
                is_median_censored,
            })
        };
        let check = |published: &'a Published| {
            let measure = Measure::named(&published.measure)?;
            let values = Some(sample.values(measure)).filter(|values| !values.is_empty())?;
            let placement = stats::place_among_means(&values, published.mean, published.runs);
            Some(Check { published, measure, placement })
        };
        Self {
            sample,
            id,
            name,
            summaries: study.measures().into_par_iter().filter_map(summary).collect(),
            curves: curves::of(sample, miss),
            checks: sample.design().published.iter().filter_map(check).collect(),
        }
    }

    /// Its environment.
    pub fn env(&self) -> &'a str {
        &self.sample.design().env
    }

    /// What its runs show of one measure.
    pub fn summary(&self, measure: Measure) -> Option<&Summary<'a>> {
        self.summaries.iter().find(|summary| summary.measure == measure)
    }

    /// One of its curves.
    pub fn curve(&self, kind: &CurveKind) -> Option<&Curve> {
        self.curves.iter().find(|curve| curve.kind == *kind)
    }
}
