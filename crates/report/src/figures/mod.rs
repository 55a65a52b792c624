//! Which figures a study gets, and what they show.

mod cast;
mod curves;
mod grid;
mod rows;
mod single_run;

pub(crate) use cast::{aliases, aliases_note};
pub use single_run::plot_run;

use crate::analysis::{Analysis, CurveKind};
use crate::chart::Figure;
use crate::text::findings;
use cast::Cast;

/// A figure has no more panels than this; the CSV files have everything.
const MOST_PANELS: usize = 36;

/// The figures that the study has data for, in the order of the page.
pub(crate) fn all(analysis: &Analysis) -> Vec<Figure> {
    let cast = &Cast::new(analysis);
    let curve = |kind| curves::figure(analysis, cast, kind);
    let study = analysis.study;
    let solving_matters =
        study.measure.is_time() || study.measure.is_share() || study.cells.iter().any(|cell| cell.solved() > 0);
    let figures = [
        curve(CurveKind::Learning),
        curve(CurveKind::Solved).filter(|_| solving_matters),
        rows::time_to_solve(analysis, cast).filter(|_| solving_matters),
        rows::scores(analysis, cast),
        rows::differences(analysis, cast),
        grid::sensitivity(analysis, cast),
        grid::heat_map(analysis),
        rows::pooled_scores(analysis, cast),
        curves::profiles(analysis, cast),
        curve(CurveKind::Evaluation),
        curve(CurveKind::Spread),
        rows::staying_solved(analysis, cast),
        curve(CurveKind::Success),
        curve(CurveKind::TdLoss),
        curve(CurveKind::LargestValue),
    ];
    let mut figures: Vec<_> = figures.into_iter().flatten().filter(|figure| !figure.blocks.is_empty()).collect();
    if let Some(mark) = findings::partial_mark(analysis.study) {
        figures.iter_mut().for_each(|figure| figure.caption = format!("{mark} {}", figure.caption));
    }
    figures
}
