//! How the main measure depends on a grid's keys.

use qsweep_stats::Estimate;

use super::MOST_PANELS;
use super::cast::{Cast, PALETTE};
use crate::analysis::{Analysis, Arm};
use crate::chart::{Axis, Block, Color, Entry, Figure, GREY, INK, Mark, PAPER, Panel, RGBColor, Shape};
use crate::study::distinct;
use crate::text::capitalised;
use crate::text::numbers::Format;

/// A sensitivity panel has a line for each setting of the other keys, up to this many.
const MOST_LINES: usize = 7;
/// Stops of the viridis colour map (van der Walt and Smith, CC0).
const VIRIDIS: [[f64; 3]; 5] =
    [[68., 1., 84.], [59., 82., 139.], [33., 145., 140.], [94., 201., 98.], [253., 231., 37.]];

/// One arm's cells in one environment.
#[derive(Clone, Copy)]
struct Grid<'a> {
    cells: &'a [Arm<'a>],
    /// The cell at whose values the keys that are not drawn are held.
    best: &'a Arm<'a>,
}

/// For each arm with a grid, that grid in each environment.
fn grids<'a>(analysis: &'a Analysis<'a>) -> Vec<Vec<Grid<'a>>> {
    let arms = analysis.environments().flat_map(|arms| arms.chunk_by(|a, b| a.cell.design.arm == b.cell.design.arm));
    let grid = |cells: &'a [Arm]| {
        let chosen = |arm: &&Arm| analysis.choices.iter().any(|choice| std::ptr::eq(choice.cell, arm.cell));
        Grid { cells, best: cells.iter().find(chosen).unwrap_or(&cells[0]) }
    };
    let all: Vec<_> = arms.filter(|cells| cells.len() > 1).map(grid).collect();
    let names = distinct(all.iter().map(Grid::name));
    names.into_iter().map(|name| all.iter().filter(|grid| grid.name() == name).take(12).copied().collect()).collect()
}

fn value<'a>(arm: &'a Arm, key: &str) -> &'a str {
    arm.cell.design.grid.iter().find(|(name, _)| name == key).map_or("", |(_, value)| value)
}

/// The cell's values for the keys other than `drawn`, in words.
fn rest(arm: &Arm, drawn: &[&str]) -> String {
    let others = arm.cell.design.grid.iter().filter(|(key, _)| !drawn.contains(&key.as_str()));
    others.map(|(key, value)| format!("{key} = {value}")).collect::<Vec<_>>().join(", ")
}

fn mean(analysis: &Analysis, arm: &Arm) -> Option<Estimate> {
    Some(arm.summary(analysis.study.measure)?.mean)
}

impl<'a> Grid<'a> {
    fn name(&self) -> &'a str {
        &self.best.cell.design.arm
    }

    /// The keys with more than one value.
    fn keys(&self) -> Vec<&'a str> {
        self.best
            .cell
            .design
            .grid
            .iter()
            .map(|(key, _)| key.as_str())
            .filter(|key| self.values(key).len() > 1)
            .collect()
    }

    /// In the file's order, or ascending if they are numbers.
    fn values(&self, key: &str) -> Vec<&'a str> {
        let mut values = distinct(self.cells.iter().map(|arm| value(arm, key)));
        let number = |text: &str| text.parse().unwrap_or(f64::INFINITY);
        values.sort_by(|a, b| number(a).total_cmp(&number(b)));
        values
    }

    fn axis(&self, key: &str) -> Axis {
        Axis::names(key, self.values(key).into_iter().map(String::from))
    }

    fn place(&self, arm: &Arm, key: &str) -> f64 {
        self.values(key).iter().position(|&text| text == value(arm, key)).unwrap_or(0) as f64
    }

    fn title(&self) -> String {
        format!("{} on {}", self.name(), self.best.env())
    }
}

pub(super) fn sensitivity(analysis: &Analysis, cast: &Cast) -> Option<Figure> {
    let (measure, mut blocks) = (analysis.study.measure, Vec::new());
    for grids in grids(analysis) {
        for key in grids[0].keys() {
            let mut lines = distinct(grids[0].cells.iter().map(|arm| rest(arm, &[key])));
            if lines.len() > MOST_LINES {
                lines = distinct(grids.iter().map(|grid| rest(grid.best, &[key])));
                lines.truncate(MOST_LINES);
            }
            let name = |line: &String| if line.is_empty() { grids[0].name().into() } else { line.clone() };
            let entries =
                lines.iter().zip(PALETTE).map(|(line, colour)| Entry(Shape::Dot, colour.to_rgba(), name(line)));
            let mut legend: Vec<_> = entries.collect();
            let reference = analysis.arms.iter().find(|arm| arm.cell.design.grid.is_empty()).map(Arm::label);
            legend.extend(reference.map(|label| Entry(Shape::Stroke, GREY.to_rgba(), label.into())));
            let panels = grids.iter().map(|grid| sensitivity_panel(analysis, grid, key, &lines, reference)).collect();
            blocks.push(Block { panels, legend });
        }
    }
    blocks.truncate(12.min(MOST_PANELS / cast.environments.len().max(1)));
    let censoring = if measure.is_time() { " An unsolved run counts as the full budget." } else { "" };
    let caption = format!(
        "Each cell's mean with its 95% interval. A key's values are evenly spaced, whatever their size.{censoring}"
    );
    Some(Figure { name: "sensitivity", title: format!("Sensitivity of the {}", measure.words()), caption, blocks })
}

