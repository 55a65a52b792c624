//! A linear layer's weights or biases: what is learnt, the noise on it, and the layouts that the products need.

use qsweep_core::model::Layer;

use crate::simd::kernels::{BLOCK, Matrix, SimdLevel, Transpose};
use crate::simd::parameters::Parameters;

/// How the weights lie in memory. A product streams whole rows, so each pass wants its own layout.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// A row per input, which is all that a layer needs if it has no deltas to pass back.
    ByInput,
    /// A row per unit, which is all that a last layer with few units needs.
    ByUnit,
    /// A row per unit for the backward pass, and a copy with a row per input for the forward pass.
    Both,
}

pub struct Weights {
    pub learnt: Parameters,
    pub layout: Layout,
    noise: Option<Box<WeightNoise>>,
    transposed: Matrix,
    inputs: usize,
    units: usize,
    /// The cells of a convolution's filter, and otherwise 1.
    filter_cells: usize,
}

/// Forward, `noisy = learnt + levels * row noise * column noise`. Backward, the gradient of the levels is that of
/// the weights times the same noise.
struct WeightNoise {
    levels: Parameters,
    rows: Vec<f32>,
    columns: Vec<f32>,
    noisy: Matrix,
}

impl Weights {
    /// `tensors` has PyTorch's tensor, and for a noisy layer that of the noise levels too.
    pub fn new(layer: Layer, layout: Layout, units: usize, tensors: &[&Vec<f32>]) -> Self {
        let inputs = tensors[0].len() / units;
        // Transposing reads whole blocks of rows: of all units, or of one action's many atoms.
        let (rows, spare_rows, columns) =
            if layout == Layout::ByInput { (inputs, 0, units) } else { (units, BLOCK - 1, inputs) };
        let transposed_rows = if layout == Layout::Both { inputs.next_multiple_of(BLOCK) } else { 0 };
        let noise = |_| {
            let noisy = Matrix::zeros(rows + spare_rows, columns);
            let mut levels = Parameters::zeros(rows, spare_rows, columns);
            levels.touch_all();
            Box::new(WeightNoise { levels, rows: vec![0.0; rows], columns: vec![0.0; noisy.stride()], noisy })
        };
        let mut weights = Self {
            learnt: Parameters::zeros(rows, spare_rows, columns),
            layout,
            noise: tensors.get(1).map(noise),
            transposed: Matrix::zeros(transposed_rows, units),
            inputs,
            units,
            filter_cells: if let Layer::Convolution { size, .. } = layer { size * size } else { 1 },
        };
        let positions = weights.positions();
        for (parameters, tensor) in weights.parameters_mut().into_iter().flatten().zip(tensors) {
            for ((row, column), &value) in positions.clone().zip(*tensor) {
                parameters.values.row_mut(row)[column] = value;
            }
        }
        weights
    }

    /// What [`Self::new`] takes.
    pub fn tensors(&self) -> impl Iterator<Item = Vec<f32>> {
        self.parameters().map(|each| self.positions().map(|(row, column)| each.values.row(row)[column]).collect())
    }

    /// The row and column of each element of PyTorch's tensor. It orders a filter by channel first, and we by cell.
    fn positions(&self) -> impl Iterator<Item = (usize, usize)> + Clone + use<> {
        let Self { layout, inputs, units, filter_cells, .. } = *self;
        let channels = inputs / filter_cells;
        let inputs =
            (0..channels).flat_map(move |channel| (0..filter_cells).map(move |cell| cell * channels + channel));
        let position = move |unit, input| if layout == Layout::ByInput { (input, unit) } else { (unit, input) };
        (0..units).flat_map(move |unit| inputs.clone().map(move |input| position(unit, input)))
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Parameters> {
        [&self.learnt].into_iter().chain(self.noise.as_ref().map(|noise| &noise.levels))
    }

    #[inline(always)]
    pub fn parameters_mut(&mut self) -> [Option<&mut Parameters>; 2] {
        [Some(&mut self.learnt), self.noise.as_mut().map(|noise| &mut noise.levels)]
    }

    /// The weights to compute with, noise included, as the parameters lie; and their gradient.
    #[inline(always)]
    pub fn with_gradient(&mut self) -> (&Matrix, &mut Matrix) {
        (self.noise.as_ref().map_or(&self.learnt.values, |noise| &noise.noisy), &mut self.learnt.gradient)
    }

    /// The same weights alone.
    #[inline(always)]
    pub fn in_use(&self) -> &Matrix {
        self.noise.as_ref().map_or(&self.learnt.values, |noise| &noise.noisy)
    }

    /// The weights to compute with, in a row per input.
    #[inline(always)]
    pub fn by_input(&self) -> &Matrix {
        if self.layout == Layout::Both { &self.transposed } else { self.in_use() }
    }

    pub fn is_noisy(&self) -> bool {
        self.noise.is_some()
    }

    /// Empty slices mean no noise.
    pub fn set_noise(&mut self, inputs: &[f32], units: &[f32]) {
        let Some(noise) = &mut self.noise else { return };
        let (rows, columns) = if self.layout == Layout::ByInput { (inputs, units) } else { (units, inputs) };
        for (own, given) in [(&mut noise.rows, rows), (&mut noise.columns, columns)] {
            own.fill(0.0);
            own[..given.len()].copy_from_slice(given);
        }
    }

    /// Brings [`Self::in_use`] up to date.
    #[inline(never)]
    pub fn add_noise(&mut self, level: SimdLevel) {
        if let Some(noise) = &mut self.noise {
            level.vectorized(
                #[inline(always)]
                || noise.add_to(&self.learnt.values),
            );
        }
    }

    /// Brings [`Self::by_input`] up to date.
    #[inline(always)]
    pub fn transpose(&mut self, level: SimdLevel) {
        if self.layout == Layout::Both {
            let from = self.noise.as_ref().map_or(&self.learnt.values, |noise| &noise.noisy);
            level.run(Transpose { from: from.view(), to: &mut self.transposed });
        }
    }

    /// Must follow the layer's backward pass.
    #[inline(never)]
    pub fn backward_through_noise(&mut self, level: SimdLevel) {
        if let Some(noise) = &mut self.noise {
            level.vectorized(
                #[inline(always)]
                || noise.backward(&self.learnt.gradient),
            );
        }
    }
}

impl WeightNoise {
    #[inline(always)]
    fn add_to(&mut self, learnt: &Matrix) {
        for (row, row_noise) in self.rows.iter().enumerate() {
            let terms = learnt.row(row).iter().zip(self.levels.values.row(row)).zip(&self.columns);
            for (noisy, ((learnt, level), column_noise)) in self.noisy.row_mut(row).iter_mut().zip(terms) {
                *noisy = learnt + level * (row_noise * column_noise);
            }
        }
    }

    #[inline(always)]
    fn backward(&mut self, gradient: &Matrix) {
        for (row, row_noise) in self.rows.iter().enumerate() {
            let terms = gradient.row(row).iter().zip(&self.columns);
            for (own, (gradient, column_noise)) in self.levels.gradient.row_mut(row).iter_mut().zip(terms) {
                *own = gradient * (row_noise * column_noise);
            }
        }
    }
}
