//! What DQN learns towards, and how far it is from there: a TD target and a loss, in a file for each kind of output.

pub mod categorical;
mod next_states;
pub mod quantile;
pub mod value;

use qsweep_core::Lesson;
use qsweep_core::model::Outputs;
use qsweep_qnet::SimdLevel;

use crate::Entry;
use categorical::Categorical;
pub use next_states::NextStates;
use quantile::Quantile;
use value::Loss;

/// The objective that suits a network's outputs.
#[expect(missing_docs, reason = "each has its own file")]
pub enum Objective {
    /// The loss, and room for that of each sample.
    Value(Loss, Vec<f32>),
    Categorical(Categorical),
    Quantile(Quantile),
}

/// One batch. The first three have the atoms of each sample end to end, and the others a number for each sample.
pub struct Fit<'a> {
    /// What the network gives for the action taken.
    pub predicted: &'a [f32],
    /// The TD targets.
    pub targets: &'a [f32],
    /// For the derivatives of the batch's loss by `predicted`.
    pub deltas: &'a mut [f32],
    /// The importance weights.
    pub weights: &'a [f32],
    /// For how wrong each sample was, which prioritized replay goes by.
    pub errors: &'a mut [f32],
}

impl Objective {
    /// `loss` is that of plain values.
    pub fn new(outputs: Outputs, loss: Loss, batch: usize) -> Self {
        match outputs {
            Outputs::Value => Self::Value(loss, vec![0.0; batch]),
            Outputs::Categorical { .. } => Self::Categorical(Categorical::new(outputs.support(), batch)),
            Outputs::Quantile { atoms } => Self::Quantile(Quantile::new(atoms)),
        }
    }

    /// Writes the atoms of each transition's TD target end to end.
    #[inline]
    pub fn td_targets(&mut self, level: SimdLevel, next: NextStates, targets: &mut [f32]) {
        match self {
            Self::Value(..) => next.each(1, targets, |Entry { reward, discount, .. }, best, target| {
                target[0] = value::td_target(reward, discount, best[0]);
            }),
            Self::Categorical(categorical) => next.each(categorical.atoms(), targets, |entry, best, target| {
                level.vectorized(
                    #[inline(always)]
                    || categorical.td_target(entry.reward, entry.discount, best, target),
                );
            }),
            Self::Quantile(quantile) => next.each(quantile.atoms(), targets, |entry, best, target| {
                quantile::td_target(entry.reward, entry.discount, best, target);
            }),
        }
    }

    /// The batch's mean loss. It fills in the deltas and the errors.
    #[inline]
    pub fn loss(&mut self, level: SimdLevel, fit: Fit) -> Lesson {
        match self {
            Self::Value(loss, losses) => value::loss(*loss, fit, losses),
            Self::Categorical(categorical) => level.vectorized(
                #[inline(always)]
                || categorical.loss(fit),
            ),
            Self::Quantile(quantile) => level.vectorized(
                #[inline(always)]
                || quantile.loss(level, fit),
            ),
        }
    }
}

/// `f32::max` without its care for NaN, which costs time; a NaN shows in the loss anyway.
#[inline(always)]
fn larger(one: f32, other: f32) -> f32 {
    if one > other { one } else { other }
}
