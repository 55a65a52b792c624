//! Pixels, by tiny-skia. Plotters' own bitmap backend smooths neither thick lines nor areas.

use std::io;

use plotters_backend::BackendColor;
use tiny_skia::{FillRule, LineJoin, Paint, Path, Pixmap, Rect, Stroke, Transform};

use crate::surface::Surface;
use crate::{UNITS, Xy, font};

const PIXELS_PER_POINT: f64 = 2.0;

pub(crate) struct Raster(pub Pixmap);

impl Raster {
    pub fn new((width, height): Xy) -> io::Result<Self> {
        let [width, height] = [width, height].map(|points| (points * PIXELS_PER_POINT) as u32);
        Pixmap::new(width, height).map(Self).ok_or_else(|| io::Error::other("the figure is too large to draw"))
    }
}

fn to_pixels() -> Transform {
    let scale = (PIXELS_PER_POINT / UNITS) as f32;
    Transform::from_scale(scale, scale)
}

fn paint(BackendColor { alpha, rgb: (red, green, blue) }: BackendColor) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, (alpha * 255.0).round() as u8);
    paint
}

impl Surface for Raster {
    fn fill(&mut self, path: &Path, colour: BackendColor) {
        self.0.fill_path(path, &paint(colour), FillRule::Winding, to_pixels(), None);
    }

    fn stroke(&mut self, path: &Path, width: f32, colour: BackendColor) {
        let stroke = Stroke { width, line_join: LineJoin::Round, ..Stroke::default() };
        self.0.stroke_path(path, &paint(colour), &stroke, to_pixels(), None);
    }

    fn text(&mut self, text: &str, placement: Transform, colour: BackendColor) {
        if let Some(outline) = font::outline(text) {
            self.0.fill_path(&outline, &paint(colour), FillRule::Winding, to_pixels().pre_concat(placement), None);
        }
    }

    fn rectangle(&mut self, rectangle: Rect, colour: BackendColor) {
        if let Some(pixels) = rectangle.transform(to_pixels()) {
            self.0.fill_rect(pixels, &Paint { anti_alias: false, ..paint(colour) }, Transform::identity(), None);
        }
    }
}
