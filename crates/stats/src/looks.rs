//! Adding runs until a difference is clear, without fooling oneself.

use crate::MISS;

/// The runs an arm at the first look. With fewer, skewed scores make t-tests err too often.
const FIRST: u64 = 20;

/// The run counts at which a study looks at its results and may stop, fixed before it starts.
///
/// Every look is another chance of a false verdict, so the looks share the 5% equally (Bonferroni's rule). Each has
/// half as many runs again as the last, which keeps them few.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Looks(Vec<u64>);

impl Looks {
    /// The looks of a study that may train at most this many runs an arm.
    pub fn up_to(most: u64) -> Self {
        let growing = std::iter::successors(Some(FIRST), |&runs| runs.checked_add(runs / 2));
        // A look just before the last would cost its share and show little.
        let early = growing.take_while(|&runs| runs.saturating_add(runs / 8) < most);
        Self(early.chain([most]).collect())
    }

    /// The runs an arm at each look.
    pub fn counts(&self) -> &[u64] {
        &self.0
    }

    /// The chance of a miss that each look may have, so that the interval of whichever is last is a 95% interval.
    pub fn miss(&self) -> f64 {
        MISS / self.0.len() as f64
    }
}
