//! Which cells are compared, and what the comparisons show.

use qsweep_stats::{self as stats, Estimate, Evidence, Pairing};
use rayon::prelude::*;

use super::grid::{Choice, is_held_out};
use crate::Study;
use crate::measure::Measure;
use crate::study::Cell;

/// Up to this many cells in an environment every pair is compared; beyond it, each with the first.
const ALL_PAIRS_UP_TO: usize = 4;

pub(crate) struct Comparison<'a> {
    pub arm: &'a Cell,
    pub baseline: &'a Cell,
    /// Whether these are two arms' best cells, on the seeds that played no part in choosing them.
    pub held_out: bool,
    /// One for each measure that both cells have, the main measure first.
    pub contrasts: Vec<Contrast>,
    pub evidence: Evidence,
    /// The main measure's p-value after Holm's correction over the whole study.
    pub adjusted_p: f64,
    /// Whether the main measure is the same in both cells, run for run.
    pub identical: bool,
}

pub(crate) struct Contrast {
    pub measure: Measure,
    pub pairing: Pairing,
    /// The arm's mean minus the baseline's.
    pub difference: Estimate,
    pub improvement: Estimate,
    pub less_is_better: bool,
}

impl Comparison<'_> {
    pub fn main(&self) -> &Contrast {
        &self.contrasts[0]
    }

    /// Whether the arm is better than the baseline; `None` if there is no clear difference.
    pub fn is_better(&self) -> Option<bool> {
        let main = self.main();
        let clear = self.adjusted_p < 0.05 && main.difference.excludes_zero();
        clear.then_some((main.difference.value < 0.0) == main.less_is_better)
    }

    pub fn outcome(&self) -> &'static str {
        self.is_better().map_or("unclear", |better| if better { "better" } else { "worse" })
    }
}

pub(super) fn compare<'a>(study: &'a Study, choices: &[Choice<'a>]) -> Vec<Comparison<'a>> {
    let mut pairs = Vec::new();
    for cells in study.environments() {
        let baselines = if cells.len() <= ALL_PAIRS_UP_TO { cells.len() } else { 1 };
        for (index, baseline) in cells[..baselines].iter().enumerate() {
            pairs.extend(cells[index + 1..].iter().map(|arm| (arm, baseline, false)));
        }
        let first = &cells[0].design;
        let chosen = choices.iter().map(|choice| choice.cell).filter(|cell| cell.design.env == first.env);
        let baseline = chosen.clone().find(|cell| cell.design.arm == first.arm).unwrap_or(&cells[0]);
        for cells in cells.chunk_by(|a, b| a.design.arm == b.design.arm).skip(1) {
            let best = chosen.clone().find(|cell| cell.design.arm == cells[0].design.arm);
            if best.is_some() || chosen.clone().any(|cell| std::ptr::eq(cell, baseline)) {
                pairs.push((best.unwrap_or(&cells[0]), baseline, true));
            }
        }
    }
    let compare = |(arm, baseline, held_out)| compare_pair(study, arm, baseline, held_out);
    let mut comparisons: Vec<_> = pairs.into_par_iter().filter_map(compare).collect();
    let adjusted = stats::holm(&comparisons.iter().map(|found| found.evidence.p_value).collect::<Vec<_>>());
    for (comparison, adjusted_p) in comparisons.iter_mut().zip(adjusted) {
        comparison.adjusted_p = adjusted_p;
    }
    comparisons
}

/// One measure of both cells.
struct Samples {
    measure: Measure,
    pairing: Pairing,
    arm: Vec<f64>,
    baseline: Vec<f64>,
}

fn compare_pair<'a>(study: &Study, arm: &'a Cell, baseline: &'a Cell, held_out: bool) -> Option<Comparison<'a>> {
    let samples_of = |measure| {
        let [(seeds, ours), (other_seeds, theirs)] = [arm, baseline].map(|cell| -> (Vec<_>, Vec<_>) {
            let runs = cell.runs.iter().filter(|run| !held_out || is_held_out(run));
            runs.filter_map(|run| Some((run.seed, cell.value(run, measure)?))).unzip()
        });
        // Where seeds differ, pairing would drop runs, and the difference would not be that of the table.
        let paired = arm.ours && baseline.ours && seeds == other_seeds;
        let pairing = if paired { Pairing::Paired } else { Pairing::Unpaired };
        (!ours.is_empty() && !theirs.is_empty()).then_some(Samples { measure, pairing, arm: ours, baseline: theirs })
    };
    let measures = if held_out { vec![study.measure] } else { super::main_first(study.measure) };
    let samples: Vec<_> = measures.into_iter().filter_map(samples_of).collect();
    let main = samples.first().filter(|samples| samples.measure == study.measure)?;
    let mut contrasts = Vec::new();
    for group in samples.chunk_by(|a, b| a.pairing == b.pairing) {
        let (ours, theirs): (Vec<&[f64]>, Vec<&[f64]>) = group.iter().map(|s| (&s.arm[..], &s.baseline[..])).unzip();
        let differences = stats::mean_differences(&ours, &theirs, group[0].pairing);
        let exceeding = stats::probabilities_of_improvement(&ours, &theirs);
        for ((&Samples { measure, pairing, .. }, difference), exceeds) in group.iter().zip(differences).zip(exceeding) {
            let less_is_better = study.prefers_less(measure, &arm.design.env);
            let improvement = if less_is_better { complement(exceeds) } else { exceeds };
            contrasts.push(Contrast { measure, pairing, difference, improvement, less_is_better });
        }
    }
    let evidence = Evidence::new(&main.arm, &main.baseline, main.pairing);
    Some(Comparison {
        arm,
        baseline,
        held_out,
        contrasts,
        evidence,
        adjusted_p: 1.0,
        identical: main.arm == main.baseline,
    })
}

fn complement(chance: Estimate) -> Estimate {
    Estimate { value: 1.0 - chance.value, interval: chance.interval.map(|[low, high]| [1.0 - high, 1.0 - low]) }
}
