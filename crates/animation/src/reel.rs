//! A bounded selection from a sequence whose length is not known in advance.

/// Drawing and keeping this many shapes takes about half a second and 100 MB.
const SHAPE_BUDGET: usize = 1_000_000;

/// How the kept moments are spread.
#[derive(Clone, Copy)]
pub enum Spacing {
    /// Evenly.
    Even,
    /// Ever more widely, for a process that does most early on.
    Widening,
}

pub struct Reel<T> {
    kept: Vec<(u64, T)>,
    capacity: usize,
    spacing: Spacing,
    halvings: u32,
}

impl<T> Reel<T> {
    /// A reel of at most `most` frames, and fewer if a frame has very many shapes.
    pub fn new(spacing: Spacing, most: usize, shapes_per_frame: usize) -> Self {
        let capacity = (SHAPE_BUDGET / shapes_per_frame.max(1)).clamp(8, most);
        Self { kept: Vec::new(), capacity, spacing, halvings: 0 }
    }

    /// Offers the frame at `moment`, which is made only if it is wanted. Moments must increase.
    pub fn offer(&mut self, moment: u64, make: impl FnOnce() -> T) {
        if wants(self.spacing, self.halvings, moment) {
            self.kept.push((moment, make()));
        }
        while self.kept.len() > self.capacity && self.halvings < u64::BITS {
            self.halvings += 1;
            self.kept.retain(|&(moment, _)| wants(self.spacing, self.halvings, moment));
        }
    }

    pub fn into_frames(self) -> Vec<(u64, T)> {
        self.kept
    }
}

/// Whether a moment is kept after so many halvings. Moment 0 always is.
fn wants(spacing: Spacing, halvings: u32, moment: u64) -> bool {
    const DENSE_OCTAVES: u32 = 7;
    let zeros = moment.trailing_zeros();
    match (spacing, moment.checked_ilog2()) {
        (Spacing::Widening, Some(octave)) if halvings <= DENSE_OCTAVES => zeros + DENSE_OCTAVES >= octave + halvings,
        // One moment an octave is still too many, so whole octaves go.
        (Spacing::Widening, Some(octave)) => zeros == octave && octave.trailing_zeros() >= halvings - DENSE_OCTAVES,
        _ => zeros >= halvings,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The moments kept out of `count`, and how many frames were made on the way.
    fn thin(spacing: Spacing, most: usize, count: u64) -> (Vec<u64>, usize) {
        let (mut reel, mut made) = (Reel::new(spacing, most, 1), 0);
        (0..count).for_each(|moment| reel.offer(moment, || made += 1));
        (reel.into_frames().into_iter().map(|frame| frame.0).collect(), made)
    }

    #[test]
    fn short_sequences_are_kept_whole() {
        for spacing in [Spacing::Even, Spacing::Widening] {
            assert_eq!(thin(spacing, 101, 101).0, (0..101).collect::<Vec<_>>());
        }
    }

    #[test]
    fn long_sequences_are_thinned_without_making_every_frame() {
        assert_eq!(thin(Spacing::Even, 8, 100).0, [0, 16, 32, 48, 64, 80, 96]);
        assert_eq!(thin(Spacing::Widening, 14, 100).0, [0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96]);
        for (spacing, most) in [(Spacing::Even, 300), (Spacing::Widening, 120), (Spacing::Widening, 8)] {
            let (kept, made) = thin(spacing, most, 1_000_000);
            assert!((most / 2..=most).contains(&kept.len()) && made < 8 * most, "{} of {made}", kept.len());
        }
    }
}
