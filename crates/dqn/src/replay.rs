//! The ring buffer of transitions.

use qsweep_core::Actions;
use qsweep_qnet::Batch;

/// A stored transition, less its two observations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    /// The action taken.
    pub action: u32,
    /// The discounted rewards up to the next observation.
    pub reward: f32,
    /// What the next observation's value is multiplied by; zero after termination.
    pub discount: f32,
    /// The actions on offer at the next observation.
    pub next_available: Actions,
}

/// The latest transitions, each in a slot that a later one overwrites.
pub struct Replay {
    capacity: usize,
    width: usize,
    observations: Vec<f32>,
    next_observations: Vec<f32>,
    entries: Vec<Entry>,
    next_slot: usize,
}

impl Replay {
    /// An empty buffer for observations of `width` numbers.
    pub fn new(capacity: usize, width: usize) -> Self {
        let [observations, next_observations] = std::array::from_fn(|_| vec![0.0; capacity * width]);
        Self { capacity, width, observations, next_observations, entries: Vec::with_capacity(capacity), next_slot: 0 }
    }

    /// Stores a transition and returns its slot.
    pub fn push(&mut self, observation: &[f32], entry: Entry, next: &[f32]) -> usize {
        let slot = self.next_slot;
        self.next_slot = if slot + 1 == self.capacity { 0 } else { slot + 1 };
        self.observations[slot * self.width..][..self.width].copy_from_slice(observation);
        self.next_observations[slot * self.width..][..self.width].copy_from_slice(next);
        match self.entries.get_mut(slot) {
            Some(old) => *old = entry,
            None => self.entries.push(entry),
        }
        slot
    }

    /// The filled slots.
    #[inline]
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The observations before the transitions in `slots`.
    pub fn observations<'a>(&'a self, slots: &'a [u32]) -> Batch<'a> {
        Batch { table: &self.observations, picks: slots }
    }

    /// The observations after them.
    pub fn next_observations<'a>(&'a self, slots: &'a [u32]) -> Batch<'a> {
        Batch { table: &self.next_observations, picks: slots }
    }
}
