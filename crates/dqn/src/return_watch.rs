//! Notices when the returns outgrow the support of a categorical distribution, which can hold no value beyond it.

use qsweep_core::Transition;
use serde::{Deserialize, Serialize};

/// An endless episode is looked at in stretches of this many steps.
const LONGEST_STRETCH: usize = 10_000;
/// A few returns beyond the support, as in the first random episodes, hardly move any mean.
const TOLERATED_SHARE: f64 = 0.05;
const FEWEST_STEPS: u64 = 1000;

#[derive(Serialize, Deserialize)]
pub(crate) struct ReturnWatch {
    range: [f64; 2],
    discount: f64,
    /// Those of the episode under way.
    rewards: Vec<f32>,
    steps: u64,
    steps_outside: u64,
    /// The least and the greatest discounted return from any step.
    seen: [f64; 2],
}

impl ReturnWatch {
    pub fn new(range: [f64; 2], discount: f64) -> Self {
        let rewards = Vec::with_capacity(LONGEST_STRETCH);
        Self { range, discount, rewards, steps: 0, steps_outside: 0, seen: range }
    }

    pub fn note(&mut self, step: &Transition) {
        self.rewards.push(step.reward);
        if !step.terminated && !step.truncated && self.rewards.len() < LONGEST_STRETCH {
            return;
        }
        let [low, high] = self.range;
        let slack = 0.01 * (high - low);
        let mut later = 0.0;
        for reward in self.rewards.drain(..).rev() {
            later = f64::from(reward) + self.discount * later;
            self.steps += 1;
            self.steps_outside += u64::from(!(low - slack..=high + slack).contains(&later));
            self.seen = [self.seen[0].min(later), self.seen[1].max(later)];
        }
    }

    pub fn is_outgrown(&self) -> bool {
        self.steps_outside as f64 > TOLERATED_SHARE * self.steps.max(FEWEST_STEPS) as f64
    }

    /// What is wrong, and a round range that would hold the returns so far.
    pub fn complaint(&self) -> String {
        let [low, high] = self.range;
        let wider = |end: f64, seen: f64| {
            let decade = libm::exp10(libm::log10(seen.abs()).floor());
            let round = [1.0, 2.0, 5.0].map(|multiple| multiple * decade).into_iter().find(|&size| size >= seen.abs());
            if end == seen { end as f32 } else { round.unwrap_or(10.0 * decade).copysign(seen) as f32 }
        };
        format!(
            "the discounted returns outgrew the `value_range` of [{low}, {high}], so the action values are wrong; set \
             it to [{}, {}] or wider",
            wider(low, self.seen[0]),
            wider(high, self.seen[1]),
        )
    }
}
