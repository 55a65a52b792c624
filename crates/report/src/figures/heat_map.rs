//! The main measure over two of a grid's keys.

use qsweep_analysis::Analysis;
use qsweep_chart::{Axis, Block, Color, Entry, Figure, Mark, Panel, RGBColor, Shape};
use qsweep_core::palette::blend;
use qsweep_core::text::distinct;

use super::cast::rgb;
use super::grids::{self, Grid, mean, place, rest, value};
use crate::text::numbers::Format;

/// Stops of the viridis colour map (van der Walt and Smith, CC0).
const VIRIDIS: [qsweep_core::Color; 5] = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
/// These stay as they are on a dark page, unlike the usual ink and paper.
const ON_LIGHT: RGBColor = RGBColor(0x10, 0x10, 0x10);
const ON_DARK: RGBColor = RGBColor(0xfa, 0xfa, 0xfa);
const MOST_ARMS: usize = 6;
const MOST_ENVIRONMENTS: usize = 6;

fn viridis(share: f64) -> RGBColor {
    rgb(blend(&VIRIDIS, share as f32))
}

pub(super) fn figure(analysis: &Analysis) -> Option<Figure> {
    let all = grids::all(analysis);
    let block = |arm: &str| {
        let grids: Vec<_> = all.iter().filter(|grid| grid.arm() == arm).take(MOST_ENVIRONMENTS).collect();
        let panels: Vec<_> = grids.iter().filter_map(|grid| panel(analysis, grid)).collect();
        let scale = [(0.0, "worst in its environment"), (0.5, "halfway"), (1.0, "best")];
        let legend = scale.map(|(share, text)| Entry(Shape::Patch, viridis(share).to_rgba(), text.into())).into();
        (!panels.is_empty()).then_some(Block { panels, legend })
    };
    let caption = "Each cell's mean over all seeds. The best of many cells is flattered by chance, so the verdict chooses one \
                   on the even seeds and scores it on the odd ones.";
    Some(Figure {
        name: "heat-map",
        title: format!("Mean {} over the grid", analysis.study.measure().words()),
        caption: caption.into(),
        blocks: distinct(all.iter().map(Grid::arm)).into_iter().filter_map(block).take(MOST_ARMS).collect(),
    })
}

/// The grid's first two keys.
fn panel(analysis: &Analysis, grid: &Grid) -> Option<Panel> {
    let &[row_key, column_key, ..] = &grid.keys()[..] else { return None };
    let measure = analysis.study.measure();
    let env = grid.best.env();
    let held = rest(grid.best, &[row_key, column_key]);
    let means = || analysis.cells.iter().filter(|cell| cell.env() == env).filter_map(|cell| mean(analysis, cell));
    let format = Format::of(measure, means());
    let scale = Axis::spanning("", means().map(|mean| mean.value));
    let scale = if analysis.study.prefers_less(measure, grid.best.sample.cell) == Some(true) {
        scale.reversed()
    } else {
        scale
    };
    let [columns, rows] = [column_key, row_key].map(|key| grid.values(key));

    let mut marks = Vec::new();
    for cell in grid.cells.iter().filter(|cell| rest(cell, &[row_key, column_key]) == held) {
        let Some(mean) = mean(analysis, cell) else { continue };
        let at @ (x, y) = (place(&columns, value(cell, column_key)), place(&rows, value(cell, row_key)));
        let share = scale.place(mean.value);
        let text = format.number(mean.value);
        marks.push(Mark::rectangle([x - 0.5, x + 0.5], [y - 0.5, y + 0.5], viridis(share).to_rgba()));
        // The narrowest panel has room for this many letters across, and lines down.
        if columns.len() * (text.len() + 1) <= 34 && rows.len() <= 11 {
            marks.push(Mark::Text(at, text, if share > 0.55 { ON_LIGHT } else { ON_DARK }));
        }
    }
    let name = format!("{} on {env}", grid.best.sample.design().arm_name());
    let [x, y] = [(column_key, columns), (row_key, rows)]
        .map(|(key, values)| Axis::names(key, values.into_iter().map(String::from)));
    Some(Panel { title: if held.is_empty() { name } else { format!("{name}, {held}") }, x, y, height: None, marks })
}
