//! What a tuning tried, and what that shows about each key.

use qsweep_stats::{self as stats, Estimate, MISS};
use serde::{Deserialize, Serialize};

/// A winner within this share of its range's end lies at the edge.
const EDGE: f64 = 0.07;
/// A range is cut into this many stretches to show how much its key matters.
const STRETCHES: usize = 4;

/// The search for one arm's settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    /// The arm's name in the file.
    pub arm: String,
    /// The environment, or `None` for one choice for all, whose scores are then normalised.
    pub env: Option<String>,
    /// What was searched.
    pub keys: Vec<TunedKey>,
    /// In the order in which they were first tried.
    pub candidates: Vec<Candidate>,
    /// The winner's place among them.
    pub chosen: usize,
}

/// One key that was searched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TunedKey {
    /// The dotted key.
    pub name: String,
    /// Its values.
    pub scale: Scale,
    /// For each end, whether the key takes no value beyond it.
    pub is_closed: [bool; 2],
}

/// The values that a key may take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Scale {
    /// A range, evenly by ratio.
    Log([f64; 2]),
    /// A range, evenly by difference.
    Linear([f64; 2]),
    /// These, as text.
    Choices(Vec<String>),
}

/// One setting that was tried.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    /// Each key's value, as text.
    pub values: Vec<String>,
    /// The runs that it got in each environment.
    pub runs: usize,
    /// Their mean.
    pub mean: f64,
    /// The score of its first run, if it was among the candidates that were spread evenly over the ranges. Unlike
    /// `mean`, this is not flattered by the racing.
    pub first_score: Option<f64>,
}

impl TunedKey {
    /// Where a value lies: from 0 to 1 in a range, or its place among the choices.
    pub fn place(&self, value: &str) -> f64 {
        let number = value.parse().unwrap_or(f64::NAN);
        match &self.scale {
            Scale::Log([low, high]) => (number / low).ln() / (high / low).ln(),
            Scale::Linear([low, high]) => (number - low) / (high - low),
            Scale::Choices(choices) => choices.iter().position(|choice| choice == value).unwrap_or(0) as f64,
        }
    }

    /// The value at a place in a range. Choices stay at their places.
    pub fn number_at(&self, place: f64) -> f64 {
        match self.scale {
            Scale::Log([low, high]) => low * (high / low).powf(place),
            Scale::Linear([low, high]) => low + (high - low) * place,
            Scale::Choices(_) => place,
        }
    }
}

impl Tuning {
    /// Each key with the winner's value.
    pub fn winner(&self) -> impl Iterator<Item = (&TunedKey, &str)> {
        self.keys.iter().zip(self.candidates[self.chosen].values.iter().map(String::as_str))
    }

    /// The runs spent in each environment.
    pub fn runs(&self) -> usize {
        self.candidates.iter().map(|candidate| candidate.runs).sum()
    }

    /// The keys whose best value may lie outside what was searched, each with whether that is above.
    pub fn edges(&self) -> impl Iterator<Item = (&TunedKey, bool)> {
        self.winner().filter_map(|(key, value)| {
            let is_at = match &key.scale {
                // Two choices are both ends, and words have no order.
                Scale::Choices(choices) => {
                    let numbers: Vec<f64> = choices.iter().map(|choice| choice.parse().ok()).collect::<Option<_>>()?;
                    let value: f64 = value.parse().ok().filter(|_| numbers.len() > 2)?;
                    [numbers.iter().all(|&other| value <= other), numbers.iter().all(|&other| value >= other)]
                }
                _ => [key.place(value) <= EDGE, key.place(value) >= 1.0 - EDGE],
            };
            (0..2).find(|&end| is_at[end] && !key.is_closed[end]).map(|end| (key, end == 1))
        })
    }

    /// The place and the first score of each evenly spread candidate, along one key.
    pub fn first_scores(&self, key: usize) -> impl Iterator<Item = (f64, f64)> {
        let point = move |one: &Candidate| Some((self.keys[key].place(&one.values[key]), one.first_score?));
        self.candidates.iter().filter_map(point)
    }

    /// Their mean in each stretch of a range, or for each choice, with its middle.
    pub fn profile(&self, key: usize) -> Vec<(f64, Estimate)> {
        let middle = |place: f64| match self.keys[key].scale {
            Scale::Choices(_) => place,
            _ => (((place * STRETCHES as f64) as usize).min(STRETCHES - 1) as f64 + 0.5) / STRETCHES as f64,
        };
        let mut points: Vec<_> = self.first_scores(key).map(|(place, score)| (middle(place), score)).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let summary = |alike: &[(f64, f64)]| {
            (alike[0].0, stats::mean_interval(&alike.iter().map(|point| point.1).collect::<Vec<_>>(), MISS))
        };
        points.chunk_by(|a, b| a.0 == b.0).map(summary).collect()
    }

    /// How far the best stretch of a key lies from its worst.
    pub fn dependence(&self, key: usize) -> f64 {
        let means = stats::sorted(&self.profile(key).iter().map(|(_, mean)| mean.value).collect::<Vec<_>>());
        means.last().zip(means.first()).map_or(0.0, |(best, worst)| best - worst)
    }
}
