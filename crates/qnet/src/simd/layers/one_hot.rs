//! A linear layer whose inputs are nearly all zero, as one-hot ones are. A product with them is a sum of a few rows.

use fearless_simd::{Simd, SimdBase, SimdFloat, f32x16};
use qsweep_core::model::OneHot;

use super::linear::Linear;
use crate::simd::kernels::lanes::relu;
use crate::simd::kernels::{Kernel, LINE, SimdLevel};
use crate::simd::signal::Signal;

/// For each row of inputs, those that are not zero.
#[derive(Default)]
pub struct SparseInputs {
    /// An input's number and its value.
    entries: Vec<(u32, f32)>,
    /// Where each row's entries end.
    ends: Vec<u32>,
    /// The inputs of the last backward pass. The gradient is zero in all other rows.
    written: Vec<u32>,
}

impl SparseInputs {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.ends.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, input: usize, value: f32) {
        self.entries.push((input as u32, value));
    }

    #[inline(always)]
    pub fn end_row(&mut self) {
        self.ends.push(self.entries.len() as u32);
    }

    /// Makes a row of each observation.
    #[inline(never)]
    pub fn encode(&mut self, parts: &[Option<OneHot>], observations: &[f32]) {
        let width = parts.len();
        let rows = observations.len() / width;
        self.entries.resize(rows * width, (0, 0.0));
        self.ends.clear();
        self.ends.extend((1..rows as u32 + 1).map(|rows| rows * width as u32));
        let entries = &mut self.entries[..observations.len()];
        let mut first_input = 0;
        for (place, part) in parts.iter().enumerate() {
            for at in (0..rows).map(|row| row * width + place) {
                let (input, value) = match *part {
                    Some(OneHot { first, count }) => (((observations[at] as i64 - first) as usize).min(count - 1), 1.0),
                    None => (0, observations[at]),
                };
                entries[at] = ((first_input + input) as u32, value);
            }
            first_input += part.map_or(1, |part| part.count);
        }
    }

    #[inline(always)]
    fn rows(&self) -> impl Iterator<Item = &[(u32, f32)]> {
        self.ends
            .iter()
            .scan(0, |start, &end| Some(&self.entries[std::mem::replace(start, end) as usize..end as usize]))
    }

    /// `outputs[row] = biases + sum over the row's entries of value * weights[input]`
    #[inline(never)]
    pub fn forward(&self, level: SimdLevel, linear: &Linear, outputs: &mut Signal, then_relu: bool) {
        outputs.rows = self.ends.len();
        level.run(Forward { inputs: self, linear, outputs, then_relu });
    }

    /// `weight gradient[input] = sum over the entries of that input of value * deltas[row]`
    #[inline(never)]
    pub fn backward(&mut self, level: SimdLevel, linear: &mut Linear, outputs: &Signal) {
        let weights = &mut linear.weights.learnt;
        if self.written.len() < weights.gradient.rows() {
            self.written.iter().for_each(|&input| weights.gradient.row_mut(input as usize).fill(0.0));
        } else {
            weights.gradient.clear(weights.gradient.rows());
        }
        self.written.clear();
        self.written.extend(self.entries.iter().map(|entry| entry.0));
        self.written.iter().for_each(|&input| weights.touch(input as usize));
        level.run(Backward { inputs: self, linear, outputs });
    }
}

struct Forward<'a> {
    inputs: &'a SparseInputs,
    linear: &'a Linear,
    outputs: &'a mut Signal,
    then_relu: bool,
}

impl Kernel for Forward<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let weights = self.linear.weights.by_input();
        let row_lines = weights.stride() / LINE;
        let weights = weights.values().as_chunks().0;
        let biases = &self.linear.biases.in_use().row(0).as_chunks().0[..self.linear.units.div_ceil(LINE)];
        let outputs = self.outputs.values.values_mut().as_chunks_mut().0;
        let zero = f32x16::splat(simd, 0.0);
        for (line, biases) in biases.iter().enumerate() {
            let biases = f32x16::load_array_ref(simd, biases);
            for (row, entries) in self.inputs.rows().enumerate() {
                let mut sum = biases;
                for &(input, value) in entries {
                    let weights = f32x16::load_array_ref(simd, &weights[input as usize * row_lines + line]);
                    sum = weights.mul_add_precise(value, sum);
                }
                let output = if self.then_relu { relu(sum, zero) } else { sum };
                output.store_array(&mut outputs[row * row_lines + line]);
            }
        }
    }
}

struct Backward<'a> {
    inputs: &'a SparseInputs,
    linear: &'a mut Linear,
    outputs: &'a Signal,
}

impl Kernel for Backward<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let row_lines = self.outputs.deltas.stride() / LINE;
        let deltas = self.outputs.deltas.values().as_chunks().0;
        let gradient = self.linear.weights.learnt.gradient.values_mut().as_chunks_mut().0;
        for line in 0..self.linear.units.div_ceil(LINE) {
            for (row, entries) in self.inputs.rows().enumerate() {
                let deltas = f32x16::load_array_ref(simd, &deltas[row * row_lines + line]);
                for &(input, value) in entries {
                    let sum = &mut gradient[input as usize * row_lines + line];
                    deltas.mul_add_precise(value, f32x16::load_array_ref(simd, sum)).store_array(sum);
                }
            }
        }
    }
}
