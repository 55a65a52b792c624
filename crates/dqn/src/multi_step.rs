//! Joins single steps into n-step transitions.

use std::collections::VecDeque;

use qsweep_core::Transition;
use serde::{Deserialize, Serialize};

use crate::Entry;

#[derive(Serialize, Deserialize)]
pub(crate) struct MultiStep {
    steps: usize,
    discount: f32,
    /// The action and reward of the steps that still wait for their n-th successor, oldest first.
    waiting: VecDeque<(u32, f32)>,
    /// Their observations: a ring whose oldest is at `oldest`.
    observations: Vec<f32>,
    oldest: usize,
}

impl MultiStep {
    pub fn new(steps: usize, discount: f32, width: usize) -> Self {
        Self {
            steps,
            discount,
            waiting: VecDeque::with_capacity(steps),
            observations: vec![0.0; steps * width],
            oldest: 0,
        }
    }

    /// Takes a step, and passes on each transition that it completes, with its first observation.
    /// An episode's end completes them all, so no sum crosses it.
    pub fn push(&mut self, step: &Transition, mut complete: impl FnMut(&[f32], Entry)) {
        if self.steps == 1 {
            let discount = if step.terminated { 0.0 } else { self.discount };
            return complete(step.observation, Entry { action: step.action as u32, reward: step.reward, discount });
        }
        let width = step.observation.len();
        let newest = (self.oldest + self.waiting.len()) % self.steps;
        self.observations[newest * width..][..width].copy_from_slice(step.observation);
        self.waiting.push_back((step.action as u32, step.reward));
        let keep = if step.terminated || step.truncated { 0 } else { self.steps - 1 };
        while self.waiting.len() > keep {
            let mut reward = 0.0;
            let mut discount = 1.0;
            for (_, later_reward) in &self.waiting {
                reward += discount * later_reward;
                discount *= self.discount;
            }
            let entry =
                Entry { action: self.waiting[0].0, reward, discount: if step.terminated { 0.0 } else { discount } };
            complete(&self.observations[self.oldest * width..][..width], entry);
            self.waiting.pop_front();
            self.oldest = (self.oldest + 1) % self.steps;
        }
    }
}
