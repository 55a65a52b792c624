//! Scores across environments.

use qsweep_stats::{self as stats, Estimate};
use rayon::prelude::*;

use super::Point;
use crate::Study;
use crate::measure::Measure;
use crate::study::Cell;

const PROFILE_STEPS: u32 = 50;

pub(crate) struct Pooled<'a> {
    /// The return that was normalised.
    pub measure: Measure,
    /// The environments with score bounds.
    pub environments: Vec<&'a str>,
    /// The arms that have runs in all of them.
    pub arms: Vec<PooledArm<'a>>,
}

pub(crate) struct PooledArm<'a> {
    pub label: &'a str,
    pub name: &'a str,
    pub runs: usize,
    pub interquartile_mean: Estimate,
    pub profile: Vec<Point>,
}

impl<'a> Pooled<'a> {
    pub(super) fn new(study: &'a Study) -> Option<Self> {
        let measure = if study.measure.is_return() { study.measure } else { Measure::MeanReturn };
        let scores = |cell: &Cell| {
            let [poor, ideal] = cell.design.score_bounds.filter(|[poor, ideal]| poor != ideal)?;
            let scores: Vec<_> = cell.values(measure).iter().map(|value| (value - poor) / (ideal - poor)).collect();
            (!scores.is_empty()).then_some(scores)
        };
        let bounded = |cells: &&[Cell]| cells.iter().any(|cell| cell.design.score_bounds.is_some());
        let environments: Vec<_> = study.environments().filter(bounded).collect();
        let strata_of = |first: &'a Cell| {
            let label = first.design.label.as_str();
            let stratum = |cells: &&[Cell]| scores(cells.iter().find(|cell| cell.design.label == label)?);
            Some((first, environments.iter().map(stratum).collect::<Option<Vec<_>>>()?))
        };
        let arms: Vec<_> = environments.first()?.iter().filter_map(strata_of).collect();
        if environments.len() < 2 || arms.is_empty() {
            return None;
        }
        let all = arms.iter().flat_map(|(_, strata)| strata.iter().flatten());
        let (low, high) = all.fold((0.0_f64, 1.0_f64), |(low, high), &score| (low.min(score), high.max(score)));
        let threshold = |step| low + (high - low) * f64::from(step) / f64::from(PROFILE_STEPS);
        let thresholds: Vec<_> = (0..=PROFILE_STEPS).map(threshold).collect();
        let pool = |(first, strata): (&'a Cell, Vec<Vec<f64>>)| {
            let strata: Vec<_> = strata.iter().map(Vec::as_slice).collect();
            let shares = stats::performance_profile(&strata, &thresholds);
            PooledArm {
                label: &first.design.label,
                name: &first.name,
                runs: strata.iter().map(|stratum| stratum.len()).sum(),
                interquartile_mean: stats::pooled_interquartile_mean(&strata),
                profile: thresholds.iter().zip(shares).map(|(&position, level)| Point { position, level }).collect(),
            }
        };
        Some(Self {
            measure,
            environments: environments.iter().map(|cells| cells[0].design.env.as_str()).collect(),
            arms: arms.into_par_iter().map(pool).collect(),
        })
    }
}
