//! The colours and numbers of a heat map.

use qsweep_core::palette::{INK, WHITE, blend};
use qsweep_core::{Color, Shape};
use qsweep_envs::Layout;

/// From Cynthia Brewer's YlGnBu. It darkens steadily, so it reads without colour vision, and it
/// stops short of the colour of walls.
const RAMP: [Color; 6] =
    [[255, 255, 217], [199, 233, 180], [127, 205, 187], [65, 182, 196], [29, 145, 192], [34, 94, 168]];
/// Few enough for a GIF's palette to hold them beside the blends of edges.
const SHADES: u8 = 64;
const NO_NUMBER: Color = [235, 170, 200];

/// The range of values that the colours span, from one round number to another.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    low: f64,
    high: f64,
    intervals: u8,
}

impl Scale {
    /// The pixels that the legend needs.
    pub const WIDTH: u32 = 100;

    /// A scale that holds all the finite values.
    pub fn over(values: impl Iterator<Item = f32>) -> Self {
        let finite = values.filter(|value| value.is_finite()).map(|value| (f64::from(value), f64::from(value)));
        let (low, high) = finite.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        // Labels have three digits or so, and must differ.
        let span = if low == 0.0 && high == 0.0 { 1.0 } else { (high - low).max(0.5 * low.abs().max(high.abs())) };
        let unit = 10f64.powf((span / 6.0).log10().floor());
        let step = unit * [1.0, 2.0, 5.0].into_iter().find(|&times| 6.0 * times * unit >= span).unwrap_or(10.0);
        // The slack keeps a value that is round but for rounding from adding an interval.
        let first = (low / step + 1e-3).floor();
        let last = (high / step - 1e-3).ceil().max(first + 1.0);
        Self { low: first * step, high: last * step, intervals: (last - first) as u8 }
    }

    /// The colour of a value, and one that can be read on it.
    pub fn colors(self, value: f32) -> (Color, Color) {
        if !value.is_finite() {
            return (NO_NUMBER, INK);
        }
        let share = (f64::from(value) - self.low) / (self.high - self.low);
        let shade = ((share * f64::from(SHADES)) as u8).min(SHADES - 1);
        (shade_color(shade), if share < 0.75 { INK } else { WHITE })
    }

    /// A value in few characters.
    pub fn label(self, value: f64) -> String {
        let decimals = match self.low.abs().max(self.high.abs()) {
            0.1..=10.0 => 2,
            10.0..=100.0 => 1,
            100.0..1e5 => 0,
            _ => return format!("{value:.1e}"),
        };
        let label = format!("{value:.decimals$}");
        if label.parse() == Ok(0.0) { label.replace('-', "") } else { label }
    }

    /// The colour bar, at the right of a picture of this size.
    pub fn legend(self, [width, height]: [u32; 2]) -> Vec<Shape> {
        let left = (width - Self::WIDTH + 4) as f32;
        let y = |share: f32| (height as f32 - Layout::MARGIN - share * (height as f32 - 2.0 * Layout::MARGIN)).round();
        let border = Shape::rectangle([left - 1.0, y(1.0) - 1.0], [left + 19.0, y(0.0) + 1.0], INK);
        let band = |shade: u8| {
            let [bottom, top] = [shade, shade + 1].map(|edge| y(f32::from(edge) / f32::from(SHADES)));
            Shape::rectangle([left, top], [left + 18.0, bottom], shade_color(shade))
        };
        let tick = |index: u8| {
            let share = f64::from(index) / f64::from(self.intervals);
            let (text, y) = (self.label(self.low + share * (self.high - self.low)), y(share as f32));
            let centre = [left + 28.0 + 4.0 * text.len() as f32, y];
            [
                Shape::rectangle([left + 18.0, y], [left + 23.0, y + 1.0], INK),
                Shape::Text { centre, text, height: 15.0, color: INK },
            ]
        };
        [border].into_iter().chain((0..SHADES).map(band)).chain((0..=self.intervals).flat_map(tick)).collect()
    }
}

fn shade_color(shade: u8) -> Color {
    blend(&RAMP, f32::from(shade) / f32::from(SHADES - 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ends_are_round_and_hold_every_finite_value() {
        for (values, ends) in [
            (&[0.03, 1.0000001, f32::NAN][..], ["0.00", "1.00"]),
            (&[-13.2, 0.0, f32::NEG_INFINITY], ["-15.0", "0.0"]),
            (&[7.0, 7.0], ["7.00", "8.00"]),
            (&[f32::MIN, f32::MAX], ["-4.0e38", "4.0e38"]),
            (&[], ["0.00", "0.20"]),
        ] {
            let scale = Scale::over(values.iter().copied());
            assert_eq!([scale.label(scale.low), scale.label(scale.high)], ends);
        }
    }
}
