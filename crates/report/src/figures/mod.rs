//! Which figures a study gets, and what they show.

mod axes;
mod cast;
mod curves;
mod grids;
mod heat_map;
mod intervals;
mod sensitivity;
mod single_run;
mod spread;

use cast::Cast;
pub(crate) use cast::{aliases, aliases_note, aliases_where};
use qsweep_analysis::{Analysis, CurveKind};
use qsweep_chart::Figure;
pub use single_run::{PlotFormat, plot_run};

use crate::text::names;

/// The figures that the study has data for, in the order of the page. The first ones compare arms.
pub(crate) fn all(analysis: &Analysis) -> Vec<Figure> {
    let cast = &Cast::new(analysis);
    let curve = |kind| curves::figure(analysis, cast, &kind);
    let solving_matters =
        analysis.study.measure().needs_success() || analysis.arms.iter().any(|arm| arm.sample.solved() > 0);
    let figures = [
        curve(CurveKind::Learning),
        intervals::differences(analysis, cast),
        spread::scores(analysis, cast),
        curve(CurveKind::Solved).filter(|_| solving_matters),
        spread::time_to_solve(analysis, cast).filter(|_| solving_matters),
        intervals::pooled_scores(analysis, cast),
        curves::profiles(analysis, cast),
        curve(CurveKind::Evaluation),
        curves::recorded(analysis, cast),
        sensitivity::figure(analysis, cast),
        heat_map::figure(analysis),
        curve(CurveKind::Spread),
        spread::staying_solved(analysis, cast),
        curve(CurveKind::Success).filter(|_| solving_matters),
        curve(CurveKind::TdLoss),
        curve(CurveKind::LargestValue),
    ];
    let mut figures: Vec<_> = figures.into_iter().flatten().filter(|figure| !figure.blocks.is_empty()).collect();
    if let Some(mark) = names::partial_mark(analysis.study) {
        figures.iter_mut().for_each(|figure| figure.caption = format!("{mark} {}", figure.caption));
    }
    for panel in figures.iter_mut().flat_map(|figure| &mut figure.blocks).flat_map(|block| &mut block.panels) {
        panel.title = names::of_env(analysis.study, &panel.title).into();
    }
    figures
}
