//! Figures as plain data, and their drawing by plotters as PNG, SVG and PDF. It knows nothing of studies.
//!
//! `layout` places a figure's parts for one medium, and `panel` draws one chart. SVG comes from plotters' own
//! backend. PNG and PDF are the two kinds of `surface`.

mod axis;
mod encode;
mod figure;
pub mod font;
mod layout;
mod panel;
mod pdf;
mod raster;
mod surface;

use std::io;

use plotters::prelude::{IntoDrawingArea, SVGBackend};
pub use plotters::style::{Color, RGBAColor, RGBColor};

pub use axis::Axis;
pub use figure::{Block, Entry, Figure, Mark, Panel, Shape, Xy};
use layout::Layout;
pub use layout::Medium;
use surface::Backend;

/// The colour of text.
pub const INK: RGBColor = RGBColor(0x22, 0x22, 0x22);
/// The colour of axes and captions.
pub const GREY: RGBColor = RGBColor(0x66, 0x66, 0x66);
/// The colour of the background.
pub const PAPER: RGBColor = RGBColor(0xff, 0xff, 0xff);

/// Sizes are in points. Plotters has whole coordinates only, so it draws in this many units a point.
const UNITS: f64 = 10.0;

/// Names whose letters the font lacks, each with the words that stand in for it.
pub type Aliases = [(String, String)];

impl Figure {
    /// The figure as a PNG file, with its title and caption.
    pub fn png(&self, aliases: &Aliases) -> io::Result<Vec<u8>> {
        let layout = Layout::new(self, Medium::File, Some(aliases));
        let mut raster = raster::Raster::new(layout.size)?;
        layout.draw(&Backend::new(&mut raster, layout.size).into_drawing_area()).map_err(io::Error::other)?;
        encode::png(&raster.0)
    }

    /// The figure as a PDF file, with its font embedded.
    pub fn pdf(&self, medium: Medium, aliases: &Aliases) -> io::Result<Vec<u8>> {
        let layout = Layout::new(self, medium, Some(aliases));
        let mut page = pdf::Page::new(layout.size, medium.scale());
        layout.draw(&Backend::new(&mut page, layout.size).into_drawing_area()).map_err(io::Error::other)?;
        page.finish()
    }

    /// The figure as SVG, with its width in points.
    pub fn svg(&self, medium: Medium) -> io::Result<(String, f64)> {
        let layout = Layout::new(self, medium, None);
        let (width, height) = layout.size;
        let size = (units(width) as u32, units(height) as u32);
        let mut svg = String::new();
        layout.draw(&SVGBackend::with_string(&mut svg, size).into_drawing_area()).map_err(io::Error::other)?;
        // The view box stays in units, while the picture takes its size in points.
        let in_points = format!(r#"width="{width}" height="{height}" stroke-linejoin="round""#);
        let svg = svg.replacen(&format!(r#"width="{}" height="{}""#, size.0, size.1), &in_points, 1);
        Ok((svg.replace(r#" opacity="1""#, ""), width))
    }
}

fn units(points: f64) -> i32 {
    (points * UNITS).round() as i32
}
