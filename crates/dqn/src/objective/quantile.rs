//! QR-DQN (Dabney and others, 2018): the outputs are quantiles of the return, at the levels (i + 0.5) / N.

use qsweep_core::Lesson;
use qsweep_qnet::distribution::{LANES, sum};

use super::value::Loss;
use super::{Fit, larger, value};

/// The objective for a number of quantiles. Its lists are padded to whole blocks, which run as vectors.
pub struct Quantile {
    atoms: usize,
    levels: Vec<[f32; LANES]>,
    predicted: Vec<[f32; LANES]>,
    losses: Vec<[f32; LANES]>,
    slopes: Vec<[f32; LANES]>,
}

/// Each quantile of the next state, shifted as a value would be.
#[inline(always)]
pub fn td_target(reward: f32, discount: f32, next: &[f32], target: &mut [f32]) {
    target.iter_mut().zip(next).for_each(|(target, &next)| *target = value::td_target(reward, discount, next));
}

impl Quantile {
    /// For this many quantiles.
    pub fn new(atoms: usize) -> Self {
        let block = |block: usize| std::array::from_fn(|lane| ((block * LANES + lane) as f32 + 0.5) / atoms as f32);
        let levels: Vec<_> = (0..atoms.div_ceil(LANES)).map(block).collect();
        Self { atoms, predicted: levels.clone(), losses: levels.clone(), slopes: levels.clone(), levels }
    }

    /// A sample's loss is the sum over its predicted quantiles of their mean Huber loss against the target's.
    /// Predicting too little weighs as much as the quantile's level, and predicting too much one minus that.
    #[inline(always)]
    pub fn loss(&mut self, fit: Fit) -> Lesson {
        let atoms = self.atoms;
        let share = 1.0 / fit.errors.len() as f32;
        let mut mean_loss = 0.0;
        let mut largest_value = f32::MIN;
        for (sample, deltas) in fit.deltas.chunks_exact_mut(atoms).enumerate() {
            let predicted = &fit.predicted[sample * atoms..][..atoms];
            self.predicted.as_flattened_mut()[..atoms].copy_from_slice(predicted);
            self.sum_over(&fit.targets[sample * atoms..][..atoms]);
            let weight = share * fit.weights[sample];
            for (delta, slope) in deltas.iter_mut().zip(self.slopes.as_flattened()) {
                *delta = weight / atoms as f32 * slope;
            }
            let loss = sum(&self.losses.as_flattened()[..atoms]) / atoms as f32;
            fit.errors[sample] = loss;
            mean_loss += weight * loss;
            largest_value = larger(sum(predicted) / atoms as f32, largest_value);
        }
        Lesson::update(mean_loss, largest_value)
    }

    /// For each predicted quantile, sums its loss and the slope of that over the `targets`.
    #[inline(always)]
    fn sum_over(&mut self, targets: &[f32]) {
        for (block, (predicted, levels)) in self.predicted.iter().zip(&self.levels).enumerate() {
            let mut losses = [0.0; LANES];
            let mut slopes = [0.0; LANES];
            for target in targets {
                for lane in 0..LANES {
                    let error = predicted[lane] - target;
                    let weight = if error > 0.0 { 1.0 - levels[lane] } else { levels[lane] };
                    let (loss, slope) = Loss::Huber.value_and_slope(error);
                    losses[lane] += weight * loss;
                    slopes[lane] += weight * slope;
                }
            }
            self.losses[block] = losses;
            self.slopes[block] = slopes;
        }
    }
}
