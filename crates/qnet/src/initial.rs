//! A network's parameters before any training.

use qsweep_core::model::{Architecture, TensorRole, TensorShape};
use qsweep_core::{Stream, choices};

choices! {
    /// How weights and biases start.
    pub enum InitialWeights {
        /// Uniform within 1 / sqrt(inputs), as in PyTorch.
        Uniform = "uniform",
        /// Orthogonal weights with a gain of sqrt(2), and zero biases.
        Orthogonal = "orthogonal",
    }
}

/// The tensors that [`Architecture::tensors`] lists.
pub fn initial_tensors(architecture: &Architecture, kind: InitialWeights, stream: &mut Stream) -> Vec<Vec<f32>> {
    let fill = |shape: TensorShape| {
        let count = shape.dimensions.iter().product();
        let root = (shape.fan_in as f64).sqrt();
        match (shape.role, kind) {
            (TensorRole::Weights | TensorRole::Biases, InitialWeights::Uniform) => {
                (0..count).map(|_| ((2.0 * stream.unit() - 1.0) / root) as f32).collect()
            }
            (TensorRole::Weights, InitialWeights::Orthogonal) => orthogonal(count / shape.fan_in, shape.fan_in, stream),
            (TensorRole::Biases | TensorRole::Shifts, _) => vec![0.0; count],
            (TensorRole::Gains, _) => vec![1.0; count],
            (TensorRole::NoiseLevels, _) => vec![(0.5 / root) as f32; count],
        }
    };
    architecture.tensors().into_iter().map(fill).collect()
}

/// A matrix whose rows or columns, whichever are fewer, are orthogonal. Gram and Schmidt's method makes them so.
fn orthogonal(rows: usize, columns: usize, stream: &mut Stream) -> Vec<f32> {
    let dot = |left: &[f64], right: &[f64]| left.iter().zip(right).map(|(a, b)| a * b).sum::<f64>();
    let mut vectors: Vec<Vec<f64>> = Vec::new();
    for _ in 0..rows.min(columns) {
        let mut vector: Vec<f64> =
            std::iter::repeat_with(|| stream.normals()).flatten().take(rows.max(columns)).collect();
        for earlier in &vectors {
            let overlap = dot(&vector, earlier);
            vector.iter_mut().zip(earlier).for_each(|(own, earlier)| *own -= overlap * earlier);
        }
        let length = dot(&vector, &vector).sqrt();
        vectors.push(vector.into_iter().map(|number| number / length).collect());
    }
    let element = |row: usize, column: usize| if rows <= columns { vectors[row][column] } else { vectors[column][row] };
    (0..rows * columns)
        .map(|index| (std::f64::consts::SQRT_2 * element(index / columns, index % columns)) as f32)
        .collect()
}
