//! A product with few columns, which would waste most of a vector across them, as dot products of rows.

use fearless_simd::{Simd, SimdBase, SimdFloat, SimdSplit, f32x4, f32x8};

use super::lanes::load;
use super::level::Kernel;
use super::matrix::View;

/// This sums across lanes, so it has the same number of them at every level.
const LANES: usize = 8;
/// The inputs and `out` need room for whole blocks of this many samples.
pub const SAMPLES_AT_ONCE: usize = 4;

/// `out[sample][unit] = biases[unit] + inputs[sample] . weights[unit]`, for as many units as there are biases.
pub struct Dots<'a> {
    pub out: &'a mut [f32],
    pub out_stride: usize,
    pub samples: usize,
    pub inputs: View<'a>,
    pub weights: View<'a>,
    pub biases: &'a [f32],
}

impl Kernel for Dots<'_> {
    type Output = ();

    #[inline(always)]
    #[expect(unsafe_code, reason = "checked, these short loops take three times as long")]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let Self { out, out_stride, samples, inputs, weights, biases } = self;
        let units = biases.len();
        let length = inputs.columns().next_multiple_of(LANES);
        let stride = inputs.stride();
        let blocks = samples.div_ceil(SAMPLES_AT_ONCE);
        assert!(SAMPLES_AT_ONCE * blocks <= inputs.rows() && weights.holds(units, inputs.columns()));
        // Knowing that no row is empty, the compiler sets the sums up only once.
        assert!(length > 0 && units <= out_stride && SAMPLES_AT_ONCE * blocks * out_stride <= out.len());
        // Two units at a time share their loads; an odd one pairs with itself.
        for pair in (0..units.div_ceil(2)).map(|pair| [2 * pair, (2 * pair + 1).min(units - 1)]) {
            let start = [
                [in_first_lane(simd, biases[pair[0]]); SAMPLES_AT_ONCE],
                [in_first_lane(simd, biases[pair[1]]); SAMPLES_AT_ONCE],
            ];
            // SAFETY: the assertions cover every row, and rows are padded to whole vectors.
            unsafe {
                let weights =
                    [weights.values().as_ptr().add(pair[0] * stride), weights.values().as_ptr().add(pair[1] * stride)];
                let mut inputs = inputs.values().as_ptr();
                let mut out = out.as_mut_ptr();
                for _ in 0..blocks {
                    let mut sums = start;
                    let mut column = 0;
                    while column < length {
                        for row in 0..SAMPLES_AT_ONCE {
                            let input: f32x8<S> = load(simd, inputs.add(row * stride + column));
                            for (sums, weights) in sums.iter_mut().zip(&weights) {
                                sums[row] =
                                    input.mul_add_precise(load::<S, f32x8<S>>(simd, weights.add(column)), sums[row]);
                            }
                        }
                        column += LANES;
                    }
                    for (sums, &unit) in sums.iter().zip(&pair) {
                        for (row, &total) in totals(*sums).as_array().iter().enumerate() {
                            *out.add(row * out_stride + unit) = total;
                        }
                    }
                    (inputs, out) = (inputs.add(SAMPLES_AT_ONCE * stride), out.add(SAMPLES_AT_ONCE * out_stride));
                }
            }
        }
    }
}

/// `out[sample] = biases[unit] + inputs[sample] . weights[unit]`, for just the one of the `units` that is the sample's.
pub struct PickedDots<'a> {
    pub out: &'a mut [f32],
    pub inputs: View<'a>,
    pub weights: View<'a>,
    pub biases: &'a [f32],
    pub units: &'a [u32],
}

impl Kernel for PickedDots<'_> {
    type Output = ();

    #[inline(always)]
    #[expect(unsafe_code, reason = "checked, these short loops take three times as long")]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let Self { out, inputs, weights, biases, units } = self;
        let length = inputs.columns().next_multiple_of(LANES);
        let stride = inputs.stride();
        let (blocks, rest) = units.as_chunks::<SAMPLES_AT_ONCE>();
        let mut last_block = [0; SAMPLES_AT_ONCE];
        last_block.iter_mut().zip(rest).for_each(|(padded, &unit)| *padded = unit);
        let outs = &mut out.as_chunks_mut().0[..units.len().div_ceil(SAMPLES_AT_ONCE)];
        assert!(SAMPLES_AT_ONCE * outs.len() <= inputs.rows() && weights.holds(biases.len(), inputs.columns()));
        assert!(length > 0);
        let mut inputs = inputs.values().as_ptr();
        for (block, out) in outs.iter_mut().enumerate() {
            let units = blocks.get(block).unwrap_or(&last_block);
            let mut sums = [f32x8::splat(simd, 0.0); SAMPLES_AT_ONCE];
            let mut rows = [weights.values().as_ptr(); SAMPLES_AT_ONCE];
            // SAFETY: the assertion covers each unit that has a bias, and rows are padded to whole vectors.
            unsafe {
                for sample in 0..SAMPLES_AT_ONCE {
                    let unit = units[sample] as usize;
                    sums[sample] = in_first_lane(simd, biases[unit]);
                    rows[sample] = rows[sample].add(unit * stride);
                }
                let mut column = 0;
                while column < length {
                    for sample in 0..SAMPLES_AT_ONCE {
                        let input: f32x8<S> = load(simd, inputs.add(sample * stride + column));
                        let weight: f32x8<S> = load(simd, rows[sample].add(column));
                        sums[sample] = input.mul_add_precise(weight, sums[sample]);
                    }
                    column += LANES;
                }
                inputs = inputs.add(SAMPLES_AT_ONCE * stride);
            }
            totals(sums).store_array(out);
        }
    }
}

#[inline(always)]
fn in_first_lane<S: Simd>(simd: S, number: f32) -> f32x8<S> {
    f32x8::from_fn(simd, |lane| if lane == 0 { number } else { 0.0 })
}

/// The sum of each vector's lanes.
#[inline(always)]
fn totals<S: Simd>([a, b, c, d]: [f32x8<S>; SAMPLES_AT_ONCE]) -> f32x4<S> {
    #[inline(always)]
    fn add<S: Simd>((left, right): (f32x4<S>, f32x4<S>)) -> f32x4<S> {
        left + right
    }
    let (ac, bd) = (add(a.split()).interleave(add(c.split())), add(b.split()).interleave(add(d.split())));
    add(add(ac).interleave(add(bd)))
}
