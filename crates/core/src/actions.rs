//! The actions on offer in a state, and the choice among them.

use crate::Stream;

/// Which actions are available.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Actions<'a> {
    /// A bit for each of the first 64 actions that is unavailable.
    blocked: u64,
    /// The same for the later ones; those past its end are available.
    blocked_later: &'a [u64],
}

impl<'a> Actions<'a> {
    /// Every action is available.
    pub const ALL: Self = Self { blocked: 0, blocked_later: &[] };

    /// All actions but those whose bit is set, counting from the lowest bit of the first word.
    #[inline]
    pub fn all_but(blocked: &'a [u64]) -> Self {
        blocked.split_first().map_or(Self::ALL, |(&blocked, blocked_later)| Self { blocked, blocked_later })
    }

    /// Writes the words that [`Self::all_but`] takes.
    #[inline]
    pub fn write_blocked(self, words: &mut [u64]) {
        let own = [self.blocked].into_iter().chain(self.blocked_later.iter().copied()).chain(std::iter::repeat(0));
        words.iter_mut().zip(own).for_each(|(word, own)| *word = own);
    }

    /// These actions less `action`. At least one action must remain.
    ///
    /// # Panics
    /// If `action` is 64 or more; [`Self::all_but`] takes any number.
    pub fn without(self, action: usize) -> Self {
        assert!(action < 64, "`without` takes only the first 64 actions");
        Self { blocked: self.blocked | 1 << action, ..self }
    }

    /// Whether `action` is available.
    #[inline]
    pub fn allows(self, action: usize) -> bool {
        let word =
            if action < 64 { self.blocked } else { self.blocked_later.get(action / 64 - 1).copied().unwrap_or(0) };
        word >> (action % 64) & 1 == 0
    }

    /// The available actions among the first `count`.
    #[inline]
    pub fn among(self, count: usize) -> impl Iterator<Item = usize> + Clone {
        (0..count).filter(move |&action| self.allows(action))
    }

    /// The largest value of an available action.
    #[inline(always)]
    pub fn max(self, values: &[f32]) -> f32 {
        values[self.first_best(values)]
    }

    /// The first available action with the largest value.
    #[inline(always)]
    pub fn first_best(self, values: &[f32]) -> usize {
        self.scan(values).0
    }

    /// An available action with the largest value; ties are broken at random.
    #[inline(always)]
    pub fn greedy(self, values: &[f32], stream: &mut Stream) -> usize {
        let (best, maybe_tied) = self.scan(values);
        if maybe_tied { self.break_tie(values, best, stream) } else { best }
    }

    #[inline(never)]
    fn break_tie(self, values: &[f32], best: usize, stream: &mut Stream) -> usize {
        let tied = self.among(values.len()).filter(|&action| values[action] == values[best]);
        pick(tied, stream).unwrap_or(best)
    }

    /// An available action among the first `count`, uniformly at random.
    pub fn random(self, count: usize, stream: &mut Stream) -> usize {
        if self.blocked == 0 && self.blocked_later.is_empty() {
            return stream.below(count);
        }
        pick(self.among(count), stream).unwrap_or(0)
    }

    /// The first best action, and whether two compared values were equal.
    #[inline(always)]
    fn scan(self, values: &[f32]) -> (usize, bool) {
        match (self.blocked, values) {
            (0, &[left, right]) => (usize::from(right > left), left == right),
            // The same code, unrolled for the four moves on a grid.
            (0, [_, _, _, _]) => scan_where(values, |_| true),
            (blocked, [_, _, _, _]) => scan_where(values, |action| blocked >> action & 1 == 0),
            _ => self.scan_any(values),
        }
    }

    #[inline]
    fn scan_any(self, values: &[f32]) -> (usize, bool) {
        match (self.blocked, values.len()) {
            (0, ..=64) => scan_where(values, |_| true),
            _ => scan_where(values, |action| self.allows(action)),
        }
    }
}

#[inline(always)]
fn scan_where(values: &[f32], allows: impl Fn(usize) -> bool) -> (usize, bool) {
    // Which action wins is a coin toss to the branch predictor, hence the selects.
    use std::hint::select_unpredictable as select;
    let first = (0..values.len()).find(|&action| allows(action)).unwrap_or(values.len() - 1);
    let mut best = first;
    let mut largest = values[first];
    let mut tied = false;
    for (action, &value) in values.iter().enumerate().skip(1) {
        // NaN neither wins nor ties.
        let value = f32::from_bits(select(action > first && allows(action), value.to_bits(), f32::NAN.to_bits()));
        tied |= value == largest;
        best = select(value > largest, action, best);
        largest = if value > largest { value } else { largest };
    }
    (best, tied)
}

fn pick(mut choices: impl Iterator<Item = usize> + Clone, stream: &mut Stream) -> Option<usize> {
    let count = choices.clone().count();
    choices.nth(stream.below(count))
}
