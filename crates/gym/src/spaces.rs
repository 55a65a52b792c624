//! From what the worker says of an observation space to qsweep's description of it.

use qsweep_core::{GridShape, Observations, Part, Spec};
use serde::Deserialize;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Choice,
    Bit,
    Byte,
    Whole,
    Real,
}

#[derive(Clone, Deserialize)]
pub struct Space {
    /// Numbers in a row that are alike: their kind, their bounds if those are known, and their count.
    stretches: Vec<(Kind, Option<f64>, Option<f64>, usize)>,
    /// Empty unless the observation is one array.
    shape: Vec<usize>,
    /// Whether each number travels as a byte, rather than as an `f32`.
    pub is_bytes: bool,
}

impl Space {
    /// A spec with these observations.
    pub fn spec(&self, actions: usize) -> Spec {
        let mut parts = Vec::new();
        for &(kind, low, high, count) in &self.stretches {
            let range @ [low, high] = [low.unwrap_or(f64::NEG_INFINITY), high.unwrap_or(f64::INFINITY)];
            let part = match kind {
                Kind::Choice => Part::Choice { first: low as i64, count: (high - low) as usize + 1 },
                Kind::Bit => Part::Bit,
                Kind::Byte => Part::Byte(range),
                Kind::Whole => Part::Whole(range),
                Kind::Real => Part::Real(range),
            };
            parts.extend(std::iter::repeat_n(part, count));
        }
        let observations = match parts[..] {
            [Part::Choice { count, .. }] => Observations::Discrete(count),
            _ if parts.iter().all(|part| matches!(part, Part::Real(_))) => {
                Observations::Continuous(parts.iter().map(|part| part.range()).collect())
            }
            _ => Observations::Parts(parts),
        };
        Spec { grid: self.grid(), is_image: self.is_bytes && self.shape.len() == 3, ..Spec::new(observations, actions) }
    }

    fn grid(&self) -> Option<GridShape> {
        let (rows, columns, channels, channels_first) = match self.shape[..] {
            [rows, columns] => (rows, columns, 1, false),
            // Gymnasium puts channels last, but stacked frames and PyTorch put them first. The two sides of a
            // square board are equal, and otherwise the channels are the fewest.
            [first, middle, last] if first != middle && (middle == last || first < middle.min(last)) => {
                (middle, last, first, true)
            }
            [rows, columns, channels] => (rows, columns, channels, false),
            _ => return None,
        };
        Some(GridShape { rows, columns, channels, channels_first })
    }
}
