//! A plotters backend on tiny-skia. Plotters' own bitmap backend smooths neither thick lines nor areas.

use std::convert::Infallible;
use std::io;

use ab_glyph::{Font, OutlineCurve};
use plotters_backend::text_anchor::{HPos, VPos};
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind, FontTransform,
};
use tiny_skia::{FillRule, LineJoin, Paint, Path, PathBuilder, Pixmap, Rect, Stroke, Transform};

use super::font::{self, FONT};
use super::{UNITS, Xy};

const PIXELS_PER_POINT: f64 = 2.0;
const PIXELS_PER_UNIT: f32 = (PIXELS_PER_POINT / UNITS) as f32;

type Drawn = Result<(), DrawingErrorKind<Infallible>>;

pub(super) fn canvas((width, height): Xy) -> io::Result<Pixmap> {
    let [width, height] = [width, height].map(|points| (points * PIXELS_PER_POINT) as u32);
    Pixmap::new(width, height).ok_or_else(|| io::Error::other("the figure is too large to draw"))
}

pub(super) struct Raster<'a>(pub &'a mut Pixmap);

fn pixel((x, y): BackendCoord) -> (f32, f32) {
    (x as f32 * PIXELS_PER_UNIT, y as f32 * PIXELS_PER_UNIT)
}

fn paint(BackendColor { alpha, rgb: (red, green, blue) }: BackendColor) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, (alpha * 255.0).round() as u8);
    paint
}

fn path_through(points: impl IntoIterator<Item = BackendCoord>) -> Option<Path> {
    let mut path = PathBuilder::new();
    for (x, y) in points.into_iter().map(pixel) {
        if path.is_empty() { path.move_to(x, y) } else { path.line_to(x, y) }
    }
    path.finish()
}

impl Raster<'_> {
    fn fill(&mut self, path: Option<Path>, colour: BackendColor, transform: Transform) -> Drawn {
        if let Some(path) = path {
            self.0.fill_path(&path, &paint(colour), FillRule::Winding, transform, None);
        }
        Ok(())
    }
}

/// The outline of `text` in ems, from the left end of its baseline.
fn outline(text: &str) -> Option<Path> {
    let (mut path, mut pen, scale) = (PathBuilder::new(), 0.0, 1.0 / font::units_per_em() as f32);
    for letter in text.chars() {
        let (x, y) = (|at: ab_glyph::Point| pen + at.x * scale, |at: ab_glyph::Point| -at.y * scale);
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
        pen += font::advance(letter) as f32;
    }
    path.finish()
}

impl DrawingBackend for Raster<'_> {
    type ErrorType = Infallible;

    fn get_size(&self) -> (u32, u32) {
        [self.0.width(), self.0.height()].map(|pixels| pixels * (UNITS / PIXELS_PER_POINT) as u32).into()
    }

    fn ensure_prepared(&mut self) -> Drawn {
        Ok(())
    }

    fn present(&mut self) -> Drawn {
        Ok(())
    }

    fn draw_pixel(&mut self, at: BackendCoord, colour: BackendColor) -> Drawn {
        self.draw_rect(at, (at.0 + 1, at.1 + 1), &colour, true)
    }

    fn draw_line<S: BackendStyle>(&mut self, from: BackendCoord, to: BackendCoord, style: &S) -> Drawn {
        self.draw_path([from, to], style)
    }

    fn draw_rect<S: BackendStyle>(&mut self, from: BackendCoord, to: BackendCoord, style: &S, filled: bool) -> Drawn {
        if !filled {
            return self.draw_path([from, (to.0, from.1), to, (from.0, to.1), from], style);
        }
        let ((left, top), (right, bottom)) = (pixel(from), pixel(to));
        if let Some(rectangle) = Rect::from_ltrb(left, top, right, bottom) {
            self.0.fill_rect(
                rectangle,
                &Paint { anti_alias: false, ..paint(style.color()) },
                Transform::identity(),
                None,
            );
        }
        Ok(())
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(&mut self, points: I, style: &S) -> Drawn {
        let width = style.stroke_width() as f32 * PIXELS_PER_UNIT;
        let stroke = Stroke { width, line_join: LineJoin::Round, ..Stroke::default() };
        let outline = path_through(points).and_then(|path| path.stroke(&stroke, 1.0));
        self.fill(outline, style.color(), Transform::identity())
    }

    fn draw_circle<S: BackendStyle>(&mut self, centre: BackendCoord, radius: u32, style: &S, _filled: bool) -> Drawn {
        let (x, y) = pixel(centre);
        self.fill(PathBuilder::from_circle(x, y, radius as f32 * PIXELS_PER_UNIT), style.color(), Transform::identity())
    }

    fn fill_polygon<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(&mut self, corners: I, style: &S) -> Drawn {
        self.fill(path_through(corners), style.color(), Transform::identity())
    }

    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, at: BackendCoord) -> Drawn {
        let across = match style.anchor().h_pos {
            HPos::Left => 0.0,
            HPos::Center => -0.5,
            HPos::Right => -1.0,
        };
        // In ems, much as plotters' SVG backend has them.
        let down = match style.anchor().v_pos {
            VPos::Top => 0.76,
            VPos::Center => 0.32,
            VPos::Bottom => -0.27,
        };
        let (cosine, sine) = match style.transform() {
            FontTransform::None => (1.0, 0.0),
            FontTransform::Rotate90 => (0.0, 1.0),
            FontTransform::Rotate180 => (-1.0, 0.0),
            FontTransform::Rotate270 => (0.0, -1.0),
        };
        let (em, (x, y)) = ((style.size() / font::LINE_HEIGHT) as f32 * PIXELS_PER_UNIT, pixel(at));
        let placed = Transform::from_row(em * cosine, em * sine, -em * sine, em * cosine, x, y);
        self.fill(outline(text), style.color(), placed.pre_translate(across * font::width(text, 1.0) as f32, down))
    }

    fn estimate_text_size<S: BackendTextStyle>(
        &self,
        text: &str,
        style: &S,
    ) -> Result<(u32, u32), DrawingErrorKind<Infallible>> {
        let em = style.size() / font::LINE_HEIGHT;
        Ok((font::width(text, em) as u32, em as u32))
    }
}
