//! One run's curve, at a size that does not grow with the run.

/// A length cut into nearly equal stretches of whole episodes or steps.
#[derive(Clone, Copy)]
pub(crate) struct Bins {
    amount: u128,
    pub count: usize,
}

impl Bins {
    pub fn new(amount: u64, at_most: usize) -> Self {
        let amount = amount.max(1);
        Self { amount: amount.into(), count: amount.min(at_most as u64) as usize }
    }

    /// The last position in `bin`; positions count from 1.
    pub fn end(self, bin: usize) -> u64 {
        self.before(bin + 1)
    }

    /// The last position before `bin`.
    fn before(self, bin: usize) -> u64 {
        (self.amount * bin as u128 / self.count as u128) as u64
    }

    pub fn centre(self, bin: usize) -> f64 {
        (self.before(bin) as f64 + 1.0 + self.end(bin) as f64) / 2.0
    }

    pub fn holding(self, position: u64) -> usize {
        ((u128::from(position) * self.count as u128).div_ceil(self.amount) as usize).clamp(1, self.count) - 1
    }
}

/// One run's values along its budget.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Series {
    /// The run has no such curve.
    #[default]
    None,
    /// A value for each of equally long stretches; NaN where nothing was measured.
    Binned(Box<[f32]>),
    /// Positions with their values, each of which stands until the next.
    Points(Box<[[f32; 2]]>),
}

impl Series {
    /// Its values, in order.
    pub fn values(&self) -> impl Iterator<Item = f32> {
        let (bins, points): (&[f32], &[[f32; 2]]) = match self {
            Self::None => (&[], &[]),
            Self::Binned(bins) => (bins, &[]),
            Self::Points(points) => (&[], points),
        };
        bins.iter().copied().chain(points.iter().map(|point| point[1]))
    }

    /// Where it has values, in a run of this length.
    pub(crate) fn positions(&self, span: u64) -> Vec<f64> {
        match self {
            Self::None => Vec::new(),
            Self::Binned(values) => (0..values.len()).map(|bin| Bins::new(span, values.len()).centre(bin)).collect(),
            Self::Points(points) => points.iter().map(|point| point[0].into()).collect(),
        }
    }

    /// Its value at a position, in a run of this length.
    pub(crate) fn at(&self, position: f64, span: u64) -> Option<f64> {
        let value = match self {
            _ if position as f32 > span as f32 => return None,
            Self::None => return None,
            Self::Binned(values) => values[Bins::new(span, values.len()).holding(position as u64)],
            Self::Points(points) => points[..points.partition_point(|point| point[0] <= position as f32)].last()?[1],
        };
        (!value.is_nan()).then_some(value.into())
    }
}
