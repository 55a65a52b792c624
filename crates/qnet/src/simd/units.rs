//! Lists of the rows that take part in a product.

use fearless_simd::{Simd, SimdBase, SimdFloat, SimdMask};

use super::level::Kernel;
use super::matrix::LINE;

/// Row numbers, with a bound that lets a product check them all at once.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    list: &'a [u32],
    bound: usize,
}

impl<'a> Rows<'a> {
    pub const FIRST: Self = Self { list: &[0], bound: 1 };

    #[inline(always)]
    pub fn list(self) -> &'a [u32] {
        self.list
    }

    /// Every row is below this.
    #[inline(always)]
    pub fn bound(self) -> usize {
        self.bound
    }
}

/// The numbers from zero up, to lend out as [`Rows`].
pub(super) struct Counting(Vec<u32>);

impl Counting {
    pub fn up_to(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    pub fn first(&self, count: usize) -> Rows<'_> {
        Rows { list: &self.0[..count], bound: count }
    }
}

/// The units of a layer that are not zero across the batch, followed by the bias's row.
pub(super) struct LiveUnits {
    list: Vec<u32>,
    count: usize,
    bias_row: usize,
}

impl LiveUnits {
    pub fn none(bias_row: usize) -> Self {
        Self { list: vec![bias_row as u32; bias_row + LINE], count: 0, bias_row }
    }

    /// Lists those of `units` that come with `true`.
    #[inline(always)]
    pub fn refill(&mut self, units: impl Iterator<Item = (usize, bool)>) {
        let (list, bias_row, mut count) = (self.list.as_mut_slice(), self.bias_row, 0);
        for (unit, live) in units {
            // Always writing, and moving on only if live, needs no branch. The `min` upholds the bound.
            list[count] = unit.min(bias_row - 1) as u32;
            count += usize::from(live);
        }
        list[count] = bias_row as u32;
        self.count = count;
    }

    pub fn units(&self) -> Rows<'_> {
        Rows { list: &self.list[..self.count], bound: self.bias_row }
    }

    pub fn with_bias(&self) -> Rows<'_> {
        Rows { list: &self.list[..=self.count], bound: self.bias_row + 1 }
    }
}

/// Lists those of the first `units` whose flag is not zero. The flags fill whole lines.
pub(super) struct ListLive<'a> {
    pub flags: &'a [u32],
    pub units: usize,
    pub live: &'a mut LiveUnits,
}

impl Kernel for ListLive<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let Self { flags, units, live } = self;
        assert!(units <= live.bias_row);
        let (list, mut count) = (live.list.as_mut_slice(), 0);
        let mut numbers = S::u32s::from_fn(simd, |lane| lane as u32);
        for flags in flags[..units.next_multiple_of(S::u32s::LEN)].chunks_exact(S::u32s::LEN) {
            let is_live = S::u32s::from_slice(simd, flags).simd_ne(0) & numbers.simd_lt(units as u32);
            numbers.compress(is_live).store_slice(&mut list[count..][..S::u32s::LEN]);
            count += is_live.to_bitmask().count_ones() as usize;
            numbers += S::u32s::LEN as u32;
        }
        list[count] = live.bias_row as u32;
        live.count = count;
    }
}
