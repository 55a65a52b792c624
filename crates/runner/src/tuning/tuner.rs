//! Which candidate gets which run. It knows nothing of what a run is, and a higher score is always better.

use qsweep_core::settings::Value;
use qsweep_core::{Purpose, Stream};

use super::{estimate, sampling};
use crate::plan::Dimension;

/// How far from the best the candidates of each refining round lie.
const REACHES: [f64; 2] = [0.15, 0.08];
const RACES: usize = 5;
pub(crate) const ROUNDS: usize = 1 + REACHES.len() + RACES;
/// The share of the budget for the first round. The others share the rest equally.
const SPREAD_SHARE: f64 = 0.3;
/// A round has no more new candidates than this.
const MOST_NEW: usize = 600;
/// Draws of a candidate that is valid and new, before giving up.
const ATTEMPTS: usize = 30;

pub(super) struct Candidate {
    places: Vec<f64>,
    pub values: Vec<Value>,
    /// Every candidate's n-th run has the same seed.
    pub scores: Vec<f64>,
    /// The runs that it has been given.
    runs: usize,
    pub is_of_first_round: bool,
    pub has_failed: bool,
}

pub(super) struct Tuner {
    dimensions: Vec<Dimension>,
    budget: usize,
    stream: Stream,
    pub candidates: Vec<Candidate>,
    /// Those still in the race, once it has begun.
    field: Vec<usize>,
    round: usize,
}

/// Says whether these values go together. The candidates that it accepts are numbered in that order.
pub(super) type Admit<'a> = &'a mut dyn FnMut(&[Value]) -> bool;

impl Tuner {
    pub fn new(dimensions: Vec<Dimension>, budget: usize, seed: u64) -> Self {
        Self {
            dimensions,
            budget,
            stream: Stream::new(seed, Purpose::Tuning),
            candidates: Vec::new(),
            field: Vec::new(),
            round: 0,
        }
    }

    /// The runs that have yet to be handed out.
    pub fn left(&self) -> usize {
        if self.round == ROUNDS {
            0
        } else {
            self.budget - self.candidates.iter().map(|candidate| candidate.runs).sum::<usize>()
        }
    }

    /// The candidates to run next, each with the number of its run; none once the search is over. The scores of the
    /// last round must be in.
    pub fn next_round(&mut self, admit: Admit) -> Vec<(usize, usize)> {
        let mut entrants = Vec::new();
        while entrants.is_empty() && self.round < ROUNDS {
            let share = self.left().div_ceil(ROUNDS - self.round);
            entrants = match self.round {
                0 => self.spread(admit),
                round if round <= REACHES.len() => self.refine(share, REACHES[round - 1], admit),
                _ => self.race(share),
            };
            self.round += 1;
        }
        let numbered = |place: usize| {
            let candidate = &mut self.candidates[place];
            candidate.runs += 1;
            candidate.scores.push(f64::NAN);
            (place, candidate.runs - 1)
        };
        entrants.into_iter().map(numbered).collect()
    }

    /// A candidate with a run that failed is out.
    pub fn record(&mut self, candidate: usize, run: usize, score: Option<f64>) {
        let candidate = &mut self.candidates[candidate];
        candidate.scores[run] = score.unwrap_or(f64::NAN);
        candidate.has_failed |= score.is_none();
    }

    pub fn winner(&self) -> Option<usize> {
        let ranking = self.ranking();
        ranking.iter().find(|place| self.field.contains(place)).or(ranking.first()).copied()
    }

    /// The candidates that have not failed, the best first.
    fn ranking(&self) -> Vec<usize> {
        let sound: Vec<usize> =
            (0..self.candidates.len()).filter(|&place| !self.candidates[place].has_failed).collect();
        let evidence: Vec<_> = sound
            .iter()
            .map(|&place| (&self.candidates[place].places[..], &self.candidates[place].scores[..]))
            .collect();
        let is_ordered: Vec<bool> = self.dimensions.iter().map(Dimension::is_ordered).collect();
        let mut ranked: Vec<_> = sound.into_iter().zip(estimate::worth(&is_ordered, &evidence)).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().map(|(place, _)| place).collect()
    }

    /// Adds the candidate at these places, if it is new and valid.
    fn add(&mut self, places: &[f64], admit: Admit) -> Option<usize> {
        let values: Vec<_> =
            self.dimensions.iter().zip(places).map(|(dimension, &place)| dimension.at(place)).collect();
        if self.candidates.iter().any(|candidate| candidate.values == values) || !admit(&values) {
            return None;
        }
        let places = sampling::centred(&self.dimensions, places);
        self.candidates.push(Candidate {
            places,
            values,
            scores: Vec::new(),
            runs: 0,
            is_of_first_round: self.round == 0,
            has_failed: false,
        });
        Some(self.candidates.len() - 1)
    }

    fn spread(&mut self, admit: Admit) -> Vec<usize> {
        // A small budget must still see every part of each range.
        let at_least = (6 * self.dimensions.len()).min(self.budget.div_ceil(2));
        let count = ((SPREAD_SHARE * self.budget as f64) as usize).min(MOST_NEW).max(at_least);
        let mut added = Vec::new();
        for _ in 0..ATTEMPTS {
            for places in sampling::spread(self.dimensions.len(), count, &mut self.stream) {
                if added.len() < count {
                    added.extend(self.add(&places, admit));
                }
            }
        }
        added
    }

    /// New candidates near the best, and another run for the very best, which shows how noisy runs are.
    fn refine(&mut self, share: usize, reach: f64, admit: Admit) -> Vec<usize> {
        let ranking = self.ranking();
        let parents = &ranking[..ranking.len().div_ceil(8).min(10)];
        let mut entrants = Vec::new();
        for &parent in parents.iter().cycle().take((share - share / 3).min(MOST_NEW)) {
            let child = (0..ATTEMPTS).find_map(|_| {
                let places = sampling::near(&self.dimensions, &self.candidates[parent].places, reach, &mut self.stream);
                self.add(&places, admit)
            });
            entrants.extend(child);
        }
        entrants.extend(ranking.iter().take(share - entrants.len()));
        entrants
    }

    /// Halves the field, and gives each run to whichever of the rest has had the fewest.
    fn race(&mut self, share: usize) -> Vec<usize> {
        let mut ranking = self.ranking();
        let races_left = ROUNDS - self.round;
        let size = if self.field.is_empty() { share * 4 / 5 } else { self.field.len().div_ceil(2) };
        // A small field is not cut down to a final before the last rounds.
        ranking.truncate(size.max(1 + races_left.div_ceil(2)).min(1 << (races_left + 1)));
        self.field = ranking;
        let mut runs: Vec<usize> = self.field.iter().map(|&place| self.candidates[place].runs).collect();
        let next = |_| {
            let fewest = (0..runs.len()).min_by_key(|&rank| runs[rank])?;
            runs[fewest] += 1;
            Some(self.field[fewest])
        };
        (0..share).filter(|_| self.field.len() > 1).filter_map(next).collect()
    }
}
