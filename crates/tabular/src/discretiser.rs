//! From an observation to a row of the table.

use qsweep_core::settings::Invalid;

/// The most rows that a table may have.
const MAX_STATES: usize = 100_000_000;

/// The most bins of one dimension.
pub(crate) const MAX_BINS: usize = 1 << 16;

/// Maps observations to states. The first dimension varies slowest, as in a C array.
#[derive(Clone, Debug)]
pub struct Discretiser {
    states: usize,
    /// Empty for observations that are states already.
    axes: Vec<Axis>,
    bounds: Vec<[f64; 2]>,
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    low: f32,
    bins_per_unit: f32,
    last_bin: f32,
    stride: usize,
}

impl Discretiser {
    /// For observations that are the index of one of this many states.
    pub fn discrete(states: usize) -> Self {
        Self { states, axes: Vec::new(), bounds: Vec::new() }
    }

    /// Equal bins over each dimension's bounds; the outer bins are open-ended.
    pub fn binned(bins: &[usize], bounds: &[[f64; 2]]) -> Result<Self, Invalid> {
        let mut axes = Vec::new();
        let mut states = 1;
        for (dimension, (&count, &[low, high])) in bins.iter().zip(bounds).enumerate().rev() {
            let bins_per_unit = (count as f64 / (high - low)) as f32;
            if !(bins_per_unit.is_finite() && bins_per_unit > 0.0) {
                let cause = format!(
                    "dimension {} spans {low:?} to {high:?}; bins need a finite range for each dimension",
                    dimension + 1
                );
                return Err(Invalid::new("bin_bounds", cause));
            }
            if count > MAX_BINS {
                let cause = format!("dimension {} would have {count} bins, and the limit is {MAX_BINS}", dimension + 1);
                return Err(Invalid::new("bins", cause));
            }
            axes.push(Axis { low: low as f32, bins_per_unit, last_bin: (count - 1) as f32, stride: states });
            states = count.saturating_mul(states);
            if states > MAX_STATES {
                return Err(Invalid::new(
                    "bins",
                    format!(
                        "the table would have over {MAX_STATES} states, which is the limit; use fewer bins, or a network"
                    ),
                ));
            }
        }
        axes.reverse();
        Ok(Self { states, axes, bounds: bounds.to_vec() })
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.states
    }

    /// The state of an observation.
    #[inline(always)]
    pub fn state(&self, observation: &[f32]) -> usize {
        match self.axes.len() {
            // A cast to 32 bits is much quicker than one to 64.
            0 => observation[0] as u32 as usize,
            // The loop is unrolled for the usual lengths.
            2 => bin(&self.axes, &observation[..2]),
            4 => bin(&self.axes, &observation[..4]),
            _ => self.state_of_any_length(observation),
        }
    }

    #[inline(never)]
    fn state_of_any_length(&self, observation: &[f32]) -> usize {
        bin(&self.axes, observation)
    }

    /// The bins per dimension, and the bounds that they divide.
    pub(crate) fn layout(&self) -> (Vec<usize>, Vec<[f64; 2]>) {
        (self.axes.iter().map(|axis| axis.last_bin as usize + 1).collect(), self.bounds.clone())
    }
}

#[inline(always)]
fn bin(axes: &[Axis], observation: &[f32]) -> usize {
    let mut state = 0;
    for (axis, &value) in axes.iter().zip(observation) {
        let bin = (value - axis.low) * axis.bins_per_unit;
        // The cast floors the bin, and saturates at zero.
        state += usize::from(if bin < axis.last_bin { bin } else { axis.last_bin } as u16) * axis.stride;
    }
    state
}
