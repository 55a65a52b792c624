//! The curve of one run.

use std::io;

use qsweep_analysis::CellDesign;
use qsweep_chart::font::can_draw;
use qsweep_chart::{Axis, Block, Color, Entry, Figure, INK, Mark, Medium, Panel, Shape, Xy};
use qsweep_core::{Episode, Level, RunRecord};

use super::axes::{level_axis, loss_axis, value_axis};
use super::cast::PALETTE;

/// A longer line keeps only the lowest and highest point in each of this many stretches.
const MOST_STRETCHES: usize = 1000;

/// The kind of picture to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say all")]
pub enum PlotFormat {
    Png,
    Svg,
}

/// Draws one run: each episode and the mean of the last ten, over the TD loss and the largest action value if the
/// agent learns.
pub fn plot_run(format: PlotFormat, title: &str, record: &RunRecord, cell: &CellDesign) -> io::Result<Vec<u8>> {
    let figure = figure(title, record, cell);
    let names =
        [(&cell.arm, "the arm"), (&cell.env, "the environment")].into_iter().filter(|(name, _)| !can_draw(name));
    match format {
        PlotFormat::Png => figure.png(&Vec::from_iter(names.map(|(name, alias)| (name.clone(), alias.into())))),
        PlotFormat::Svg => figure.svg(Medium::File).map(|(svg, _)| svg.into_bytes()),
    }
}

fn figure(title: &str, record: &RunRecord, cell: &CellDesign) -> Figure {
    let x = Axis::spanning("Episodes", [0.0, (record.episodes.len() as f64).max(5.0)]);
    let panel = |y, height, marks| Panel { title: String::new(), x: x.clone(), y, height: Some(height), marks };
    let level =
        |episode: &Episode| if cell.level == Level::Length { episode.length.into() } else { episode.total_reward };
    let levels: Vec<_> = record.episodes.iter().map(level).collect();
    let recent = (1..=levels.len()).map(|end| qsweep_stats::mean(&levels[end.saturating_sub(Episode::RECENT)..end]));
    let start = levels.iter().take(Episode::RECENT).fold(0.0, |most, level| level.abs().max(most));
    let y = level_axis(cell.level, start, &levels, &levels);
    let faint = PALETTE[0].mix(0.4);
    let strong = PALETTE[0].to_rgba();
    let mut marks = vec![
        Mark::Line(thinned(levels.iter().copied().map(Some)), faint, 1.0),
        Mark::Line(thinned(recent.map(Some)), strong, 2.0),
    ];
    let mut legend = vec![
        Entry(Shape::Stroke, faint, "each episode".into()),
        Entry(Shape::Stroke, strong, "mean of the last ten".into()),
    ];
    if let Some((number, &level)) =
        record.solved.and_then(|at| Some((at.episodes, levels.get(at.episodes.checked_sub(1)? as usize)?)))
    {
        marks.push(Mark::Symbol((number as f64, level), Shape::Diamond, INK.to_rgba()));
        legend.push(Entry(Shape::Diamond, INK.to_rgba(), format!("solved at episode {number}")));
    }
    let mut blocks = vec![Block { panels: vec![panel(y, 240.0, marks)], legend }];
    let mut add = |read: fn(&Episode) -> Option<f32>, axis: fn(&[f64]) -> Axis| {
        let points = thinned(record.episodes.iter().map(|episode| read(episode).map(f64::from)));
        if !points.is_empty() {
            let y = axis(&points.iter().map(|point| point.1).collect::<Vec<_>>());
            blocks.push(Block {
                panels: vec![panel(y, 160.0, vec![Mark::Line(points, strong, 1.4)])],
                legend: Vec::new(),
            });
        }
    };
    add(|episode| episode.td_loss, loss_axis);
    add(|episode| episode.largest_value, value_axis);
    let caption = if record.diverged { "The run diverged, and played at random from then on." } else { "" };
    Figure { name: "run", title: title.into(), caption: caption.into(), blocks }
}

/// The episodes' values against their numbers, without the points that a picture could not show.
fn thinned(values: impl Iterator<Item = Option<f64>>) -> Vec<Xy> {
    let points: Vec<_> = values.zip(1_u64..).filter_map(|(value, number)| Some((number as f64, value?))).collect();
    let extremes = |stretch: &[Xy]| {
        let by_height = |a: &Xy, b: &Xy| a.1.total_cmp(&b.1);
        let mut ends: Vec<_> = stretch
            .iter()
            .copied()
            .min_by(by_height)
            .into_iter()
            .chain(stretch.iter().copied().max_by(by_height))
            .collect();
        ends.sort_by(|a, b| a.0.total_cmp(&b.0));
        ends.dedup();
        ends
    };
    points.chunks(points.len().div_ceil(MOST_STRETCHES).max(1)).flat_map(extremes).collect()
}
