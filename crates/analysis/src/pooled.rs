//! Scores across environments.

use qsweep_stats::{self as stats, Estimate};
use rayon::prelude::*;

use crate::{Described, Measure, Point, Quantity, Study};

const PROFILE_STEPS: u32 = 50;

/// The arms' returns, each scaled by its environment's bounds.
#[derive(Clone, Debug)]
pub struct Pooled<'a> {
    /// The return that was normalised.
    pub measure: Measure<'a>,
    /// The environments with score bounds.
    pub environments: Vec<&'a str>,
    /// The arms that have runs in all of them.
    pub arms: Vec<PooledArm<'a>>,
}

/// One arm across the environments.
#[derive(Clone, Debug)]
pub struct PooledArm<'a> {
    /// As in [`Described`].
    pub id: &'a str,
    /// What people are shown.
    pub name: String,
    /// Its runs in all environments together.
    pub runs: usize,
    /// The mean of the middle half of their scores.
    pub interquartile_mean: Estimate,
    /// The share of them above each score.
    pub profile: Vec<Point>,
}

impl<'a> Pooled<'a> {
    pub(crate) fn new(study: &'a Study, arms: &[Described<'a>]) -> Option<Self> {
        let measure =
            Some(study.measure()).filter(|measure| measure.is_return()).unwrap_or(Measure::Mean(Quantity::Return));
        let scores = |arm: &Described| {
            let [poor, ideal] = arm.sample.design().score_bounds.filter(|[poor, ideal]| poor != ideal)?;
            let scores: Vec<_> =
                arm.sample.values(measure).iter().map(|value| (value - poor) / (ideal - poor)).collect();
            (!scores.is_empty()).then_some(scores)
        };
        let is_bounded = |arms: &&[Described]| arms.iter().any(|arm| arm.sample.design().score_bounds.is_some());
        let environments: Vec<_> = arms.chunk_by(|a, b| a.env() == b.env()).filter(is_bounded).collect();
        let [first, _, ..] = environments[..] else { return None };
        let strata_of = |id: &str| -> Option<Vec<Vec<f64>>> {
            environments.iter().map(|arms| scores(arms.iter().find(|arm| arm.id == id)?)).collect()
        };
        let pooled: Vec<_> = first.iter().filter_map(|arm| Some((arm, strata_of(arm.id)?))).collect();

        let all = pooled.iter().flat_map(|(_, strata)| strata.iter().flatten());
        let (low, high) = all.fold((0.0_f64, 1.0_f64), |(low, high), &score| (low.min(score), high.max(score)));
        let threshold = |step| low + (high - low) * f64::from(step) / f64::from(PROFILE_STEPS);
        let thresholds: Vec<_> = (0..=PROFILE_STEPS).map(threshold).collect();
        let pool = |(arm, strata): (&Described<'a>, Vec<Vec<f64>>)| {
            let strata: Vec<_> = strata.iter().map(Vec::as_slice).collect();
            let shares = stats::performance_profile(&strata, &thresholds, study.miss());
            PooledArm {
                id: arm.id,
                name: arm.name.clone(),
                runs: strata.iter().map(|stratum| stratum.len()).sum(),
                interquartile_mean: stats::pooled_interquartile_mean(&strata, study.miss()),
                profile: thresholds.iter().zip(shares).map(|(&position, level)| Point { position, level }).collect(),
            }
        };
        let arms: Vec<_> = pooled.into_par_iter().map(pool).collect();
        let environments = environments.iter().map(|arms| arms[0].env()).collect();
        (!arms.is_empty()).then_some(Self { measure, environments, arms })
    }
}
