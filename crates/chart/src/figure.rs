//! A figure as plain data.

use crate::{Axis, RGBAColor, RGBColor};

/// A point, or a size.
pub type Xy = (f64, f64);

/// One picture.
pub struct Figure {
    /// The stem of its files.
    pub name: &'static str,
    /// What it shows.
    pub title: String,
    /// How to read it.
    pub caption: String,
    /// Its parts, from the top.
    pub blocks: Vec<Block>,
}

/// Panels side by side, over the legend that they share.
pub struct Block {
    /// From the left.
    pub panels: Vec<Panel>,
    /// It may be empty.
    pub legend: Vec<Entry>,
}

/// One pair of axes.
pub struct Panel {
    /// It may be empty.
    pub title: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// The height of the plotting area, where its contents decide it.
    pub height: Option<f64>,
    /// From back to front. Whatever lies beyond an axis is drawn at its end.
    pub marks: Vec<Mark>,
}

/// Something drawn at the data's coordinates.
pub enum Mark {
    /// Points, colour and width.
    Line(Vec<Xy>, RGBAColor, f64),
    /// The corners of a polygon.
    Area(Vec<Xy>, RGBAColor),
    /// A symbol of fixed size.
    Symbol(Xy, Shape, RGBAColor),
    /// Centred on its point.
    Text(Xy, String, RGBColor),
}

/// A kind of symbol.
#[derive(Clone, Copy, PartialEq)]
#[expect(missing_docs, reason = "the names say all")]
pub enum Shape {
    Stroke,
    Patch,
    Tick,
    Speck,
    Dot,
    Ring,
    Diamond,
}

/// A symbol in a legend, with its meaning.
pub struct Entry(pub Shape, pub RGBAColor, pub String);

impl Mark {
    /// The area between two ranges.
    pub fn rectangle([left, right]: [f64; 2], [bottom, top]: [f64; 2], colour: RGBAColor) -> Self {
        Self::Area(vec![(left, bottom), (right, bottom), (right, top), (left, top)], colour)
    }
}
