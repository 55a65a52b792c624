//! Where candidates come from. A candidate is a place from 0 to 1 in each dimension.

use qsweep_core::Stream;

use crate::plan::Dimension;

/// How often a choice without an order is drawn anew, for a candidate near another.
const CHANCE_OF_ANOTHER_CHOICE: f64 = 0.25;

/// A Latin hypercube: each of `count` stretches of each dimension holds one candidate.
pub(super) fn spread(dimensions: usize, count: usize, stream: &mut Stream) -> Vec<Vec<f64>> {
    let column = |_| {
        let mut places: Vec<f64> = (0..count).map(|stretch| (stretch as f64 + stream.unit()) / count as f64).collect();
        stream.shuffle(&mut places);
        places
    };
    let columns: Vec<_> = (0..dimensions).map(column).collect();
    (0..count).map(|candidate| columns.iter().map(|column| column[candidate]).collect()).collect()
}

/// A candidate about `reach` away from `parent` in each dimension.
pub(super) fn near(dimensions: &[Dimension], parent: &[f64], reach: f64, stream: &mut Stream) -> Vec<f64> {
    let moved = |(dimension, &place): (&Dimension, &f64)| {
        if !dimension.is_ordered() {
            return if stream.unit() < CHANCE_OF_ANOTHER_CHOICE { stream.unit() } else { place };
        }
        // Among few choices, a short step would never reach the next.
        let reach = dimension.choices().map_or(reach, |choices| reach.max(0.6 / choices as f64));
        (place + reach * stream.normals()[0]).clamp(0.0, 1.0)
    };
    dimensions.iter().zip(parent).map(moved).collect()
}

/// `places`, with each choice's moved to the middle of its stretch.
pub(super) fn centred(dimensions: &[Dimension], places: &[f64]) -> Vec<f64> {
    let centre = |(dimension, &place): (&Dimension, &f64)| match dimension.choices().map(|choices| choices as f64) {
        Some(choices) => ((place * choices).floor().min(choices - 1.0) + 0.5) / choices,
        None => place,
    };
    dimensions.iter().zip(places).map(centre).collect()
}

/// The square of the distance between two candidates.
pub(super) fn distance(is_ordered: &[bool], a: &[f64], b: &[f64]) -> f64 {
    let gap = |((&is_ordered, a), b): ((&bool, &f64), &f64)| if is_ordered || a == b { a - b } else { 0.5 };
    is_ordered.iter().zip(a).zip(b).map(gap).map(|gap| gap * gap).sum()
}
