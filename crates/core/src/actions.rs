//! The actions on offer in a state, and the choice among them.

use crate::Stream;

/// Which actions are available. Only the first 64 actions can be unavailable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Actions {
    blocked: u64,
}

impl Actions {
    /// Every action is available.
    pub const ALL: Self = Self { blocked: 0 };

    /// These actions less `action`. At least one action must remain.
    ///
    /// # Panics
    /// If `action` is 64 or more.
    pub fn without(self, action: usize) -> Self {
        assert!(action < 64, "only the first 64 actions can be unavailable");
        Self { blocked: self.blocked | 1 << action }
    }

    /// Whether `action` is available.
    #[inline]
    pub fn allows(self, action: usize) -> bool {
        action >= 64 || self.blocked >> action & 1 == 0
    }

    /// The available actions among the first `count`.
    #[inline]
    pub fn among(self, count: usize) -> impl Iterator<Item = usize> + Clone {
        (0..count).filter(move |&action| self.allows(action))
    }

    /// The largest value of an available action.
    #[inline]
    pub fn max(self, values: &[f32]) -> f32 {
        values[self.first_best(values)]
    }

    /// The first available action with the largest value.
    #[inline]
    pub fn first_best(self, values: &[f32]) -> usize {
        self.scan(values).0
    }

    /// An available action with the largest value; ties are broken at random.
    #[inline]
    pub fn greedy(self, values: &[f32], stream: &mut Stream) -> usize {
        let (best, maybe_tied) = self.scan(values);
        if !maybe_tied {
            return best;
        }
        let tied = self.among(values.len()).filter(|&action| values[action] == values[best]);
        pick(tied, stream).unwrap_or(best)
    }

    /// An available action among the first `count`, uniformly at random.
    pub fn random(self, count: usize, stream: &mut Stream) -> usize {
        pick(self.among(count), stream).unwrap_or(0)
    }

    /// The first best action, and whether two compared values were equal.
    #[inline]
    fn scan(self, values: &[f32]) -> (usize, bool) {
        // Which action wins is a coin toss to the branch predictor, hence the selects.
        use std::hint::select_unpredictable as select;
        if let (Self::ALL, &[left, right]) = (self, values) {
            return (usize::from(right > left), left == right);
        }
        let mut best = (self.blocked.trailing_ones() as usize).min(values.len() - 1);
        let (mut largest, mut tied) = (values[best], false);
        for (action, &value) in values.iter().enumerate().skip(best + 1) {
            if self.allows(action) {
                tied |= value == largest;
                best = select(value > largest, action, best);
                largest = if value > largest { value } else { largest };
            }
        }
        (best, tied)
    }
}

fn pick(mut choices: impl Iterator<Item = usize> + Clone, stream: &mut Stream) -> Option<usize> {
    let count = choices.clone().count();
    choices.nth(stream.below(count))
}
