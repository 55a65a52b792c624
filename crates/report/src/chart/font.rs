//! The embedded font.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{IntoFont, RGBColor, TextStyle};

use super::UNITS;

/// Plotters' font sizes are this many ems.
pub(super) const LINE_HEIGHT: f64 = 1.24;

pub(super) static FONT: LazyLock<FontRef<'static>> =
    LazyLock::new(|| FontRef::try_from_slice(dejavu::sans::regular()).expect("the embedded font is sound"));

/// Whether a PNG can show `text`: the font has its letters, and they run left to right.
pub(crate) fn can_draw(text: &str) -> bool {
    text.chars().all(has_letter)
}

pub(super) fn has_letter(letter: char) -> bool {
    FONT.glyph_id(letter).0 != 0 && !('\u{590}'..'\u{900}').contains(&letter)
}

/// How far `letter` moves the pen, in ems. An SVG viewer finds missing letters in other fonts, mostly square.
pub(super) fn advance(letter: char) -> f64 {
    if has_letter(letter) { f64::from(FONT.h_advance_unscaled(FONT.glyph_id(letter))) / units_per_em() } else { 1.0 }
}

pub(super) fn units_per_em() -> f64 {
    FONT.units_per_em().map_or(2048.0, f64::from)
}

pub(super) fn width(text: &str, size: f64) -> f64 {
    text.chars().map(advance).sum::<f64>() * size
}

/// `text`, with its middle left out if it is wider than `limit`.
pub(super) fn shortened(text: String, size: f64, limit: f64) -> String {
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

pub(super) fn style(size: f64, colour: RGBColor, align: HPos) -> TextStyle<'static> {
    let font = ("DejaVu Sans,sans-serif", (size * UNITS * LINE_HEIGHT).round()).into_font();
    font.color(&colour).pos(Pos::new(align, VPos::Center))
}
