//! The colours that scenes and figures share. The hues are Okabe and Ito's, which suit colour-blind eyes.
#![expect(missing_docs, reason = "the names say all")]

use crate::Color;

pub const WHITE: Color = [255, 255, 255];
pub const INK: Color = [45, 50, 60];
pub const GREY: Color = [150, 156, 165];
pub const PALE: Color = [226, 230, 235];
pub const BLUE: Color = [0, 114, 178];
pub const SKY: Color = [86, 180, 233];
pub const GREEN: Color = [0, 158, 115];
pub const YELLOW: Color = [240, 228, 66];
pub const ORANGE: Color = [230, 159, 0];
pub const RED: Color = [213, 94, 0];
pub const PINK: Color = [204, 121, 167];

/// The colour that lies a `share` of the way along a ramp of evenly spaced `stops`.
pub fn blend(stops: &[Color], share: f32) -> Color {
    let place = share.clamp(0.0, 1.0) * (stops.len() - 1) as f32;
    let from = stops[place as usize].map(f32::from);
    let to = stops[place.ceil() as usize].map(f32::from);
    std::array::from_fn(|part| (from[part] + place.fract() * (to[part] - from[part])) as u8)
}
