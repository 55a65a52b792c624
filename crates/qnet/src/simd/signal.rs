//! What flows from one layer to the next.

use super::kernels::{Matrix, SAMPLES_AT_ONCE, Zeros};

pub struct Signal {
    /// A row for each sample; after a convolution, for each cell of each sample.
    pub values: Matrix,
    /// The loss's derivatives by those.
    pub deltas: Matrix,
    /// The rows in use.
    pub rows: usize,
    /// Which values are zero, for a product that skips them.
    pub zeros: Zeros,
    /// Empty unless a convolution gave the values.
    pub cells: CellRows,
}

/// Which row holds which cell of which sample. The rows of one cell are together, and samples may share one.
#[derive(Default)]
pub struct CellRows {
    /// The first row of each cell, and then the end of the last.
    pub starts: Vec<u32>,
    /// For each cell in turn, the row of each sample.
    pub rows: Vec<u32>,
}

impl Signal {
    /// Room for this many rows, and for the few more that a kernel may run past them.
    pub fn new(rows: usize, width: usize) -> Self {
        let values = Matrix::zeros(rows + SAMPLES_AT_ONCE, width);
        Self { zeros: Zeros::for_matrix(&values), deltas: values.clone(), values, rows: 0, cells: CellRows::default() }
    }
}

impl CellRows {
    /// Gives every sample a row of its own in each cell.
    pub fn separate(&mut self, cells: usize, samples: usize) {
        self.starts.clear();
        self.starts.extend((0..=cells).map(|cell| (cell * samples) as u32));
        self.rows.clear();
        self.rows.extend(0..(cells * samples) as u32);
    }

    pub fn samples(&self) -> usize {
        self.rows.len() / (self.starts.len() - 1)
    }

    /// For each cell, its range of rows and the row of each sample.
    pub fn each_cell(&self) -> impl Iterator<Item = (std::ops::Range<usize>, &[u32])> {
        let ranges = self.starts.array_windows().map(|&[start, end]| start as usize..end as usize);
        ranges.zip(self.rows.chunks_exact(self.samples()))
    }
}
