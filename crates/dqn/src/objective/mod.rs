//! What DQN learns towards, and how far it is from there: a TD target and a loss, in a file for each kind of output.

pub mod categorical;
pub mod quantile;
pub mod value;

use qsweep_core::Lesson;
use qsweep_core::model::Outputs;
use qsweep_qnet::SimdLevel;

use crate::Entry;
use categorical::Categorical;
use quantile::Quantile;
use value::Loss;

/// The objective that suits a network's outputs.
#[expect(missing_docs, reason = "each has its own file")]
pub enum Objective {
    Value(Loss),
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
            Outputs::Value => Self::Value(loss),
            Outputs::Categorical { .. } => Self::Categorical(Categorical::new(outputs.support(), batch)),
            Outputs::Quantile { atoms } => Self::Quantile(Quantile::new(atoms)),
        }
    }

    /// Writes the TD target of a transition. `next` has the outputs for the best action in the next state.
    #[inline(always)]
    pub fn td_target(&mut self, Entry { reward, discount, .. }: Entry, next: &[f32], target: &mut [f32]) {
        match self {
            Self::Value(_) => target[0] = value::td_target(reward, discount, next[0]),
            Self::Categorical(categorical) => categorical.td_target(reward, discount, next, target),
            Self::Quantile(_) => quantile::td_target(reward, discount, next, target),
        }
    }

    /// The batch's mean loss. It fills in the deltas and the errors.
    #[inline]
    pub fn loss(&mut self, level: SimdLevel, fit: Fit) -> Lesson {
        match self {
            Self::Value(loss) => value::loss(*loss, fit),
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
