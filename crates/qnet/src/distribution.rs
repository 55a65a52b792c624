//! From a network's outputs to probabilities and to action values.
//!
//! This is plain arithmetic, which the compiler turns into vector instructions inside [`SimdLevel::vectorized`].
//! Sums keep eight running totals whatever the vectors' width, so that every level gives the same bits.

use qsweep_core::model::Outputs;

use crate::SimdLevel;

/// The running totals of a sum.
const LANES: usize = 8;

/// Folds `term(left, right)` of all pairs with `join`, starting from `start`.
#[inline(always)]
fn reduce(
    left: &[f32],
    right: &[f32],
    start: f32,
    term: impl Fn(f32, f32) -> f32,
    join: impl Fn(f32, f32) -> f32,
) -> f32 {
    let (left_blocks, left_rest) = left.as_chunks::<LANES>();
    let (right_blocks, right_rest) = right.as_chunks::<LANES>();
    let mut totals = [start; LANES];
    for (left, right) in left_blocks.iter().zip(right_blocks) {
        totals = std::array::from_fn(|lane| join(totals[lane], term(left[lane], right[lane])));
    }
    // Where it can see how the totals are joined, the compiler makes vectors of only two lanes.
    let totals = std::hint::black_box(totals);
    let rest = left_rest.iter().zip(right_rest).fold(start, |total, (&left, &right)| join(total, term(left, right)));
    let halves: [f32; 4] = std::array::from_fn(|lane| join(totals[lane], totals[lane + 4]));
    join(join(join(halves[0], halves[2]), join(halves[1], halves[3])), rest)
}

/// The sum of the numbers.
#[inline(always)]
pub fn sum(numbers: &[f32]) -> f32 {
    reduce(numbers, numbers, 0.0, |number, _| number, |a, b| a + b)
}

/// The sum of the products.
#[inline(always)]
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    reduce(left, right, 0.0, |a, b| a * b, |a, b| a + b)
}

#[inline(always)]
fn largest(numbers: &[f32]) -> f32 {
    reduce(numbers, numbers, f32::MIN, |number, _| number, |a, b| if a > b { a } else { b })
}

/// e to the power of a number that is not positive, to about the last bit. It stops falling at e^-40, so that
/// products of the results are never subnormal, which is slow.
#[inline(always)]
fn exp<const N: usize>(x: [f32; N]) -> [f32; N] {
    // Adding this rounds to a whole number, which is then found in the lowest bits.
    const ROUNDING: f32 = 12_582_912.0;
    // ln 2 in two parts, the first of which is exact in products with small whole numbers.
    const LN_2: [f32; 2] = [0.693_359_4, -2.121_944_4e-4];
    let mut shifted = [0.0; N];
    let mut rest = [0.0; N];
    for lane in 0..N {
        let x = if x[lane] < -40.0 { -40.0 } else { x[lane] };
        shifted[lane] = x * std::f32::consts::LOG2_E + ROUNDING;
        let doublings = shifted[lane] - ROUNDING;
        rest[lane] = (x - doublings * LN_2[0]) - doublings * LN_2[1];
    }
    // Each term waits for the one before, so several vectors take turns.
    let mut taylor = [1.0 / 5040.0; N];
    for factorial in [720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        for lane in 0..N {
            taylor[lane] = taylor[lane] * rest[lane] + 1.0 / factorial;
        }
    }
    for lane in 0..N {
        taylor[lane] *= f32::from_bits(shifted[lane].to_bits().wrapping_add(127) << 23);
    }
    taylor
}

/// The softmax of rows of logits.
pub struct Softmax {
    atoms: usize,
    /// Each row's probabilities times its total.
    masses: Vec<f32>,
    totals: Vec<f32>,
    /// Each row's largest logit, which is subtracted so that nothing overflows.
    peaks: Vec<f32>,
}

/// One row of a [`Softmax`].
pub struct Chances<'a> {
    /// The probabilities times the `total`.
    pub masses: &'a [f32],
    /// The sum of the masses.
    pub total: f32,
    peak: f32,
}

impl Softmax {
    /// Room for this many rows.
    pub fn new(rows: usize, atoms: usize) -> Self {
        Self { atoms, masses: vec![0.0; rows * atoms], totals: vec![0.0; rows], peaks: vec![0.0; rows] }
    }

    /// Takes rows that lie end to end.
    #[inline(always)]
    pub fn compute(&mut self, logits: &[f32]) {
        let masses = &mut self.masses[..logits.len()];
        let rows = logits.chunks_exact(self.atoms).zip(masses.chunks_exact_mut(self.atoms));
        for ((logits, masses), peak) in rows.zip(&mut self.peaks) {
            let largest = largest(logits);
            masses.iter_mut().zip(logits).for_each(|(mass, logit)| *mass = logit - largest);
            *peak = largest;
        }
        let (blocks, rest) = masses.as_chunks_mut::<{ 4 * LANES }>();
        for block in blocks {
            *block = exp(*block);
        }
        for mass in rest {
            [*mass] = exp([*mass]);
        }
        for (masses, total) in masses.chunks_exact(self.atoms).zip(&mut self.totals) {
            *total = sum(masses);
        }
    }

    /// One of the rows last computed.
    #[inline(always)]
    pub fn row(&self, row: usize) -> Chances<'_> {
        let masses = &self.masses[row * self.atoms..][..self.atoms];
        Chances { masses, total: self.totals[row], peak: self.peaks[row] }
    }
}

impl Chances<'_> {
    /// The mean of these values under the probabilities.
    #[inline(always)]
    pub fn mean(&self, values: &[f32]) -> f32 {
        dot(self.masses, values) / self.total
    }

    /// What a logit exceeds its log probability by.
    #[inline(always)]
    pub fn log_normaliser(&self) -> f32 {
        self.peak + libm::logf(self.total)
    }
}

/// Turns each action's atoms into its value.
pub struct ActionValues {
    outputs: Outputs,
    level: SimdLevel,
    support: Vec<f32>,
    softmax: Softmax,
    values: Vec<f32>,
}

impl ActionValues {
    /// Room for this many actions in all.
    pub fn new(outputs: Outputs, actions: usize, level: SimdLevel) -> Self {
        let support = outputs.support();
        Self { outputs, level, softmax: Softmax::new(actions, support.len()), support, values: vec![0.0; actions] }
    }

    /// The value of each action whose atoms are in `outputs`.
    #[inline]
    pub fn of<'a>(&'a mut self, outputs: &'a [f32]) -> &'a [f32] {
        if self.outputs == Outputs::Value {
            return outputs;
        }
        let atoms = self.outputs.atoms();
        let values = &mut self.values[..outputs.len() / atoms];
        self.level.vectorized(
            #[inline(always)]
            || match self.outputs {
                Outputs::Value | Outputs::Quantile { .. } => {
                    for (value, quantiles) in values.iter_mut().zip(outputs.chunks_exact(atoms)) {
                        *value = sum(quantiles) / atoms as f32;
                    }
                }
                Outputs::Categorical { .. } => {
                    self.softmax.compute(outputs);
                    for (action, value) in values.iter_mut().enumerate() {
                        *value = self.softmax.row(action).mean(&self.support);
                    }
                }
            },
        );
        values
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_is_right_to_the_last_bits() {
        for x in (0..40_000).map(|step| -0.001 * step as f32) {
            assert!((f64::from(super::exp([x])[0]) / f64::from(x).exp() - 1.0).abs() < 2.5e-7, "{x}");
        }
        assert!(super::exp([f32::NAN])[0].is_nan() && super::exp([f32::NEG_INFINITY])[0] < 1e-17);
    }
}
