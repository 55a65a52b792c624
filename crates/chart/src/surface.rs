//! A plotters backend for anything that can fill and stroke paths.

use std::convert::Infallible;

use plotters_backend::text_anchor::{HPos, VPos};
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind, FontTransform,
};
use tiny_skia::{Path, PathBuilder, Rect, Transform};

use crate::{Xy, font, units};

type Drawn = Result<(), DrawingErrorKind<Infallible>>;

/// Coordinates are in plotters' units, from the top left.
pub(crate) trait Surface {
    fn fill(&mut self, path: &Path, colour: BackendColor);

    fn stroke(&mut self, path: &Path, width: f32, colour: BackendColor);

    /// `placement` takes ems, counted from the left end of the baseline, to units.
    fn text(&mut self, text: &str, placement: Transform, colour: BackendColor);

    fn rectangle(&mut self, rectangle: Rect, colour: BackendColor) {
        self.fill(&PathBuilder::from_rect(rectangle), colour);
    }
}

pub(crate) struct Backend<'a> {
    surface: &'a mut dyn Surface,
    size: Xy,
}

impl<'a> Backend<'a> {
    pub fn new(surface: &'a mut dyn Surface, size: Xy) -> Self {
        Self { surface, size }
    }
}

fn path_through(points: impl IntoIterator<Item = BackendCoord>) -> Option<Path> {
    let mut path = PathBuilder::new();
    for (x, y) in points {
        if path.is_empty() { path.move_to(x as f32, y as f32) } else { path.line_to(x as f32, y as f32) }
    }
    path.finish()
}

impl DrawingBackend for Backend<'_> {
    type ErrorType = Infallible;

    fn get_size(&self) -> (u32, u32) {
        (units(self.size.0) as u32, units(self.size.1) as u32)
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
        if let Some(rectangle) = Rect::from_ltrb(from.0 as f32, from.1 as f32, to.0 as f32, to.1 as f32) {
            self.surface.rectangle(rectangle, style.color());
        }
        Ok(())
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(&mut self, points: I, style: &S) -> Drawn {
        if let Some(path) = path_through(points) {
            self.surface.stroke(&path, style.stroke_width() as f32, style.color());
        }
        Ok(())
    }

    fn draw_circle<S: BackendStyle>(&mut self, (x, y): BackendCoord, radius: u32, style: &S, _filled: bool) -> Drawn {
        if let Some(circle) = PathBuilder::from_circle(x as f32, y as f32, radius as f32) {
            self.surface.fill(&circle, style.color());
        }
        Ok(())
    }

    fn fill_polygon<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(&mut self, corners: I, style: &S) -> Drawn {
        if let Some(path) = path_through(corners) {
            self.surface.fill(&path, style.color());
        }
        Ok(())
    }

    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, (x, y): BackendCoord) -> Drawn {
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
        let em = (style.size() / font::LINE_HEIGHT) as f32;
        let anchor = Transform::from_row(em * cosine, em * sine, -em * sine, em * cosine, x as f32, y as f32);
        self.surface.text(text, anchor.pre_translate(across * font::width(text, 1.0) as f32, down), style.color());
        Ok(())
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
