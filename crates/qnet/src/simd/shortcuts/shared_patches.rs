//! The first convolution, for frames that are stored as bits.
//!
//! In a game, the frames of a batch look the same in most places. Samples whose patch is the same in a cell share
//! one row there, so everything up to the first linear layer is computed once for all of them. And since a patch has
//! few bits set, the convolution itself is a sum of a few rows of its weights.

use crate::Batch;
use crate::simd::kernels::lanes::set_bits;
use crate::simd::layers::convolution::Geometry;
use crate::simd::layers::one_hot::SparseInputs;
use crate::simd::signal::CellRows;

/// The most bits of a patch's line, which one unaligned read of eight bytes must hold.
const MOST_LINE_BITS: usize = 56;

pub struct SharedPatches {
    geometry: Geometry,
    /// The bits of each distinct patch: the first half of its lines, and the others.
    patches: Vec<[u64; 2]>,
    /// By a patch's hash, the row that last had that hash. Two patches with one hash only lose some sharing.
    recent: Vec<u32>,
}

impl SharedPatches {
    /// `None` if a patch has too many bits for this.
    pub fn new(geometry: Geometry, batch: usize) -> Option<Self> {
        let line_bits = geometry.size * geometry.input.width;
        let fits = line_bits <= MOST_LINE_BITS && geometry.size.div_ceil(2) * line_bits <= 64;
        let patches = vec![[0; 2]; batch * geometry.output.cells()];
        fits.then(|| Self { geometry, patches, recent: vec![0; (16 * batch).next_power_of_two()] })
    }

    /// Lists the set bits of each distinct patch in `inputs`, and notes in `cells` which samples share it.
    pub fn find(&mut self, batch: Batch, inputs: &mut SparseInputs, cells: &mut CellRows) {
        // The usual size is a constant, so that its loops unroll.
        let rows = match self.geometry.size {
            3 => self.share(3, batch, cells),
            size => self.share(size, batch, cells),
        };
        let Geometry { size, input, .. } = self.geometry;
        let first_half_bits = size.div_ceil(2) * size * input.width;
        inputs.clear();
        for &[first_half, second_half] in &self.patches[..rows] {
            set_bits(first_half).for_each(|bit| inputs.push(bit, 1.0));
            set_bits(second_half).for_each(|bit| inputs.push(first_half_bits + bit, 1.0));
            inputs.end_row();
        }
    }

    /// Returns the number of rows.
    #[inline(always)]
    fn share(&mut self, size: usize, batch: Batch, cells: &mut CellRows) -> usize {
        let input = self.geometry.input;
        let line_bits = size * input.width;
        let hash_shift = 64 - self.recent.len().trailing_zeros();
        let samples = batch.picks.len();
        cells.starts.clear();
        cells.rows.resize(samples * self.geometry.output.cells(), 0);
        let mut rows = 0;
        for (corner, row_of_sample) in self.geometry.corners().zip(cells.rows.chunks_exact_mut(samples)) {
            let first_row = rows;
            cells.starts.push(first_row);
            for (words, row) in batch.samples(input.cells() * input.width).zip(row_of_sample) {
                let bytes: &[u8] = bytemuck::must_cast_slice(words);
                let mut patch = [0; 2];
                for line in 0..size {
                    let start = (corner + line * input.columns) * input.width;
                    let word = bytes[start / 8..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
                    let bits = word >> (start % 8) & ((1 << line_bits) - 1);
                    patch[line / size.div_ceil(2)] |= bits << (line % size.div_ceil(2) * line_bits);
                }
                let hash = (patch[0] ^ patch[1].rotate_right(line_bits as u32 + 1)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                let recent = &mut self.recent[(hash >> hash_shift) as usize];
                // Whether a patch is new is a coin toss to the branch predictor, so nothing here branches on it.
                let known = self.patches[*recent as usize];
                let is_known = (first_row..rows).contains(recent) & (known[0] == patch[0]) & (known[1] == patch[1]);
                *row = std::hint::select_unpredictable(is_known, *recent, rows);
                *recent = *row;
                self.patches[rows as usize] = patch;
                rows += u32::from(!is_known);
            }
        }
        cells.starts.push(rows);
        rows as usize
    }
}
