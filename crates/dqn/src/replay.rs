//! The ring buffer of transitions.

use bytemuck::{Pod, Zeroable};
use qsweep_core::{Actions, Archive};
use qsweep_qnet::{Batch, Packing};

use crate::Blueprint;

/// A stored transition, less its observations and available actions.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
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
    packing: Packing,
    /// The words of one observation.
    words: usize,
    /// For each slot its observation and its next observation, side by side to share a cache miss.
    rows: Vec<f32>,
    entries: Vec<Entry>,
    /// For each slot, `mask_words` with a bit for each action that is not on offer after it.
    blocked: Vec<u64>,
    /// Zero unless the environment ever leaves an action out.
    mask_words: usize,
    filled: usize,
    next_slot: usize,
}

impl Replay {
    pub(crate) fn new(blueprint: &Blueprint) -> Self {
        let capacity = blueprint.settings.replay_capacity;
        let words = blueprint.network.observation_words();
        Self {
            capacity,
            packing: blueprint.network.packing,
            words,
            rows: vec![0.0; capacity * 2 * words],
            entries: vec![Entry::zeroed(); capacity],
            blocked: vec![0; capacity * blueprint.mask_words],
            mask_words: blueprint.mask_words,
            filled: 0,
            next_slot: 0,
        }
    }

    /// Stores a transition and returns its slot.
    pub(crate) fn push(&mut self, observation: &[f32], entry: Entry, next: &[f32], next_available: Actions) -> usize {
        let slot = self.next_slot;
        let stride = self.stride();
        self.next_slot = if slot + 1 == self.capacity { 0 } else { slot + 1 };
        self.filled = self.filled.max(slot + 1);
        let (before, after) = self.rows[slot * stride..][..stride].split_at_mut(self.words);
        self.packing.pack(observation, before);
        self.packing.pack(next, after);
        self.entries[slot] = entry;
        next_available.write_blocked(&mut self.blocked[slot * self.mask_words..][..self.mask_words]);
        slot
    }

    /// How many slots are filled; they are the first ones.
    #[inline]
    pub fn filled(&self) -> usize {
        self.filled
    }

    /// The entry of the transition in `slot`.
    #[inline(always)]
    pub fn entry(&self, slot: u32) -> Entry {
        self.entries[slot as usize]
    }

    /// Whether the environment ever leaves an action out.
    #[inline(always)]
    pub(crate) fn has_masks(&self) -> bool {
        self.mask_words > 0
    }

    /// The actions on offer after the transition in `slot`.
    #[inline(always)]
    pub fn next_available(&self, slot: u32) -> Actions<'_> {
        match self.mask_words {
            0 => Actions::ALL,
            words => Actions::all_but(&self.blocked[slot as usize * words..][..words]),
        }
    }

    /// The observations before the transitions in `slots`.
    #[inline]
    pub fn observations<'a>(&'a self, slots: &'a [u32]) -> Batch<'a> {
        Batch { table: &self.rows, packing: self.packing, stride: self.stride(), picks: slots }
    }

    /// The observations after them.
    #[inline]
    pub fn next_observations<'a>(&'a self, slots: &'a [u32]) -> Batch<'a> {
        Batch { table: &self.rows[self.words..], ..self.observations(slots) }
    }

    pub(crate) fn checkpoint(&mut self, archive: &mut Archive) {
        archive.value(&mut self.filled);
        archive.value(&mut self.next_slot);
        let stride = self.stride();
        archive.numbers(&mut self.rows[..self.filled * stride]);
        archive.numbers(&mut self.entries[..self.filled]);
        archive.numbers(&mut self.blocked[..self.filled * self.mask_words]);
    }

    #[inline(always)]
    fn stride(&self) -> usize {
        2 * self.words
    }
}
