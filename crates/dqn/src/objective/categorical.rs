//! C51 (Bellemare and others, 2017): the outputs are the logits of evenly spaced returns, the atoms.

use qsweep_core::Lesson;
use qsweep_qnet::distribution::{Softmax, dot};

use super::{Fit, larger};

/// The objective for one support.
pub struct Categorical {
    support: Vec<f32>,
    softmax: Softmax,
    /// Where each atom lands, counted in atoms from the lowest.
    places: Vec<f32>,
}

impl Categorical {
    /// For these evenly spaced atoms, of which there must be two or more.
    pub fn new(support: Vec<f32>, batch: usize) -> Self {
        Self { softmax: Softmax::new(batch, support.len()), places: support.clone(), support }
    }

    pub(super) fn atoms(&self) -> usize {
        self.support.len()
    }

    /// Shifts each atom to reward + discount * atom, clamps it to the support, and splits its probability between
    /// its two neighbours there. `next` has logits, and `target` gets probabilities.
    #[inline(always)]
    pub fn td_target(&mut self, reward: f32, discount: f32, next: &[f32], target: &mut [f32]) {
        let last = self.support.len() - 1;
        let lowest = self.support[0];
        let atoms_per_unit = last as f32 / (self.support[last] - lowest);
        for (place, atom) in self.places.iter_mut().zip(&self.support) {
            *place = ((reward + discount * atom - lowest) * atoms_per_unit).clamp(0.0, last as f32);
        }
        self.softmax.compute(next);
        let next = self.softmax.row(0);
        let scale = 1.0 / next.total;
        target.fill(0.0);
        for (&place, mass) in self.places.iter().zip(next.masses) {
            // The two shares always add up to 1, also where the place is exactly on an atom.
            let below = (place as u16).min(last as u16 - 1);
            let share_above = place - f32::from(below);
            let probability = mass * scale;
            target[usize::from(below)] += probability * (1.0 - share_above);
            target[usize::from(below) + 1] += probability * share_above;
        }
    }

    /// The mean cross-entropy of the predicted distributions under the targets.
    #[inline(always)]
    pub fn loss(&mut self, fit: Fit) -> Lesson {
        let atoms = self.support.len();
        let share = 1.0 / fit.errors.len() as f32;
        let mut mean_loss = 0.0;
        let mut largest_value = f32::MIN;
        self.softmax.compute(fit.predicted);
        for (sample, deltas) in fit.deltas.chunks_exact_mut(atoms).enumerate() {
            let logits = &fit.predicted[sample * atoms..][..atoms];
            let target = &fit.targets[sample * atoms..][..atoms];
            let predicted = self.softmax.row(sample);
            let scale = 1.0 / predicted.total;
            let weight = share * fit.weights[sample];
            for ((delta, mass), wanted) in deltas.iter_mut().zip(predicted.masses).zip(target) {
                *delta = weight * (mass * scale - wanted);
            }
            let loss = predicted.log_normaliser() - dot(target, logits);
            fit.errors[sample] = loss;
            mean_loss += weight * loss;
            largest_value = larger(predicted.mean(&self.support), largest_value);
        }
        Lesson::update(mean_loss, largest_value)
    }
}
