//! The ring buffer of transitions.

use qsweep_core::Actions;
use qsweep_qnet::Batch;

/// A stored transition, less its observations and available actions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    /// The action taken.
    pub action: u32,
    /// The discounted rewards up to the next observation.
    pub reward: f32,
    /// What the next observation's value is multiplied by; zero after termination.
    pub discount: f32,
}

/// The latest transitions, each in a slot that a later one overwrites.
pub struct Replay {
    capacity: usize,
    width: usize,
    observations: Vec<f32>,
    next_observations: Vec<f32>,
    entries: Vec<Entry>,
    /// Empty unless the environment ever leaves an action out, which keeps it out of the cache.
    next_available: Vec<Actions>,
    next_slot: usize,
}

impl Replay {
    /// An empty buffer for observations of `width` numbers.
    pub fn new(capacity: usize, width: usize, restricts_actions: bool) -> Self {
        let next_available = vec![Actions::ALL; if restricts_actions { capacity } else { 0 }];
        let [observations, next_observations] = std::array::from_fn(|_| vec![0.0; capacity * width]);
        Self {
            capacity,
            width,
            observations,
            next_observations,
            entries: Vec::with_capacity(capacity),
            next_available,
            next_slot: 0,
        }
    }

    /// Stores a transition and returns its slot.
    pub fn push(&mut self, observation: &[f32], entry: Entry, next: &[f32], next_available: Actions) -> usize {
        let slot = self.next_slot;
        self.next_slot = if slot + 1 == self.capacity { 0 } else { slot + 1 };
        self.observations[slot * self.width..][..self.width].copy_from_slice(observation);
        self.next_observations[slot * self.width..][..self.width].copy_from_slice(next);
        if let Some(available) = self.next_available.get_mut(slot) {
            *available = next_available;
        }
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

    /// The actions on offer after the transition in `slot`.
    #[inline]
    pub fn next_available(&self, slot: u32) -> Actions {
        self.next_available.get(slot as usize).copied().unwrap_or(Actions::ALL)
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
