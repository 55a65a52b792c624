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

/// The numbers that an [`Entry`] takes up.
const ENTRY: usize = 3;

/// The latest transitions, each in a slot that a later one overwrites.
pub struct Replay {
    capacity: usize,
    width: usize,
    /// For each slot its observation, its entry and its next observation, side by side to share a cache miss.
    rows: Vec<f32>,
    /// Empty unless the environment ever leaves an action out, which keeps it out of the cache.
    next_available: Vec<Actions>,
    filled: usize,
    next_slot: usize,
}

impl Replay {
    /// An empty buffer for observations of `width` numbers.
    pub fn new(capacity: usize, width: usize, restricts_actions: bool) -> Self {
        let next_available = vec![Actions::ALL; if restricts_actions { capacity } else { 0 }];
        Self {
            capacity,
            width,
            rows: vec![0.0; capacity * (2 * width + ENTRY)],
            next_available,
            filled: 0,
            next_slot: 0,
        }
    }

    /// Stores a transition and returns its slot.
    pub fn push(&mut self, observation: &[f32], entry: Entry, next: &[f32], next_available: Actions) -> usize {
        let (slot, width, stride) = (self.next_slot, self.width, self.stride());
        self.next_slot = if slot + 1 == self.capacity { 0 } else { slot + 1 };
        self.filled = self.filled.max(slot + 1);
        let row = &mut self.rows[slot * stride..][..stride];
        row[..width].copy_from_slice(observation);
        row[width..][..ENTRY].copy_from_slice(&[f32::from_bits(entry.action), entry.reward, entry.discount]);
        row[width + ENTRY..].copy_from_slice(next);
        if let Some(available) = self.next_available.get_mut(slot) {
            *available = next_available;
        }
        slot
    }

    /// How many slots are filled; they are the first ones.
    #[inline]
    pub fn filled(&self) -> usize {
        self.filled
    }

    /// The entries of the transitions in `slots`.
    #[inline]
    pub fn entries(&self, slots: &[u32]) -> impl Iterator<Item = Entry> {
        let (rows, stride) = (&self.rows[self.width..], self.stride());
        slots.iter().map(move |&slot| {
            let row = &rows[slot as usize * stride..][..ENTRY];
            Entry { action: row[0].to_bits(), reward: row[1], discount: row[2] }
        })
    }

    /// The actions on offer after the transition in `slot`.
    #[inline]
    pub fn next_available(&self, slot: u32) -> Actions {
        self.next_available.get(slot as usize).copied().unwrap_or(Actions::ALL)
    }

    /// The observations before the transitions in `slots`.
    #[inline]
    pub fn observations<'a>(&'a self, slots: &'a [u32]) -> Batch<'a> {
        Batch { table: &self.rows, stride: self.stride(), picks: slots }
    }

    /// The observations after them.
    #[inline]
    pub fn next_observations<'a>(&'a self, slots: &'a [u32]) -> Batch<'a> {
        Batch { table: &self.rows[self.width + ENTRY..], ..self.observations(slots) }
    }

    #[inline]
    fn stride(&self) -> usize {
        2 * self.width + ENTRY
    }
}
