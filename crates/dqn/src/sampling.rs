//! How a batch is drawn from the replay buffer.

use qsweep_core::Stream;
use serde::{Deserialize, Serialize};

use crate::DqnSettings;
use crate::sum_tree::SumTree;

/// Added to a TD error, so that no transition becomes impossible to draw.
const LEAST_ERROR: f32 = 1e-6;

#[derive(Serialize, Deserialize)]
pub(crate) struct Sampler {
    stream: Stream,
    with_replacement: bool,
    /// Which slots are in the batch being drawn; all false between draws.
    drawn: Vec<bool>,
    priorities: Option<Priorities>,
}

/// Proportional prioritized replay (Schaul and others, 2016).
#[derive(Serialize, Deserialize)]
struct Priorities {
    tree: SumTree,
    /// A new transition gets the highest priority so far, so that it is soon drawn.
    highest: f64,
    exponent: f32,
    first_importance_exponent: f64,
    importance_rise_steps: u64,
    masses: Vec<f64>,
}

impl Sampler {
    /// The settings are those of a `Blueprint`, which has the priorities' keys just when they are on.
    pub fn new(settings: &DqnSettings, stream: Stream) -> Self {
        let exponents = settings.priority_exponent.zip(settings.importance_exponent);
        let priorities =
            exponents.zip(settings.importance_rise_steps).map(|((alpha, beta), importance_rise_steps)| Priorities {
                tree: SumTree::new(settings.replay_capacity),
                highest: 1.0,
                exponent: alpha as f32,
                first_importance_exponent: beta,
                importance_rise_steps,
                masses: vec![0.0; settings.batch_size],
            });
        let with_replacement = settings.sample_with_replacement == Some(true);
        Self { stream, with_replacement, drawn: vec![false; settings.replay_capacity], priorities }
    }

    pub fn stored(&mut self, slot: usize) {
        if let Some(priorities) = &mut self.priorities {
            priorities.tree.set(slot as u32, priorities.highest);
        }
    }

    /// Draws from the first `filled` slots. Uniform draws leave the importance weights as they are.
    pub fn draw(&mut self, filled: usize, step: u64, slots: &mut [u32], weights: &mut [f32]) {
        if let Some(priorities) = &mut self.priorities {
            priorities.draw(self.with_replacement, &mut self.stream, slots);
            priorities.weigh(step, slots, weights);
        } else if self.with_replacement {
            slots.fill_with(|| self.stream.below(filled) as u32);
        } else {
            // Floyd's algorithm: one draw per slot, however full the batch makes the buffer.
            let first = filled - slots.len();
            // As locals, these stay in registers.
            let mut stream = self.stream.clone();
            let drawn = &mut self.drawn[..filled];
            for (slot, last) in slots.iter_mut().zip(first..) {
                let candidate = stream.below(last + 1);
                *slot = candidate as u32;
                if std::mem::replace(&mut drawn[candidate], true) {
                    drawn[last] = true;
                    *slot = last as u32;
                }
            }
            slots.iter().for_each(|&slot| drawn[slot as usize] = false);
            self.stream = stream;
        }
    }

    /// Takes note of the TD errors of the batch last drawn, and may overwrite them.
    pub fn learnt(&mut self, slots: &[u32], errors: &mut [f32]) {
        let Some(priorities) = &mut self.priorities else { return };
        errors.iter_mut().for_each(|error| *error = error.abs() + LEAST_ERROR);
        raise(errors, priorities.exponent);
        for (&slot, &priority) in slots.iter().zip(&*errors) {
            let priority = f64::from(priority);
            priorities.highest = priorities.highest.max(priority);
            priorities.tree.set(slot, priority);
        }
    }
}

impl Priorities {
    fn draw(&mut self, with_replacement: bool, stream: &mut Stream, slots: &mut [u32]) {
        if with_replacement {
            // One draw from each of equally heavy strata, as in the paper.
            let stratum = self.tree.total() / slots.len() as f64;
            self.masses
                .iter_mut()
                .zip(0..)
                .for_each(|(mass, index)| *mass = stratum * (f64::from(index) + stream.unit()));
            return self.tree.find(&mut self.masses, slots);
        }
        for (slot, set_aside) in slots.iter_mut().zip(&mut self.masses) {
            self.tree.find(&mut [self.tree.total() * stream.unit()], std::slice::from_mut(slot));
            *set_aside = self.tree.priority(*slot);
            self.tree.set(*slot, 0.0);
        }
        slots.iter().zip(&self.masses).for_each(|(&slot, &priority)| self.tree.set(slot, priority));
    }

