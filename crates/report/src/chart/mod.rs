//! Figures as plain data, and their rendering by plotters as PNG and SVG. It knows nothing of studies.

mod axis;
mod encode;
mod font;
mod layout;
mod panel;
mod raster;

use std::io;

use plotters::prelude::{IntoDrawingArea, SVGBackend};
pub(crate) use plotters::style::{Color, RGBAColor, RGBColor};

pub(crate) use axis::Axis;
pub(crate) use font::can_draw;
use layout::Layout;

pub(crate) const INK: RGBColor = RGBColor(0x22, 0x22, 0x22);
pub(crate) const GREY: RGBColor = RGBColor(0x66, 0x66, 0x66);
pub(crate) const PAPER: RGBColor = RGBColor(0xff, 0xff, 0xff);

/// Sizes are in points. Plotters has whole coordinates only, so it draws in this many units a point.
const UNITS: f64 = 10.0;

pub(crate) type Xy = (f64, f64);

pub(crate) struct Figure {
    /// The stem of its files.
    pub name: &'static str,
    pub title: String,
    pub caption: String,
    pub blocks: Vec<Block>,
}

/// Panels side by side, over the legend that they share.
pub(crate) struct Block {
    pub panels: Vec<Panel>,
    pub legend: Vec<Entry>,
}

pub(crate) struct Panel {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    /// The height of the plotting area, where its contents decide it.
    pub height: Option<f64>,
    /// From back to front. Whatever lies beyond an axis is drawn at its end.
    pub marks: Vec<Mark>,
}

pub(crate) enum Mark {
    /// Points, colour and width.
    Line(Vec<Xy>, RGBAColor, f64),
    Area(Vec<Xy>, RGBAColor),
    Symbol(Xy, Shape, RGBAColor),
    /// Centred on its point.
    Text(Xy, String, RGBColor),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    Stroke,
    Patch,
    Tick,
    Speck,
    Dot,
    Ring,
    Diamond,
}

pub(crate) struct Entry(pub Shape, pub RGBAColor, pub String);

impl Mark {
    pub fn rectangle([left, right]: [f64; 2], [bottom, top]: [f64; 2], colour: RGBAColor) -> Self {
        Self::Area(vec![(left, bottom), (right, bottom), (right, top), (left, top)], colour)
    }
}

impl Figure {
    /// The figure as a PNG file, with each name of `aliases` replaced by its stand-in.
    pub fn png(&self, aliases: &[(String, String)]) -> io::Result<Vec<u8>> {
        let layout = Layout::new(self, true, Some(aliases));
        let mut canvas = raster::canvas(layout.size)?;
        layout.draw(&raster::Raster(&mut canvas).into_drawing_area()).map_err(io::Error::other)?;
        encode::png(&canvas)
    }

    /// The figure as SVG with its width in points. A page sets title and caption itself, as `framed` does here.
    pub fn svg(&self, framed: bool) -> io::Result<(String, f64)> {
        let layout = Layout::new(self, framed, None);
        let ((width, height), mut svg) = (layout.size, String::new());
        let size = (units(width) as u32, units(height) as u32);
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
