//! A linear layer whose inputs are nearly all zero, as one-hot ones are. A product with them is a sum of a few rows.

use fearless_simd::{Simd, SimdFloat};
use qsweep_core::model::OneHot;

use super::linear::Linear;
use crate::simd::kernels::lanes::relu;
use crate::simd::kernels::{Kernel, SimdLevel};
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
        self.clear();
        for observation in observations.chunks_exact(parts.len()) {
            let mut first_input = 0;
            for (part, &value) in parts.iter().zip(observation) {
                match *part {
                    Some(OneHot { first, count }) => {
                        self.push(first_input + ((value as i64 - first) as usize).min(count - 1), 1.0);
                    }
                    None => self.push(first_input, value),
                }
                first_input += part.map_or(1, |part| part.count);
            }
            self.end_row();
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
        let biases = self.linear.biases.in_use().row(0);
        let length = self.linear.units.next_multiple_of(V::LEN);
        let zero = V::splat(simd, 0.0);
        for (row, entries) in self.inputs.rows().enumerate() {
            let outputs = &mut self.outputs.values.row_mut(row)[..length];
            for (out, biases) in outputs.chunks_exact_mut(V::LEN).zip(biases.chunks_exact(V::LEN)) {
                V::from_slice(simd, biases).store_slice(out);
            }
            for &(input, value) in entries {
                add_multiple::<S, V>(simd, outputs, value, weights.row(input as usize));
            }
            for out in outputs.chunks_exact_mut(V::LEN).filter(|_| self.then_relu) {
                relu(V::from_slice(simd, out), zero).store_slice(out);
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
        let gradient = &mut self.linear.weights.learnt.gradient;
        let length = self.linear.units.next_multiple_of(V::LEN);
        for (row, entries) in self.inputs.rows().enumerate() {
            let deltas = &self.outputs.deltas.row(row)[..length];
            for &(input, value) in entries {
                add_multiple::<S, V>(simd, gradient.row_mut(input as usize), value, deltas);
            }
        }
    }
}

#[inline(always)]
fn add_multiple<S: Simd, V: SimdFloat<S, Element = f32>>(simd: S, sums: &mut [f32], factor: f32, row: &[f32]) {
    for (sum, lanes) in sums.chunks_exact_mut(V::LEN).zip(row.chunks_exact(V::LEN)) {
        V::from_slice(simd, lanes).mul_add_precise(factor, V::from_slice(simd, sum)).store_slice(sum);
    }
}
