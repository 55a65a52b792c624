//! QR-DQN (Dabney and others, 2018): the outputs are quantiles of the return, at the levels (i + 0.5) / N.

use fearless_simd::{Select, Simd, SimdBase, SimdFloat, f32x16};
use qsweep_core::Lesson;
use qsweep_qnet::distribution::sum;
use qsweep_qnet::{Kernel, SimdLevel};

use super::{Fit, larger, value};

const LANES: usize = 16;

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

    pub(super) fn atoms(&self) -> usize {
        self.atoms
    }

    /// A sample's loss is the sum over its predicted quantiles of their mean Huber loss against the target's.
    /// Predicting too little weighs as much as the quantile's level, and predicting too much one minus that.
    #[inline(always)]
    pub fn loss(&mut self, level: SimdLevel, fit: Fit) -> Lesson {
        let atoms = self.atoms;
        let share = 1.0 / fit.errors.len() as f32;
        let mut mean_loss = 0.0;
        let mut largest_value = f32::MIN;
        for (sample, deltas) in fit.deltas.chunks_exact_mut(atoms).enumerate() {
            let predicted = &fit.predicted[sample * atoms..][..atoms];
            self.predicted.as_flattened_mut()[..atoms].copy_from_slice(predicted);
            level.run(SumOverTargets(self, &fit.targets[sample * atoms..][..atoms]));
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
}

/// For each predicted quantile, sums its loss and the slope of that over the targets.
struct SumOverTargets<'a>(&'a mut Quantile, &'a [f32]);

impl Kernel for SumOverTargets<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let Self(quantile, targets) = self;
        let zero = f32x16::splat(simd, 0.0);
        let one = f32x16::splat(simd, 1.0);
        for block in 0..quantile.levels.len() {
            let predicted = f32x16::load_array_ref(simd, &quantile.predicted[block]);
            let weight_if_under = f32x16::load_array_ref(simd, &quantile.levels[block]);
            let weight_if_over = one - weight_if_under;
            let mut losses = zero;
            let mut slopes = zero;
            for &target in targets {
                let error = predicted - target;
                let weight = error.simd_gt(zero).select(weight_if_over, weight_if_under);
                // The Huber loss is its slope times (error - slope / 2).
                let slope = error.max(-one).min(one);
                let weighted_slope = weight * slope;
                losses = weighted_slope.mul_add_precise(slope.mul_add_precise(-0.5, error), losses);
                slopes += weighted_slope;
            }
            losses.store_array(&mut quantile.losses[block]);
            slopes.store_array(&mut quantile.slopes[block]);
        }
    }
}