    /// Weights in proportion to priority^-beta, scaled so that the batch's largest is 1.
    fn weigh(&self, step: u64, slots: &[u32], weights: &mut [f32]) {
        let risen = (step as f64 / self.importance_rise_steps as f64).min(1.0);
        let beta = (self.first_importance_exponent + (1.0 - self.first_importance_exponent) * risen) as f32;
        let lowest = slots.iter().map(|&slot| self.tree.priority(slot)).fold(f64::INFINITY, f64::min);
        for (weight, &slot) in weights.iter_mut().zip(slots) {
            *weight = (lowest / self.tree.priority(slot)) as f32;
        }
        raise(weights, beta);
    }
}

/// Raises positive numbers to a power. `powf` is right to the last bit, but as slow as the rest of the update.
fn raise(bases: &mut [f32], exponent: f32) {
    bases.iter_mut().for_each(|base| *base = libm::logf(*base));
    bases.iter_mut().for_each(|logarithm| *logarithm = libm::exp2f(std::f32::consts::LOG2_E * exponent * *logarithm));
}

#[cfg(test)]
mod tests {
    use qsweep_core::Purpose;

    use super::*;

    fn sampler(with_replacement: bool, prioritized_replay: bool, batch_size: usize) -> Sampler {
        let settings = DqnSettings {
            sample_with_replacement: Some(with_replacement),
            prioritized_replay,
            priority_exponent: prioritized_replay.then_some(0.5),
            importance_exponent: Some(0.5),
            importance_rise_steps: Some(100),
            replay_capacity: 8,
            batch_size,
            ..DqnSettings::default()
        };
        let mut sampler = Sampler::new(&settings, Stream::new(1, Purpose::Learning));
        (0..3).for_each(|slot| sampler.stored(slot));
        sampler
    }

    /// How often each slot comes up in 30,000 batches of two, and in how many batches one does twice.
    fn tally(sampler: &mut Sampler) -> ([f64; 8], usize) {
        let (mut shares, mut repeats, mut slots) = ([0.0; 8], 0, [0; 2]);
        for _ in 0..30_000 {
            sampler.draw(3, 0, &mut slots, &mut [1.0; 2]);
            slots.iter().for_each(|&slot| shares[slot as usize] += 1.0 / 60_000.0);
            repeats += usize::from(slots[0] == slots[1]);
        }
        (shares, repeats)
    }

    #[test]
    fn only_filled_slots_are_drawn_and_equally_often() {
        for (with_replacement, prioritized) in [(false, false), (true, false), (false, true), (true, true)] {
            let (shares, repeats) = tally(&mut sampler(with_replacement, prioritized, 2));
            assert!(shares[..3].iter().all(|share| (share - 1.0 / 3.0).abs() < 0.01), "{shares:?}");
            assert_eq!(shares[3..], [0.0; 5]);
            assert_eq!(repeats > 0, with_replacement);
        }
    }

    #[test]
    fn priorities_are_powers_of_the_errors_and_a_new_transition_gets_the_highest() {
        let mut sampler = sampler(true, true, 2);
        sampler.learnt(&[0, 1, 2], &mut [-1.0, 16.0, 4.0]);
        sampler.stored(2);
        let (shares, _) = tally(&mut sampler);
        for (share, priority) in shares.iter().zip([1.0, 4.0, 4.0]) {
            assert!((share - priority / 9.0).abs() < 0.01, "{shares:?}");
        }
    }

    #[test]
    fn importance_weights_rise_to_the_full_correction() {
        let mut sampler = sampler(false, true, 3);
        sampler.learnt(&[0, 1, 2], &mut [1.0, 16.0, 256.0]);
        for (step, expected) in [(0, [1.0, 0.5, 0.25]), (50, [1.0, 0.353_553, 0.125]), (900, [1.0, 0.25, 0.0625])] {
            let (mut slots, mut weights) = ([0; 3], [0.0; 3]);
            sampler.draw(3, step, &mut slots, &mut weights);
            for (slot, weight) in slots.into_iter().zip(weights) {
                assert!((weight - expected[slot as usize]).abs() < 1e-5, "step {step}: {weights:?}");
            }
        }
    }
}
