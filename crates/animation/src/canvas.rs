//! Paints scenes with smooth edges.

use std::collections::HashMap;

use qsweep_chart::font;
use qsweep_core::palette::INK;
use qsweep_core::{Color, Point, Shape};
use tiny_skia::{FillRule, LineJoin, Mask, Paint, Path, PathBuilder, Pixmap, Rect, Stroke, Transform};

use crate::Error;

/// Larger scenes are scaled down to this many pixels a side.
const LARGEST_SIDE: f32 = 900.0;
const CAPTION_BAND: u32 = 34;
const LEAST_WIDTH: u32 = 320;
/// The ems in the height of a line of text.
const LINE_HEIGHT: f32 = 1.164;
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
            glyphs: HashMap::new(),
        })
    }

    /// The width and height of the picture.
    pub fn size(&self) -> [usize; 2] {
        [self.pixmap.width() as usize, self.pixmap.height() as usize]
    }

    /// Replaces the picture, and returns it row by row.
    pub fn paint(&mut self, shapes: &[Shape], caption: &str) -> &[Pixel] {
        let width = self.size()[0];
        let scale = self.placement.sx;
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
        let pixmap = &mut self.pixmap;
        let placement = self.placement;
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
        let em = f32::from(height) / LINE_HEIGHT;
        let advance = |character: char| font::width(character.encode_utf8(&mut [0; 4]), em.into()) as f32;
        let mut pen = x - text.chars().map(advance).sum::<f32>() / 2.0;
        // This puts the middle of digits and capitals at `y`.
        let baseline = (y + 0.32 * f32::from(height)).round() as i32;
        let [columns, rows] = self.size();
        let pixels: &mut [Pixel] = self.pixmap.data_mut().as_chunks_mut().0;
        for character in text.chars() {
            let start = pen.floor() as i32;
            let phase = ((pen - pen.floor()) * PHASES) as u8;
            let glyph = self.glyphs.entry((character, height, phase));
            let coverage = glyph.or_insert_with(|| cover(character, em, f32::from(phase) / PHASES).unwrap_or_default());
            for &(right, down, share) in coverage.iter() {
                let (column, row) = (right.wrapping_add(start) as usize, down.wrapping_add(baseline) as usize);
                if column < columns && row < rows {
                    for (under, over) in pixels[row * columns + column].iter_mut().zip(color) {
                        *under = (f32::from(*under) + share * (f32::from(over) - f32::from(*under))) as u8;
                    }
                }
            }
            pen += advance(character);
        }
    }
}

/// What a glyph covers if it starts this share of a pixel right of the pen.
fn cover(character: char, em: f32, shift: f32) -> Option<Coverage> {
    let outline =
        font::outline(&character.to_string())?.transform(Transform::from_row(em, 0.0, 0.0, em, shift, 0.0))?;
    let bounds = outline.bounds().round_out()?;
    let mut mask = Mask::new(bounds.width() + 1, bounds.height() + 1)?;
    mask.fill_path(
        &outline,
        FillRule::Winding,
        true,
        Transform::from_translate(-bounds.x() as f32, -bounds.y() as f32),
    );
    let width = mask.width() as i32;
    let covered = (0..).zip(mask.data()).filter(|&(_, &share)| share > 5);
    Some(
        covered
            .map(|(at, &share)| (bounds.x() + at % width, bounds.y() + at / width, f32::from(share) / 255.0))
            .collect(),
    )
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
