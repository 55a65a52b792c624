//! PNG files with a palette: a third of the size of full colour, and quicker to compress.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io;

use tiny_skia::Pixmap;

type Rgba = [u8; 4];

pub(crate) fn png(canvas: &Pixmap) -> io::Result<Vec<u8>> {
    // A figure is mostly long runs of one colour, so all the work is done per run.
    let mut colours = Vec::new();
    let mut numbers = HashMap::new();
    let mut runs = Vec::new();
    for run in canvas.data().as_chunks::<4>().0.chunk_by(|a, b| a == b) {
        let number = *numbers.entry(u32::from_ne_bytes(run[0])).or_insert_with(|| {
            colours.push((run[0], 0));
            colours.len() - 1
        });
        colours[number].1 += run.len();
        runs.push((number, run.len()));
    }
    let palette = choose_palette(colours.clone());
    let nearest = |colour| (0..palette.len()).min_by_key(|&entry| distance(palette[entry], colour)).unwrap_or(0) as u8;
    let entries: Vec<_> = colours.iter().map(|&(colour, _)| nearest(colour)).collect();
    let mut pixels = Vec::with_capacity(canvas.pixels().len());
    for (number, length) in runs {
        pixels.resize(pixels.len() + length, entries[number]);
    }
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, canvas.width(), canvas.height());
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette.iter().flat_map(|colour| &colour[..3]).copied().collect::<Vec<_>>());
    encoder.set_deflate_compression(png::DeflateCompression::Level(3));
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(bytes)
}

fn distance(a: Rgba, b: Rgba) -> u32 {
    a.into_iter().zip(b).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
}

/// The commonest colours exactly, then rarer ones only where they add something visibly new.
fn choose_palette(mut colours: Vec<(Rgba, usize)>) -> Vec<Rgba> {
    colours.sort_by_key(|&(_, pixels)| Reverse(pixels));
    let mut palette: Vec<Rgba> = Vec::new();
    for (colour, _) in colours {
        let least = (palette.len() as u32 / 12).pow(2);
        if palette.len() < 256 && palette.iter().all(|&chosen| distance(chosen, colour) >= least) {
            palette.push(colour);
        }
    }
    palette
}
