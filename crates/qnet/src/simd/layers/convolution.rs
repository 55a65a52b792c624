//! The convolution, which is a linear layer applied to each patch of a grid.
//!
//! ```text
//! forward    copy each patch into a row of its own, and pass the rows through the linear layer
//! backward   go back through the linear layer, and add each patch's deltas to the cells that it was copied from
//! ```

use qsweep_core::GridShape;
use qsweep_core::model::{Layer, Shape, Stage};

use super::linear::Linear;
use crate::simd::kernels::{Scalars, SimdLevel};
use crate::simd::signal::Signal;

/// Where the filters are placed.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub input: Shape,
    pub output: Shape,
    pub size: usize,
    stride: usize,
}

impl Geometry {
    pub fn of(stage: &Stage) -> Option<Self> {
        let Layer::Convolution { size, stride, .. } = stage.layer else { return None };
        Some(Self { input: stage.input, output: stage.output, size, stride })
    }

    /// For each cell of the output, the input's cell at the top left of its patch.
    #[inline(always)]
    pub fn corners(self) -> impl Iterator<Item = usize> {
        let corner = move |row: usize, column: usize| (row * self.input.columns + column) * self.stride;
        (0..self.output.rows).flat_map(move |row| (0..self.output.columns).map(move |column| corner(row, column)))
    }

    /// The input's cells in the patch at `corner`, row by row.
    #[inline(always)]
    fn patch(self, corner: usize) -> impl Iterator<Item = usize> {
        (0..self.size).flat_map(move |row| (0..self.size).map(move |column| corner + row * self.input.columns + column))
    }
}

pub struct Convolution {
    geometry: Geometry,
    /// A row for each sample in each cell of the output.
    patches: Signal,
}

impl Convolution {
    pub fn new(geometry: Geometry, batch: usize) -> Self {
        let patch_width = geometry.size * geometry.size * geometry.input.width;
        Self { geometry, patches: Signal::new(batch * geometry.output.cells(), patch_width) }
    }

    /// Copies the patches of observations that lie end to end, and scales them.
    pub fn take_observations(&mut self, observations: &[f32], shape: GridShape, scale: f32) {
        let Geometry { input, size, .. } = self.geometry;
        let samples = observations.len() / shape.size();
        self.patches.rows = samples * self.geometry.output.cells();
        for (sample, observation) in observations.chunks_exact(shape.size()).enumerate() {
            for (cell, corner) in self.geometry.corners().enumerate() {
                let patch = self.patches.values.row_mut(cell * samples + sample);
                for (row, line) in patch.chunks_exact_mut(size * input.width).take(size).enumerate() {
                    let first = corner + row * input.columns;
                    if shape.channels_first {
                        for (channel, plane) in observation.chunks_exact(input.cells()).enumerate() {
                            let numbers = line[channel..].iter_mut().step_by(input.width);
                            numbers.zip(&plane[first..]).for_each(|(to, from)| *to = from * scale);
                        }
                    } else {
                        line.iter_mut()
                            .zip(&observation[first * input.width..])
                            .for_each(|(to, from)| *to = from * scale);
                    }
                }
            }
        }
    }

    /// Copies the patches of an earlier convolution's outputs.
    #[inline(never)]
    pub fn take_cells(&mut self, inputs: &Signal) {
        let samples = inputs.cells.samples();
        let channels = self.geometry.input.width;
        self.patches.rows = samples * self.geometry.output.cells();
        for (cell, corner) in self.geometry.corners().enumerate() {
            for (place, from) in self.geometry.patch(corner).enumerate() {
                for (sample, &row) in inputs.cells.rows[from * samples..][..samples].iter().enumerate() {
                    let to = &mut self.patches.values.row_mut(cell * samples + sample)[place * channels..][..channels];
                    to.copy_from_slice(&inputs.values.row(row as usize)[..channels]);
                }
            }
        }
    }

    /// The forward pass of the patches last taken.
    #[inline(never)]
    pub fn forward(&self, level: SimdLevel, linear: &Linear, outputs: &mut Signal, then_relu: bool) {
        let cells = self.geometry.output.cells();
        outputs.cells.separate(cells, self.patches.rows / cells);
        linear.forward(level, Scalars::of(&self.patches.values, self.patches.rows), outputs, then_relu);
    }

    /// The backward pass. The first layer has no `inputs` that need deltas.
    #[inline(never)]
    pub fn backward(&mut self, level: SimdLevel, linear: &mut Linear, outputs: &Signal, inputs: Option<&mut Signal>) {
        let Some(inputs) = inputs else {
            return linear.backward_first(level, &outputs.deltas, Scalars::of(&self.patches.values, outputs.rows));
        };
        linear.backward(level, Scalars::of(&outputs.deltas, outputs.rows), &mut self.patches);
        let samples = inputs.cells.samples();
        let channels = self.geometry.input.width;
        inputs.deltas.clear(inputs.rows);
        for (cell, corner) in self.geometry.corners().enumerate() {
            for (place, from) in self.geometry.patch(corner).enumerate() {
                for (sample, &row) in inputs.cells.rows[from * samples..][..samples].iter().enumerate() {
                    let deltas = &self.patches.deltas.row(cell * samples + sample)[place * channels..][..channels];
                    inputs.deltas.row_mut(row as usize).iter_mut().zip(deltas).for_each(|(sum, delta)| *sum += delta);
                }
            }
        }
    }
}
