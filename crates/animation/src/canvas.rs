//! Paints scenes with smooth edges.

use std::collections::HashMap;

use ab_glyph::{Font, FontRef, ScaleFont, point};
use qsweep_core::{Color, Point, Shape};
use tiny_skia::{FillRule, LineJoin, Paint, Path, PathBuilder, Pixmap, Rect, Stroke, Transform};

use crate::Error;

pub const INK: Color = [45, 50, 60];
pub const WHITE: Color = [255; 3];

/// Larger scenes are scaled down to this many pixels a side.
const LARGEST_SIDE: f32 = 900.0;
const CAPTION_BAND: u32 = 34;
const LEAST_WIDTH: u32 = 320;
/// The places within one pixel at which a glyph can start.
const PHASES: f32 = 4.0;

/// Red, green, blue, and an alpha that is always full.
pub type Pixel = [u8; 4];

/// How much a glyph covers of which pixels, counted from the pen.
type Coverage = Vec<(i32, i32, f32)>;

/// A scene below a band for its caption.
pub struct Canvas {
    pixmap: Pixmap,
    placement: Transform,
    font: FontRef<'static>,
    /// By character, height and phase. Outlining a glyph costs far more than copying it.
    glyphs: HashMap<(char, u16, u8), Coverage>,
}

impl Canvas {
    pub fn new(scene_size: [u32; 2]) -> Result<Self, Error> {
        let scale = (LARGEST_SIDE / scene_size[0].max(scene_size[1]) as f32).min(1.0);
        let [width, height] = scene_size.map(|length| (length as f32 * scale) as u32);
        let left = LEAST_WIDTH.saturating_sub(width) / 2;
        Ok(Self {
            pixmap: Pixmap::new(width.max(LEAST_WIDTH), height + CAPTION_BAND).ok_or(Error::Empty)?,
            placement: Transform::from_scale(scale, scale).post_translate(left as f32, CAPTION_BAND as f32),
            font: FontRef::try_from_slice(dejavu::sans::regular()).map_err(Error::graphics)?,
            glyphs: HashMap::new(),
        })
    }

    /// The width and height of the picture.
    pub fn size(&self) -> [usize; 2] {
        [self.pixmap.width() as usize, self.pixmap.height() as usize]
    }

    /// Replaces the picture, and returns it row by row.
    pub fn paint(&mut self, shapes: &[Shape], caption: &str) -> &[Pixel] {
        let (width, scale) = (self.size()[0], self.placement.sx);
        self.pixmap.data_mut().fill(u8::MAX);
        for shape in shapes.iter().filter(|shape| is_near(shape, scale)) {
            self.shape(shape);
        }
        self.pixmap.data_mut()[..size_of::<Pixel>() * width * CAPTION_BAND as usize].fill(u8::MAX);
        self.text([0.5 * width as f32, 0.6 * CAPTION_BAND as f32], caption, 18.0, INK);
        self.pixmap.data().as_chunks().0
    }

    /// A shape with no extent is left out.
    fn shape(&mut self, shape: &Shape) -> Option<()> {
        let (pixmap, placement) = (&mut self.pixmap, self.placement);
        match *shape {
            Shape::Polygon { ref corners, color } => match corners[..] {
                // Sharp rectangles are quick, and leave no seam where they meet.
                [[left, top], b, [right, bottom], d]
                    if [b, d] == [[right, top], [left, bottom]] && left < right && top < bottom =>
                {
                    let paint = Paint { anti_alias: false, ..paint(color) };
                    let rectangle = Rect::from_ltrb(left, top, right, bottom)?.transform(placement)?;
                    pixmap.fill_rect(rectangle, &paint, Transform::identity(), None);
                }
                _ => pixmap.fill_path(&path(corners)?, &paint(color), FillRule::Winding, placement, None),
            },
            Shape::Circle { centre: [x, y], radius, color } => {
                let circle = PathBuilder::from_circle(x, y, radius)?;
                pixmap.fill_path(&circle, &paint(color), FillRule::Winding, placement, None);
            }
            Shape::Line { ref points, width, color } => {
                let stroke = Stroke { width, line_join: LineJoin::Round, ..Stroke::default() };
                pixmap.stroke_path(&path(points)?, &paint(color), &stroke, placement, None);
            }
            Shape::Text { centre: [x, y], ref text, height, color } => {
                let Transform { sx: scale, tx, ty, .. } = placement;
                self.text([tx + scale * x, ty + scale * y], text, scale * height, color);
            }
        }
        Some(())
    }

    fn text(&mut self, [x, y]: Point, text: &str, height: f32, color: Color) {
        let height = (height as u16).clamp(1, 400);
        let font = self.font.as_scaled(f32::from(height));
        let advance = |character| font.h_advance(font.glyph_id(character));
        let mut pen = x - text.chars().map(advance).sum::<f32>() / 2.0;
        // This puts the middle of digits and capitals at `y`.
        let baseline = (y + 0.32 * f32::from(height)).round() as i32;
        let [columns, rows] = self.size();
        let pixels: &mut [Pixel] = self.pixmap.data_mut().as_chunks_mut().0;
        for character in text.chars() {
            let (start, phase) = (pen.floor() as i32, ((pen - pen.floor()) * PHASES) as u8);
            let coverage = self.glyphs.entry((character, height, phase)).or_insert_with(|| {
                let glyph =
                    ab_glyph::Glyph { position: point(f32::from(phase) / PHASES, 0.0), ..font.scaled_glyph(character) };
                let mut coverage = Coverage::new();
                if let Some(outline) = font.outline_glyph(glyph) {
                    let corner = outline.px_bounds().min;
                    outline.draw(|x, y, share| {
                        coverage.push((corner.x as i32 + x as i32, corner.y as i32 + y as i32, share))
                    });
                }
                coverage.retain(|pixel| pixel.2 > 0.02);
                coverage
            });
            for &(right, down, share) in coverage.iter() {
                let (column, row) = (right.wrapping_add(start) as usize, down.wrapping_add(baseline) as usize);
                if column < columns && row < rows {
                    for (under, over) in pixels[row * columns + column].iter_mut().zip(color) {
                        *under = (f32::from(*under) + share.min(1.0) * (f32::from(over) - f32::from(*under))) as u8;
                    }
                }
            }
            pen += advance(character);
        }
    }
}

/// Whether all of a shape's numbers are finite and small enough for tiny-skia, which panics on huge ones.
fn is_near(shape: &Shape, scale: f32) -> bool {
    let (points, length) = match shape {
        Shape::Polygon { corners, .. } => (&corners[..], &0.0),
        Shape::Line { points, width, .. } => (&points[..], width),
        Shape::Circle { centre, radius: length, .. } | Shape::Text { centre, height: length, .. } => {
            (std::slice::from_ref(centre), length)
        }
    };
    points.as_flattened().iter().chain([length]).all(|number| (scale * number).abs() < 30_000.0)
}

fn paint([red, green, blue]: Color) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, u8::MAX);
    paint
}

fn path(points: &[Point]) -> Option<Path> {
    let (&[x, y], rest) = points.split_first()?;
    let mut builder = PathBuilder::new();
    builder.move_to(x, y);
    rest.iter().for_each(|&[x, y]| builder.line_to(x, y));
    builder.finish()
}
