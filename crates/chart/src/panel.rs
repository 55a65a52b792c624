//! Draws one panel as a plotters chart.

use plotters::coord::Shift;
use plotters::prelude::{
    ChartBuilder, Circle, DrawingArea, DrawingAreaErrorKind, DrawingBackend, PathElement, Polygon,
};
use plotters::style::text_anchor::HPos;

use crate::{Axis, Color, GREY, INK, Mark, PAPER, RGBAColor, RGBColor, Shape, Xy, font, units};

pub(crate) const TICK_SIZE: f64 = 12.0;
pub(crate) const LABEL_SIZE: f64 = 13.0;
pub(crate) const RIGHT_GUTTER: f64 = 18.0;
pub(crate) const BOTTOM_GUTTER: f64 = 42.0;
const TICK_LENGTH: f64 = 3.5;
const GRID: RGBColor = RGBColor(0xe6, 0xe6, 0xe6);

pub(crate) type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

/// A panel's plotting area, placed in its figure.
pub(crate) struct Frame<'a> {
    pub corner: Xy,
    pub size: Xy,
    pub x: Axis,
    pub y: Axis,
    pub marks: &'a [Mark],
}

/// The room that a vertical axis needs for its texts.
pub(crate) fn left_gutter(axis: &Axis) -> f64 {
    let widest = axis.ticks.iter().map(|tick| font::width(&tick.1, TICK_SIZE)).fold(0.0, f64::max);
    // The least width keeps stacked panels in line.
    2.0 * TICK_LENGTH + if axis.label.is_empty() { widest + 1.0 } else { widest.max(34.0) + LABEL_SIZE + 8.0 }
}

impl Frame<'_> {
    pub fn draw<B: DrawingBackend>(&self, root: &DrawingArea<B, Shift>) -> Drawn<B> {
        let gutter = left_gutter(&self.y);
        let corner = (units(self.corner.0 - gutter), units(self.corner.1));
        let area = root.clone().shrink(corner, (units(self.size.0 + gutter), units(self.size.1 + BOTTOM_GUTTER)));
        let mut chart = ChartBuilder::on(&area)
            .x_label_area_size(units(BOTTOM_GUTTER))
            .y_label_area_size(units(gutter))
            .build_cartesian_2d(self.x.clone(), self.y.clone())?;
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(&self.x.label)
            .y_desc(&self.y.label)
            .label_style(font::style(TICK_SIZE, INK, HPos::Center))
            .axis_desc_style(font::style(LABEL_SIZE, INK, HPos::Center))
            .axis_style(GREY.stroke_width(units(1.0) as u32))
            .bold_line_style(GRID.stroke_width(units(1.0) as u32))
            .set_all_tick_mark_size(units(TICK_LENGTH));
        if self.x.named {
            mesh.disable_x_mesh();
        }
        mesh.draw()?;
        let placed = |points: &[Xy]| points.iter().map(|point| chart.backend_coord(point)).collect::<Vec<_>>();
        for mark in self.marks {
            match mark {
                Mark::Line(points, colour, width) => {
                    root.draw(&PathElement::new(
                        straightened(placed(points)),
                        colour.stroke_width(units(*width) as u32),
                    ))?;
                }
                Mark::Area(points, colour) => root.draw(&Polygon::new(straightened(placed(points)), colour))?,
                Mark::Symbol(at, shape, colour) => draw_symbol(root, chart.backend_coord(at), *shape, *colour)?,
                Mark::Text(at, text, colour) => {
                    root.draw_text(text, &font::style(TICK_SIZE, *colour, HPos::Center), chart.backend_coord(at))?;
                }
            }
        }
        Ok(())
    }
}

/// Drops the inner points of level stretches, of which finished curves are mostly made.
fn straightened(points: Vec<(i32, i32)>) -> Vec<(i32, i32)> {
    let mut kept: Vec<(i32, i32)> = Vec::with_capacity(points.len());
    for point in points {
        if matches!(kept[..], [.., a, b] if a.1 == b.1 && b.1 == point.1 && (a.0 <= b.0) == (b.0 <= point.0)) {
            kept.pop();
        }
        kept.push(point);
    }
    kept
}

pub(crate) fn draw_symbol<B: DrawingBackend>(
    root: &DrawingArea<B, Shift>,
    at: (i32, i32),
    shape: Shape,
    colour: RGBAColor,
) -> Drawn<B> {
    let polygon = |corners: [Xy; 4], colour: RGBAColor| {
        root.draw(&Polygon::new(corners.map(|(x, y)| (at.0 + units(x), at.1 + units(y))), colour))
    };
    let bar = |x: f64, y: f64| polygon([(-x, -y), (x, -y), (x, y), (-x, y)], colour);
    let diamond = |size: f64, colour| polygon([(-size, 0.0), (0.0, -size), (size, 0.0), (0.0, size)], colour);
    let disc = |radius: f64, colour: RGBAColor| root.draw(&Circle::new(at, units(radius), colour.filled()));
    match shape {
        Shape::Stroke => bar(10.0, 1.25),
        Shape::Patch => bar(10.0, 5.0),
        Shape::Tick => bar(1.0, 6.0),
        Shape::Speck => disc(2.2, colour),
        Shape::Dot => disc(4.0, colour),
        Shape::Ring => disc(4.0, colour).and_then(|()| disc(2.5, PAPER.to_rgba())),
        Shape::Diamond => diamond(6.0, PAPER.to_rgba()).and_then(|()| diamond(4.8, colour)),
    }
}
