//! The random numbers behind every resample.

/// SplitMix64 (Steele, Lea and Flood, 2014). Its one word of state makes a stream per resample free.
pub(crate) struct Draws(u64);

impl Draws {
    /// The stream of one resample. Samples that must be drawn independently differ in `sample`.
    pub fn new(sample: usize, resample: usize) -> Self {
        Self(Self((sample as u64) << 32 | resample as u64).bits())
    }

    #[inline]
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// Uniform in `0..size`.
    #[inline]
    fn below(&mut self, size: usize) -> usize {
        (((self.bits() >> 32) * size as u64) >> 32) as usize
    }

    /// Visits `size` indices drawn with replacement from `0..size`, two from each random word.
    #[inline]
    pub fn resample(&mut self, size: usize, mut visit: impl FnMut(usize)) {
        for _ in 0..size / 2 {
            let bits = self.bits();
            visit((((bits >> 32) * size as u64) >> 32) as usize);
            visit((((bits & 0xffff_ffff) * size as u64) >> 32) as usize);
        }
        if size % 2 == 1 {
            visit(self.below(size));
        }
    }
}
