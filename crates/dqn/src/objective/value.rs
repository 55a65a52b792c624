//! DQN's own objective (Mnih and others, 2013): Q(s, a) should be reward + discount * max Q(s', a').

use qsweep_core::{Lesson, choices};

use super::{Fit, larger};

choices! {
    /// The loss of one TD error.
    pub enum Loss {
        /// Half the square up to 1, and linear beyond.
        Huber = "huber",
        /// The square, with no factor of a half.
        Squared = "squared",
    }
}

impl Loss {
    /// The loss of an error, and its derivative.
    #[inline(always)]
    pub fn value_and_slope(self, error: f32) -> (f32, f32) {
        match self {
            Self::Huber => {
                let slope = error.clamp(-1.0, 1.0);
                (slope * (error - 0.5 * slope), slope)
            }
            Self::Squared => (error * error, 2.0 * error),
        }
    }
}

/// The discount is zero after termination.
#[inline(always)]
pub fn td_target(reward: f32, discount: f32, next_value: f32) -> f32 {
    reward + discount * next_value
}

/// The mean loss of the TD errors. No gradient goes through the targets. `losses` is room for a number per sample.
#[inline]
pub fn loss(loss: Loss, fit: Fit, losses: &mut [f32]) -> Lesson {
    let size = fit.predicted.len();
    // With lengths that are plainly equal, the loop needs no bounds checks.
    let [targets, weights] = [&fit.targets[..size], &fit.weights[..size]];
    let [deltas, errors, losses] = [&mut fit.deltas[..size], &mut fit.errors[..size], &mut losses[..size]];
    let share = 1.0 / size as f32;
    for sample in 0..size {
        let error = fit.predicted[sample] - targets[sample];
        let (loss, slope) = loss.value_and_slope(error);
        let weight = share * weights[sample];
        deltas[sample] = weight * slope;
        errors[sample] = error;
        losses[sample] = weight * loss;
    }
    // A running sum would keep the loop above from running as vectors.
    let mut mean_loss = 0.0;
    let mut largest_value = f32::MIN;
    for (&loss, &value) in losses.iter().zip(fit.predicted) {
        mean_loss += loss;
        largest_value = larger(value, largest_value);
    }
    Lesson::update(mean_loss, largest_value)
}
