//! Which arms are compared, and what the comparisons show.

use qsweep_stats::{self as stats, Estimate, Evidence, Pairing, Verdict};
use rayon::prelude::*;

use crate::{Inequality, Measure, Quantity, Sample, Study, conditions};

/// Up to this many arms in an environment every pair is compared; beyond it, each with the baseline.
const ALL_PAIRS_UP_TO: usize = 4;

/// One arm against another.
#[derive(Clone, Debug)]
pub struct Comparison<'a> {
    /// The arm's runs, and the baseline's. Where they could be paired, both are held out if either is.
    pub samples: [Sample<'a>; 2],
    /// Their places in the list that they were taken from.
    pub places: [usize; 2],
    /// One for each measure that both have, the main measure first.
    pub contrasts: Vec<Contrast<'a>>,
    /// How their conditions differ.
    pub inequalities: Vec<Inequality>,
}

/// The difference in one measure.
#[derive(Clone, Debug)]
pub struct Contrast<'a> {
    /// The measure.
    pub measure: Measure<'a>,
    /// Whether runs were paired by seed.
    pub pairing: Pairing,
    /// The arm's mean and the baseline's.
    pub means: [f64; 2],
    /// The first of those minus the second.
    pub difference: Estimate,
    /// The chance that a run of the arm beats one of the baseline, if it is known what is better.
    pub improvement: Option<Estimate>,
    /// Whether less is better, if that is known.
    pub prefers_less: Option<bool>,
    /// Whether the measure is the same in both arms, run for run.
    pub is_identical: bool,
    /// Only the contrasts that the verdict is about are tested.
    pub test: Option<Test>,
    evidence: Evidence,
}

/// A verdict, and how it came about.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    /// The verdict.
    pub outcome: Outcome,
    /// The p-value, allowing for all tests of the study and for its looks.
    pub adjusted_p: f64,
    /// If it is unclear, about how many seeds an arm would settle it.
    pub seeds_to_settle: Option<f64>,
}

/// How an arm stands against its baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Clearly better.
    Better,
    /// Clearly worse.
    Worse,
    /// Clearly within the margin.
    Equivalent,
    /// None of these.
    Unclear,
}

impl Outcome {
    /// The word for it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Better => "better",
            Self::Worse => "worse",
            Self::Equivalent => "equivalent",
            Self::Unclear => "unclear",
        }
    }

    /// Whether it is better or worse.
    pub fn is_difference(self) -> bool {
        matches!(self, Self::Better | Self::Worse)
    }
}

impl Contrast<'_> {
    /// Its verdict; unclear if it was not tested.
    pub fn outcome(&self) -> Outcome {
        self.test.map_or(Outcome::Unclear, |test| test.outcome)
    }
}

impl<'a> Comparison<'a> {
    /// The contrast in the main measure.
    pub fn main(&self) -> &Contrast<'a> {
        &self.contrasts[0]
    }

    /// How the arms end, where the main measure only says how soon they solve.
    pub fn ending(&self) -> Option<&Contrast<'a>> {
        self.contrasts[1..].iter().find(|contrast| contrast.test.is_some())
    }

    /// The environment.
    pub fn env(&self) -> &'a str {
        &self.samples[0].design().env
    }

    /// Whether only the odd seeds count.
    pub fn is_held_out(&self) -> bool {
        self.samples.iter().any(|sample| sample.is_held_out)
    }

    fn new(study: &'a Study, all: &[Sample<'a>], places: [usize; 2], measures: &[Measure<'a>]) -> Option<Self> {
        let mut samples = places.map(|place| all[place]);
        if samples.iter().all(|sample| sample.cell.is_ours) {
            let is_held_out = samples.iter().any(|sample| sample.is_held_out);
            samples = samples.map(|sample| Sample { is_held_out, ..sample });
        }
        let contrasts: Vec<_> = measures.par_iter().filter_map(|&measure| contrast(study, samples, measure)).collect();
        contrasts.first().filter(|first| first.measure == study.measure())?;
        Some(Self { samples, places, contrasts, inequalities: conditions::between(samples, study.measure()) })
    }
}

fn contrast<'a>(study: &Study, samples: [Sample; 2], measure: Measure<'a>) -> Option<Contrast<'a>> {
    let [(seeds, ours), (other_seeds, theirs)] = samples.map(|sample| -> (Vec<_>, Vec<_>) {
        sample.runs().filter_map(|run| Some((run.seed, sample.design().value(run, measure)?))).unzip()
    });
    if ours.is_empty() || theirs.is_empty() {
        return None;
    }
    // Where seeds differ, pairing would drop runs, and the difference would not be that of the table.
    let is_paired = samples.iter().all(|sample| sample.cell.is_ours) && seeds == other_seeds;
    let pairing = if is_paired { Pairing::Paired } else { Pairing::Unpaired };
    let prefers_less = samples.iter().find_map(|sample| study.prefers_less(measure, sample.cell));
    let improvement = prefers_less.map(|less| {
        let (higher, lower) = if less { (&theirs, &ours) } else { (&ours, &theirs) };
        stats::probability_of_improvement(higher, lower, study.miss())
    });
    let difference = stats::mean_difference(&ours, &theirs, pairing, study.miss());
    Some(Contrast {
        measure,
        pairing,
        means: [stats::mean(&ours), stats::mean(&theirs)],
        difference: if measure.is_share() { difference.limited_to([-1.0, 1.0]) } else { difference },
        improvement,
        prefers_less,
        is_identical: ours == theirs,
        test: None,
        evidence: Evidence::new(&ours, &theirs, pairing),
    })
}

