//! Seeded random streams, one per purpose.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};

/// What a stream is for. Separate streams let arms share start states and weights, and keep
/// evaluation from changing training.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    /// Start states.
    Resets,
    /// Chance within an episode, such as slippery ice.
    Dynamics,
    /// Initial weights or table entries.
    Weights,
    /// Exploring steps and ties.
    Exploration,
    /// The agent's own draws while it learns, such as replay batches.
    Learning,
    /// Everything in greedy evaluation.
    Evaluation,
    /// The noise of noisy layers.
    Noise,
    /// The candidates that tuning tries.
    Tuning,
}

/// A stream of random numbers that is the same on every platform.
///
/// It maps bits to numbers itself because `rand`'s own mapping changes with a feature that any
/// crate in a build may turn on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stream(Xoshiro256PlusPlus);

impl Stream {
    /// The stream that serves `purpose` in the run with this seed.
    pub fn new(seed: u64, purpose: Purpose) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed.rotate_left(8) ^ purpose as u64))
    }

    /// A new stream, seeded from this one.
    pub fn fork(&mut self) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(self.bits()))
    }

    /// 64 random bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Uniform in `[0, 1)`.
    #[inline]
    pub fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform between `low` and `high`.
    #[inline]
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.unit()
    }

    /// Two independent standard normal numbers, by Marsaglia's polar method.
    pub fn normals(&mut self) -> [f64; 2] {
        loop {
            let point = [self.between(-1.0, 1.0), self.between(-1.0, 1.0)];
            let square = point[0] * point[0] + point[1] * point[1];
            if square > 0.0 && square < 1.0 {
                let scale = (-2.0 * libm::log(square) / square).sqrt();
                return point.map(|coordinate| coordinate * scale);
            }
        }
    }

    /// Puts `items` in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).rev().for_each(|last| items.swap(last, self.below(last + 1)));
    }

    /// Uniform in `0..count`, with a bias below `count / 2^64`.
    #[inline]
    pub fn below(&mut self, count: usize) -> usize {
        ((u128::from(self.bits()) * count as u128) >> 64) as usize
    }
}
