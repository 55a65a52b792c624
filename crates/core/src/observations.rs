//! What an agent sees.

use serde::{Deserialize, Serialize};

/// The kind of observation that an environment gives.
#[derive(Clone, Debug, PartialEq)]
pub enum Observations {
    /// One of this many states, written as its index in a slice of one number.
    Discrete(usize),
    /// A vector, with the range that table agents divide into bins by default for each dimension.
    /// Observations may leave their range, and a range that is not known is infinite.
    Continuous(Vec<[f64; 2]>),
    /// A vector whose numbers are not all real.
    Parts(Vec<Part>),
}

/// One number of an observation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// One of `count` alternatives, numbered from `first`. A network sees it one-hot.
    #[expect(missing_docs, reason = "see above")]
    Choice { first: i64, count: usize },
    /// Always 0 or 1.
    Bit,
    /// Always a whole number from 0 to 255, and usually within this range.
    Byte([f64; 2]),
    /// A whole number, usually within this range.
    Whole([f64; 2]),
    /// Any number, usually within this range.
    Real([f64; 2]),
}

impl Part {
    /// The least and the greatest usual value.
    pub fn range(self) -> [f64; 2] {
        match self {
            Self::Choice { first, count } => [first as f64, first as f64 + count as f64 - 1.0],
            Self::Bit => [0.0, 1.0],
            Self::Byte(range) | Self::Whole(range) | Self::Real(range) => range,
        }
    }
}

impl Observations {
    /// The length of an observation's slice.
    pub fn width(&self) -> usize {
        match self {
            Self::Discrete(_) => 1,
            Self::Continuous(ranges) => ranges.len(),
            Self::Parts(parts) => parts.len(),
        }
    }

    /// Each number of an observation.
    pub fn parts(&self) -> Vec<Part> {
        match self {
            &Self::Discrete(count) => vec![Part::Choice { first: 0, count }],
            Self::Continuous(ranges) => ranges.iter().copied().map(Part::Real).collect(),
            Self::Parts(parts) => parts.clone(),
        }
    }
}

/// How an observation's numbers lie on a grid, which is what a convolution needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GridShape {
    /// The grid's height.
    pub rows: usize,
    /// Its width.
    pub columns: usize,
    /// The numbers in each cell.
    pub channels: usize,
    /// Whether the order is channel, row, column, rather than row, column, channel.
    pub channels_first: bool,
}

impl GridShape {
    /// The numbers in the whole grid.
    pub fn size(self) -> usize {
        self.rows * self.columns * self.channels
    }
}
