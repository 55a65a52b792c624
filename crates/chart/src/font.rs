//! The embedded font.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, OutlineCurve};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{IntoFont, RGBColor, TextStyle};
use tiny_skia::{Path, PathBuilder};

use crate::UNITS;

/// Plotters' font sizes are this many ems.
pub(crate) const LINE_HEIGHT: f64 = 1.24;

pub(crate) static FONT: LazyLock<FontRef<'static>> =
    LazyLock::new(|| FontRef::try_from_slice(dejavu::sans::regular()).expect("the embedded font is sound"));

/// Whether the font can show `text`: it has the letters, and they run left to right.
pub fn can_draw(text: &str) -> bool {
    text.chars().all(has_letter)
}

pub(crate) fn has_letter(letter: char) -> bool {
    FONT.glyph_id(letter).0 != 0 && !('\u{590}'..'\u{900}').contains(&letter)
}

/// How far `letter` moves the pen, in ems. An SVG viewer finds missing letters in other fonts, mostly square.
pub(crate) fn advance(letter: char) -> f64 {
    if has_letter(letter) { f64::from(FONT.h_advance_unscaled(FONT.glyph_id(letter))) / units_per_em() } else { 1.0 }
}

fn units_per_em() -> f64 {
    FONT.units_per_em().map_or(2048.0, f64::from)
}

/// The width of `text` with ems of this size.
pub fn width(text: &str, size: f64) -> f64 {
    text.chars().map(advance).sum::<f64>() * size
}

/// The outline of `text` in ems, from the left end of its baseline.
pub fn outline(text: &str) -> Option<Path> {
    let scale = 1.0 / units_per_em() as f32;
    let mut path = PathBuilder::new();
    let mut pen = 0.0;
    for letter in text.chars() {
        let x = |at: ab_glyph::Point| pen + at.x * scale;
        let y = |at: ab_glyph::Point| -at.y * scale;
        let mut reached = None;
        for curve in FONT.outline(FONT.glyph_id(letter)).into_iter().flat_map(|outline| outline.curves) {
            let (OutlineCurve::Line(start, end)
            | OutlineCurve::Quad(start, _, end)
            | OutlineCurve::Cubic(start, _, _, end)) = curve;
            if reached.replace(end) != Some(start) {
                path.move_to(x(start), y(start));
            }
            match curve {
                OutlineCurve::Line(..) => path.line_to(x(end), y(end)),
                OutlineCurve::Quad(_, a, _) => path.quad_to(x(a), y(a), x(end), y(end)),
                OutlineCurve::Cubic(_, a, b, _) => path.cubic_to(x(a), y(a), x(b), y(b), x(end), y(end)),
            }
        }
        pen += advance(letter) as f32;
    }
    path.finish()
}

/// `text`, with its middle left out if it is wider than `limit`.
pub(crate) fn shortened(text: String, size: f64, limit: f64) -> String {
    if width(&text, size) <= limit + 0.01 {
        return text;
    }
    let fits = |room: &mut f64, letter: char| {
        *room -= advance(letter) * size;
        (*room >= 0.0).then_some(letter)
    };
    let half = (limit - size) / 2.0;
    let end: Vec<_> = text.chars().rev().scan(half, fits).collect();
    text.chars().scan(half, fits).chain(['…']).chain(end.into_iter().rev()).collect()
}

pub(crate) fn style(size: f64, colour: RGBColor, align: HPos) -> TextStyle<'static> {
    let font = ("DejaVu Sans,sans-serif", (size * UNITS * LINE_HEIGHT).round()).into_font();
    font.color(&colour).pos(Pos::new(align, VPos::Center))
}
