//! Frames to the bytes of a GIF.

use std::cmp::Reverse;
use std::collections::HashMap;

use qsweep_core::{Color, Scene};

use crate::Error;
use crate::canvas::{Canvas, Pixel};

/// What all frames but the last may take; frames that run ahead of it are left out.
const BYTE_BUDGET: usize = 1_400_000;
const UNCHANGED: u8 = 0;

/// How long the end of an episode or of training stays in view, in hundredths of a second.
pub const PAUSE: u16 = 120;

pub struct Frame {
    pub scene: Scene,
    pub caption: String,
    /// How long it is shown, in hundredths of a second.
    pub delay: u16,
}

/// A GIF that loops. It has the size of the first frame.
pub fn encode(frames: impl ExactSizeIterator<Item = Frame>) -> Result<Vec<u8>, Error> {
    let (count, mut frames) = (frames.len(), frames.peekable());
    let mut canvas = Canvas::new(frames.peek().ok_or(Error::Empty)?.scene.size)?;
    let [width, height] = canvas.size();
    let mut encoder = gif::Encoder::new(Vec::new(), width as u16, height as u16, &[]).map_err(Error::graphics)?;
    encoder.set_repeat(gif::Repeat::Infinite).map_err(Error::graphics)?;
    let mut shown = Vec::new();
    for (index, frame) in frames.enumerate() {
        // The head start is for the first frame, which alone is whole.
        let allowance = BYTE_BUDGET / 8 + BYTE_BUDGET / 8 * 7 * index / count;
        if encoder.get_ref().len() <= allowance || index + 1 == count {
            let picture = canvas.paint(&frame.scene.shapes, &frame.caption);
            let patch = gif::Frame { delay: frame.delay, ..patch(&shown, picture, width) };
            encoder.write_frame(&patch).map_err(Error::graphics)?;
            picture.clone_into(&mut shown);
        }
    }
    encoder.into_inner().map_err(Error::graphics)
}

/// The smallest frame that turns the picture `shown`, which may be empty, into `wanted`.
fn patch(shown: &[Pixel], wanted: &[Pixel], width: usize) -> gif::Frame<'static> {
    let mut changed = Vec::new();
    let (mut left, mut right) = (width - 1, 0);
    for (y, row) in wanted.chunks(width).enumerate() {
        let before = shown.get(y * width..(y + 1) * width).unwrap_or_default();
        if before.as_flattened() != row.as_flattened() {
            for (x, &[red, green, blue, _]) in row.iter().enumerate().filter(|&(x, pixel)| before.get(x) != Some(pixel))
            {
                changed.push((x as u16, y as u16, [red, green, blue]));
                (left, right) = (left.min(x), right.max(x));
            }
        }
    }
    let left = left.min(right);
    let [top, bottom] = [changed.first(), changed.last()].map(|pixel| pixel.map_or(0, |pixel| usize::from(pixel.1)));
    let (width, height) = (right - left + 1, bottom - top + 1);

    let runs = changed.chunk_by(|a, b| a.2 == b.2);
    let mut counts = HashMap::new();
    runs.clone().for_each(|run| *counts.entry(run[0].2).or_insert(0) += run.len());
    let (palette, indices) = palette(counts);
    let mut buffer = vec![UNCHANGED; width * height];
    for run in runs {
        let index = indices[&run[0].2];
        run.iter().for_each(|&(x, y, _)| buffer[(usize::from(y) - top) * width + usize::from(x) - left] = index);
    }
    gif::Frame {
        left: left as u16,
        top: top as u16,
        width: width as u16,
        height: height as u16,
        dispose: gif::DisposalMethod::Keep,
        transparent: Some(UNCHANGED),
        palette: Some(palette.into_flattened()),
        buffer: buffer.into(),
        ..gif::Frame::default()
    }
}

/// A palette, and each colour's index in it. Flat areas are common and keep their colours exactly;
/// the blends along edges are rare and share the entries that are left.
fn palette(counts: HashMap<Color, usize>) -> (Vec<Color>, HashMap<Color, u8>) {
    const FLAT_PIXELS: usize = 40;
    const ALIKE: u32 = 3 * 10 * 10;
    let mut colors: Vec<(Color, usize)> = counts.into_iter().collect();
    colors.sort_unstable_by_key(|&(color, count)| (Reverse(count), color));
    let is_crowded = colors.len() > 255;
    let mut palette = vec![[0; 3]];
    let index_of = |(color, count): (Color, usize)| {
        let distance = |other: &Color| (0..3).map(|i| u32::from(color[i].abs_diff(other[i])).pow(2)).sum::<u32>();
        match palette.iter().map(distance).enumerate().skip(1).min_by_key(|entry| entry.1) {
            Some((nearest, gap)) if palette.len() == 256 || (is_crowded && count < FLAT_PIXELS && gap <= ALIKE) => {
                (color, nearest as u8)
            }
            _ => {
                palette.push(color);
                (color, (palette.len() - 1) as u8)
            }
        }
    };
    let indices = colors.into_iter().map(index_of).collect();
    (palette, indices)
}
