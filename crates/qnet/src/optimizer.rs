//! The optimisers, which follow PyTorch's definitions, and the schedule of their step size.

use qsweep_core::{Budget, Moment, choices};

pub(crate) const BETA1: f64 = 0.9;
pub(crate) const BETA2: f64 = 0.999;

choices! {
    /// How a gradient becomes a step.
    pub enum Rule {
        /// Kingma and Ba (2015).
        Adam = "adam",
        /// Adam, with small steps while its estimate of the variance is young (Liu and others, 2020).
        RAdam = "radam",
        /// The gradient over the root of its mean square.
        RmsProp = "rmsprop",
        /// The gradient over its standard deviation.
        CenteredRmsProp = "centered-rmsprop",
    }
}

/// One step's settings.
#[derive(Clone, Copy, Debug)]
pub struct Optimizer {
    /// Which optimiser it is.
    pub rule: Rule,
    /// The step size.
    pub learning_rate: f64,
    /// What is added to the root in the denominator.
    pub epsilon: f64,
    /// The share of RMSprop's running means that a step keeps.
    pub rmsprop_decay: f64,
    /// This much of each parameter is added to its gradient, after clipping.
    pub weight_decay: f64,
    /// A longer gradient is scaled down to this norm.
    pub max_gradient_norm: Option<f64>,
}

impl Optimizer {
    /// What PyTorch's `clip_grad_norm_` multiplies the gradient by.
    pub(crate) fn clip_factor(&self, squared_norm: impl FnOnce() -> f64) -> f64 {
        self.max_gradient_norm.map_or(1.0, |most| (most / (squared_norm().sqrt() + 1e-6)).min(1.0))
    }
}

/// What RAdam multiplies its step by; `None` during the first steps, which ignore the variance.
/// `square_decay` is [`BETA2`] to the power of the `steps`.
pub(crate) fn rectification(steps: u64, square_decay: f64) -> Option<f64> {
    let longest = 2.0 / (1.0 - BETA2) - 1.0;
    let length = longest - 2.0 * steps as f64 * square_decay / (1.0 - square_decay);
    let ratio = (length - 4.0) * (length - 2.0) * longest / ((longest - 4.0) * (longest - 2.0) * length);
    (length > 5.0).then(|| ratio.sqrt())
}

/// A step size that may move in a straight line along the budget.
#[derive(Clone, Copy, Debug)]
pub struct LearningRate {
    pub(crate) first: f64,
    pub(crate) last: Option<f64>,
}

impl LearningRate {
    /// The step size at this point of a run.
    #[inline]
    pub fn at(self, now: Moment, budget: Budget) -> f64 {
        let Some(last) = self.last else { return self.first };
        let spent = budget.position(now) as f64 / budget.amount() as f64;
        self.first + (last - self.first) * spent.min(1.0)
    }
}
