//! Observations as they are stored, and a batch of them.

use qsweep_core::{Observations, Part};

/// How an observation's numbers are stored. The words are `f32`s only so that one table can hold any of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// One to a word.
    Floats,
    /// Four to a word.
    Bytes,
    /// Thirty-two to a word, from the lowest bit of the first byte.
    Bits,
}

impl Packing {
    /// The tightest packing that loses nothing.
    pub fn of(observations: &Observations) -> Self {
        match observations {
            Observations::Parts(parts) if parts.iter().all(|part| matches!(part, Part::Bit)) => Self::Bits,
            Observations::Parts(parts) if parts.iter().all(|part| matches!(part, Part::Bit | Part::Byte(_))) => {
                Self::Bytes
            }
            _ => Self::Floats,
        }
    }

    /// The words that this many numbers take.
    #[inline]
    pub fn words(self, width: usize) -> usize {
        match self {
            Self::Floats => width,
            Self::Bytes => width.div_ceil(4),
            // Bits are read eight bytes at a time, from any byte.
            Self::Bits => width.div_ceil(32) + 2,
        }
    }

    /// Stores an observation.
    #[inline]
    pub fn pack(self, observation: &[f32], words: &mut [f32]) {
        if self == Self::Floats {
            return words.copy_from_slice(observation);
        }
        let bytes: &mut [u8] = bytemuck::must_cast_slice_mut(words);
        if self == Self::Bytes {
            return bytes.iter_mut().zip(observation).for_each(|(byte, &number)| *byte = number as u8);
        }
        let bits = |numbers: &[f32]| numbers.iter().rev().fold(0, |bits, &number| bits << 1 | u8::from(number != 0.0));
        let (eights, rest) = observation.as_chunks::<8>();
        bytes.iter_mut().zip(eights).for_each(|(byte, numbers)| *byte = bits(numbers));
        bytes[eights.len()] = bits(rest);
    }

    /// The inverse of [`Self::pack`].
    pub fn unpack(self, words: &[f32], observation: &mut [f32]) {
        let bytes: &[u8] = bytemuck::must_cast_slice(words);
        match self {
            Self::Floats => observation.copy_from_slice(words),
            Self::Bytes => observation.iter_mut().zip(bytes).for_each(|(number, &byte)| *number = byte.into()),
            Self::Bits => {
                for (numbers, byte) in observation.chunks_mut(8).zip(bytes) {
                    numbers.iter_mut().enumerate().for_each(|(bit, number)| *number = (byte >> bit & 1).into());
                }
            }
        }
    }
}

/// Some samples, picked from a table of them. Picking here saves the caller a copy.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    /// The samples.
    pub table: &'a [f32],
    /// How each is stored.
    pub packing: Packing,
    /// The words from the start of one to the next.
    pub stride: usize,
    /// The ones to use, in order.
    pub picks: &'a [u32],
}

impl<'a> Batch<'a> {
    /// A batch of one.
    pub fn one(observation: &'a [f32]) -> Self {
        Self { table: observation, packing: Packing::Floats, stride: observation.len(), picks: &[0] }
    }

    /// The words of each picked sample, which has `width` numbers.
    #[inline]
    pub fn samples(self, width: usize) -> impl Iterator<Item = &'a [f32]> + Clone {
        let words = self.packing.words(width);
        self.picks.iter().map(move |&pick| &self.table[pick as usize * self.stride..][..words])
    }

    /// Writes the picked samples' numbers end to end.
    #[inline(always)]
    pub fn unpack(&self, width: usize, to: &mut [f32]) {
        if self.packing != Packing::Floats || width > 16 {
            return self.unpack_each(width, to);
        }
        // A few columns at a time: in loops this short, the cache misses of the samples overlap.
        (0..width / 4).for_each(|block| self.copy_columns::<4>(4 * block, width, to));
        (width / 4 * 4..width).for_each(|column| self.copy_columns::<1>(column, width, to));
    }

    #[inline(never)]
    fn unpack_each(&self, width: usize, to: &mut [f32]) {
        let samples = self.samples(width).zip(to.chunks_exact_mut(width));
        samples.for_each(|(words, numbers)| self.packing.unpack(words, numbers));
    }

    #[inline(never)]
    fn copy_columns<const COLUMNS: usize>(&self, first: usize, width: usize, to: &mut [f32]) {
        assert!(first < width && COLUMNS <= width - first);
        let table = &self.table[first..];
        for (to, &pick) in to.chunks_exact_mut(width).zip(self.picks) {
            to[first..][..COLUMNS].copy_from_slice(&table[pick as usize * self.stride..][..COLUMNS]);
        }
    }
}