/// Compares the samples of each environment, which stand together in `all`. Nothing is tested yet.
pub(crate) fn compare<'a>(study: &'a Study, all: &[Sample<'a>], measures: &[Measure<'a>]) -> Vec<Comparison<'a>> {
    let is_baseline = |&place: &usize| {
        let design = all[place].design();
        study.question.baseline.as_ref().is_some_and(|name| [&design.arm, &design.label].contains(&name))
    };
    let has_measure =
        |&place: &usize| all[place].runs().any(|run| all[place].design().value(run, study.measure()).is_some());
    let mut places: Vec<usize> = (0..all.len()).filter(has_measure).collect();
    let mut pairs = Vec::new();
    for places in places.chunk_by_mut(|&a, &b| all[a].design().env == all[b].design().env) {
        let baseline = places.iter().position(is_baseline).unwrap_or(0);
        places[..=baseline].rotate_right(1);
        let baselines = if places.len() <= ALL_PAIRS_UP_TO { places.len() } else { 1 };
        for (index, &baseline) in places[..baselines].iter().enumerate() {
            pairs.extend(places[index + 1..].iter().map(|&arm| [arm, baseline]));
        }
    }
    pairs.into_par_iter().filter_map(|places| Comparison::new(study, all, places, measures)).collect()
}

/// The measures that the verdict is about. How soon a run first solves says nothing of whether it stays so, and the
/// final return is therefore tested too.
pub(crate) fn tested_measures(study: &Study) -> Vec<Measure<'_>> {
    let second = study.measure().is_time().then_some(Measure::Final(Quantity::Return));
    [study.measure()].into_iter().chain(second).collect()
}

/// Gives these comparisons their verdicts. They share one chance in twenty of any false one.
pub(crate) fn test(study: &Study, comparisons: &mut [Comparison]) {
    let tested = tested_measures(study);
    let mut contrasts = Vec::new();
    for Comparison { samples, contrasts: own, .. } in comparisons {
        // Only half the seeds count where the other half chose a cell.
        let seeds_per_run = if samples.iter().any(|sample| sample.is_held_out) { 2.0 } else { 1.0 };
        let runs = samples[0].size().min(samples[1].size()) as f64;
        let own = own.iter_mut().filter(|contrast| tested.contains(&contrast.measure));
        contrasts.extend(own.map(|contrast| (contrast, seeds_per_run, runs)));
    }
    let looks = study.looks() as f64;
    let p_values: Vec<_> = contrasts.iter().map(|(contrast, ..)| looks * contrast.evidence.p_value).collect();
    for ((contrast, seeds_per_run, runs), adjusted_p) in contrasts.into_iter().zip(stats::holm(&p_values)) {
        let margin = study.question.margin.filter(|_| contrast.measure == study.measure());
        let outcome = match (Verdict::new(contrast.difference, adjusted_p, margin), contrast.prefers_less) {
            (Verdict::Equivalent, _) => Outcome::Equivalent,
            (Verdict::Higher, Some(false)) | (Verdict::Lower, Some(true)) => Outcome::Better,
            (Verdict::Higher, Some(true)) | (Verdict::Lower, Some(false)) => Outcome::Worse,
            _ => Outcome::Unclear,
        };
        let to_differ = contrast.evidence.runs_to_settle(p_values.len());
        let to_agree = margin.and_then(|margin| runs_to_equivalence(contrast.difference, margin, runs));
        let fewest = to_differ.into_iter().chain(to_agree).reduce(f64::min).filter(|_| outcome == Outcome::Unclear);
        contrast.test =
            Some(Test { outcome, adjusted_p, seeds_to_settle: fewest.map(|runs| rounded_up(seeds_per_run * runs)) });
    }
}

/// About how many runs would bring the interval inside the margin, if the difference stayed as it is.
fn runs_to_equivalence(difference: Estimate, margin: f64, runs: f64) -> Option<f64> {
    // The looks widen an interval, and the next estimate will not be this one; about three times the runs cover both.
    const ALLOWANCE: f64 = 3.0;
    let [low, high] = difference.interval?;
    let room = Some(margin - difference.value.abs()).filter(|&room| room > 0.0)?;
    Some((ALLOWANCE * runs * ((high - low) / 2.0 / room).powi(2)).max(runs + 1.0))
}

/// To two significant digits, since it is only a guide.
fn rounded_up(count: f64) -> f64 {
    let unit = 10f64.powi((count.ceil() as u64).ilog10().saturating_sub(1) as i32);
    (count / unit).ceil() * unit
}