fn sensitivity_panel(analysis: &Analysis, grid: &Grid, key: &str, lines: &[String], reference: Option<&str>) -> Panel {
    let (x, mut marks, mut heights) = (grid.axis(key), Vec::new(), Vec::new());
    let reference = analysis.arms.iter().find(|arm| Some(arm.label()) == reference && arm.env() == grid.best.env());
    if let Some(level) = reference.and_then(|arm| mean(analysis, arm)) {
        marks.extend(level.interval.map(|interval| Mark::rectangle(x.range, interval, GREY.mix(0.18))));
        marks.push(Mark::Line(x.range.map(|x| (x, level.value)).into(), GREY.to_rgba(), 1.8));
        heights.extend(level.interval.unwrap_or([level.value; 2]));
    }
    for (index, (line, colour)) in lines.iter().zip(PALETTE.map(|colour| colour.to_rgba())).enumerate() {
        // Lines stand slightly apart, so that their intervals do not hide each other.
        let shift = 0.045 * (index as f64 - (lines.len() - 1) as f64 / 2.0);
        let cells = grid.cells.iter().filter(|arm| rest(arm, &[key]) == *line);
        let mut points: Vec<_> =
            cells.filter_map(|arm| Some((grid.place(arm, key) + shift, mean(analysis, arm)?))).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        marks.push(Mark::Line(points.iter().map(|(x, mean)| (*x, mean.value)).collect(), colour, 1.6));
        for (x, mean) in points {
            marks.extend(mean.interval.map(|interval| Mark::Line(interval.map(|y| (x, y)).into(), colour, 1.6)));
            marks.push(Mark::Symbol((x, mean.value), Shape::Dot, colour));
            heights.extend(mean.interval.unwrap_or([mean.value; 2]));
        }
    }
    let y = Axis::linear(&capitalised(analysis.study.measure.words()), heights);
    Panel { title: grid.title(), x, y, height: None, marks }
}

fn viridis(share: f64) -> RGBColor {
    let place = share.clamp(0.0, 1.0) * 4.0;
    let stop = (place as usize).min(3);
    let mixed =
        |part: usize| VIRIDIS[stop][part] + (VIRIDIS[stop + 1][part] - VIRIDIS[stop][part]) * (place - stop as f64);
    RGBColor(mixed(0) as u8, mixed(1) as u8, mixed(2) as u8)
}

pub(super) fn heat_map(analysis: &Analysis) -> Option<Figure> {
    let block = |grids: &Vec<Grid>| {
        let panels: Vec<_> = grids.iter().filter_map(|grid| heat_panel(analysis, grid, grids.len())).collect();
        let scale = [(0.0, "worst in its environment"), (0.5, "halfway"), (1.0, "best")];
        let legend = scale.map(|(share, text)| Entry(Shape::Patch, viridis(share).to_rgba(), text.into())).into();
        (!panels.is_empty()).then_some(Block { panels, legend })
    };
    Some(Figure {
        name: "heat-map",
        title: format!("Mean {} over the grid", analysis.study.measure.words()),
        caption: "Each cell's mean over all seeds. The best of many cells is flattered by chance, \
        so the verdict chooses one \
                  on the even seeds and scores it on the odd ones."
            .into(),
        blocks: grids(analysis).iter().filter_map(block).take(6).collect(),
    })
}

/// The grid's first two keys, in one of `panels` that stand side by side.
fn heat_panel(analysis: &Analysis, grid: &Grid, panels: usize) -> Option<Panel> {
    let &[rows, columns, ..] = &grid.keys()[..] else { return None };
    let (measure, env, held) = (analysis.study.measure, grid.best.env(), rest(grid.best, &[rows, columns]));
    let means = || analysis.arms.iter().filter(|arm| arm.env() == env).filter_map(|arm| mean(analysis, arm));
    let format = Format::of(measure, means());
    let scale = Axis::spanning("", means().map(|mean| mean.value));
    let scale = if analysis.study.prefers_less(measure, env) { scale.reversed() } else { scale };
    let (x, y, mut marks) = (grid.axis(columns), grid.axis(rows), Vec::new());
    for arm in grid.cells.iter().filter(|arm| rest(arm, &[rows, columns]) == held) {
        let Some(Estimate { value, .. }) = mean(analysis, arm) else { continue };
        let (at, share, text) =
            ((grid.place(arm, columns), grid.place(arm, rows)), scale.place(value), format.number(value));
        marks.push(Mark::rectangle([at.0 - 0.5, at.0 + 0.5], [at.1 - 0.5, at.1 + 0.5], viridis(share).to_rgba()));
        if x.ticks.len() * text.len() * panels.min(3) <= 110.min(58 * panels) && y.ticks.len() <= 14 {
            marks.push(Mark::Text(at, text, if share > 0.55 { INK } else { PAPER }));
        }
    }
    let title = if held.is_empty() { grid.title() } else { format!("{}, {held}", grid.title()) };
    Some(Panel { title, x, y, height: None, marks })
}
