//! The colours that all scenes share. The hues are Okabe and Ito's, which suit colour-blind eyes.

use qsweep_core::Color;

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
