//! Figures with a row per arm that show how its runs spread.

use qsweep_analysis::{Analysis, Described, Measure, Quantity};
use qsweep_chart::{Axis, Block, Color, Entry, Figure, GREY, INK, Mark, Panel, RGBColor, Shape};
use qsweep_core::text::{capitalised, distinct};
use qsweep_stats as stats;

use super::cast::{Cast, Member};
use crate::text::numbers::Format;

const HISTOGRAM_BINS: f64 = 50.0;
/// Fewer runs than this are drawn one by one.
const FEWEST_FOR_HISTOGRAM: usize = 30;
/// How far above its row a histogram reaches, and how far below it the summary lies.
const RISE: f64 = 0.58;
const DROP: f64 = 0.16;

pub(super) fn time_to_solve(analysis: &Analysis, cast: &Cast) -> Option<Figure> {
    let caption = "Mean and quartiles count a run that never solved as the full budget.";
    let measures = [Measure::EpisodesToSolve, Measure::StepsToSolve];
    spread_figure(analysis, cast, ["time-to-solve", "Time to solve, run by run"], caption, &measures)
}

/// The tested measures and those with published results, where no other figure shows them.
pub(super) fn scores(analysis: &Analysis, cast: &Cast) -> Option<Figure> {
    let main = analysis.study.measure();
    let published = analysis.arms.iter().flat_map(|arm| &arm.checks).map(|check| check.measure);
    let mut measures =
        distinct([main].into_iter().chain(main.is_time().then_some(Measure::Final(Quantity::Return))).chain(published));
    measures.retain(|measure| !measure.is_time() && !measure.is_share());
    let definitions = distinct(measures.iter().filter_map(|measure| measure.definition())).join(" ");
    spread_figure(analysis, cast, ["scores", "Results, run by run"], &definitions, &measures)
}

pub(super) fn staying_solved(analysis: &Analysis, cast: &Cast) -> Option<Figure> {
    let caption = "Only runs that solved and went on training are shown.";
    spread_figure(
        analysis,
        cast,
        ["staying-solved", "Does a solved run stay solved?"],
        caption,
        &[Measure::SuccessAfterSolving],
    )
}

fn spread_figure(
    analysis: &Analysis,
    cast: &Cast,
    [name, title]: [&'static str; 2],
    caption: &str,
    measures: &[Measure],
) -> Option<Figure> {
    let block = |&measure: &Measure| {
        let having = || analysis.arms.iter().filter(move |arm| arm.summary(measure).is_some());
        let members: Vec<_> = cast.members.iter().filter(|member| having().any(|arm| arm.id == member.id)).collect();
        let panels: Vec<_> =
            cast.environments.iter().filter_map(|arms| spread_panel(arms, &members, measure)).collect();
        let mut legend = vec![
            Entry(Shape::Stroke, GREY.to_rgba(), "middle half of the runs".into()),
            Entry(Shape::Ring, GREY.to_rgba(), "median".into()),
            Entry(Shape::Tick, INK.to_rgba(), "mean".into()),
        ];
        if measure.is_time() && having().any(|arm| arm.sample.solved() < arm.sample.size()) {
            legend.push(Entry(Shape::Patch, GREY.to_rgba(), "never solved, with its share".into()));
        }
        let checks = having().flat_map(|arm| &arm.checks).filter(|check| check.measure == measure);
        let kinds = checks
            .map(|check| if check.published.values.is_empty() && check.published.runs > 1 { "mean" } else { "run" });
        let kinds = distinct(kinds).join(" or ");
        legend.extend((!kinds.is_empty()).then(|| Entry(Shape::Diamond, INK.to_rgba(), format!("published {kinds}"))));
        (!panels.is_empty()).then_some(Block { panels, legend })
    };
    let sizes = analysis.arms.iter().flat_map(|arm| &arm.summaries).filter(|found| measures.contains(&found.measure));
    let ways = sizes.map(|found| match found.runs {
        ..FEWEST_FOR_HISTOGRAM => "A dot is a run.",
        _ => "Each histogram is scaled to its tallest bar.",
    });
    let method = distinct(ways).join(" ");
    Some(Figure {
        name,
        title: title.into(),
        caption: format!("{caption} {method}{}", cast.note).trim_start().into(),
        blocks: measures.iter().filter_map(block).collect(),
    })
}

fn published(arm: &Described, measure: Measure) -> Vec<f64> {
    let sources = arm.checks.iter().filter(|check| check.measure == measure).map(|check| check.published);
    sources
        .flat_map(|source| if source.values.is_empty() { vec![source.mean] } else { source.values.clone() })
        .collect()
}

fn spread_panel(arms: &[Described], members: &[&Member], measure: Measure) -> Option<Panel> {
    let row_of = |(row, member): (usize, &&Member)| {
        let arm = arms.iter().find(|arm| arm.id == member.id && arm.summary(measure).is_some())?;
        Some((row as f64, arm, member.colour))
    };
    let rows: Vec<_> = members.iter().enumerate().filter_map(row_of).collect();
    let env = rows.first()?.1.env();
    let values =
        rows.iter().flat_map(|(_, arm, _)| arm.sample.values(measure).into_iter().chain(published(arm, measure)));
    let label = capitalised(&measure.words());
    let (x, span) = if measure.is_time() {
        let budget = rows.iter().map(|(_, arm, _)| arm.sample.design().budget.amount() as f64).fold(1.0, f64::max);
        let mut axis = Axis::spanning(&label, [0.0, budget]);
        axis.range[1] *= 1.28;
        (axis, [0.0, budget])
    } else if measure.is_share() {
        (Axis::share(&label), [0.0, 1.0])
    } else {
        let span = Axis::spanning("", values).range;
        (Axis::linear(&label, span), span)
    };
    let mut y = Axis::names("", members.iter().map(|member| member.name.clone()));
    y.range = [y.range[1] - 0.1, -RISE - 0.1];
    let marks = rows.iter().flat_map(|&(row, arm, colour)| spread_marks(arm, measure, row, span, colour)).collect();
    let height = (300.0 / members.len() as f64).clamp(32.0, 110.0) * members.len() as f64;
    Some(Panel { title: env.into(), x, y, height: Some(height), marks })
}

fn spread_marks(arm: &Described, measure: Measure, row: f64, [start, end]: [f64; 2], colour: RGBColor) -> Vec<Mark> {
    let mut counted = arm.sample.values(measure);
    let observed: Vec<_> = arm.sample.runs().filter_map(|run| run.get(measure)).collect();
    let unsolved = counted.len().saturating_sub(observed.len()) as f64;
    let mut width = (end - start) / HISTOGRAM_BINS;
    // Bins that held unequally many whole numbers would show a comb that is not in the data.
    if end - start > 2.0 && observed.iter().all(|value| value.fract() == 0.0) {
        width = width.ceil();
    }
    let mut counts = vec![0.0; ((end - start) / width - 1e-9).ceil().max(1.0) as usize];
    for value in &observed {
        let bin = (((value - start) / width) as usize).min(counts.len() - 1);
        counts[bin] += 1.0;
    }
    let tallest = counts.iter().copied().fold(unsolved, f64::max);
    let top = |count: f64| row - RISE * count / tallest;
    let mut marks = Vec::new();
    if counted.len() < FEWEST_FOR_HISTOGRAM {
        let height = |index: usize| row - RISE * (0.15 + 0.7 * (index as f64 * 0.618).fract());
        marks.extend(
            observed
                .iter()
                .enumerate()
                .map(|(index, &x)| Mark::Symbol((x, height(index)), Shape::Speck, colour.mix(0.8))),
        );
    } else {
        let edge = |bin: usize| end.min(start + width * bin as f64);
        let steps =
            counts.iter().enumerate().flat_map(|(bin, &count)| [(edge(bin), top(count)), (edge(bin + 1), top(count))]);
        marks.push(Mark::Area(steps.chain([(end, row), (start, row)]).collect(), colour.mix(0.6)));
    }
    if unsolved > 0.0 {
        let share = Format::PERCENT.number(unsolved / counted.len() as f64);
        marks.push(Mark::rectangle([1.02 * end, 1.04 * end], [row, top(unsolved)], GREY.to_rgba()));
        marks.push(Mark::Text((1.16 * end, row - RISE / 2.0), share, GREY));
    }
    let [lower, median, upper] = [0.25, 0.5, 0.75].map(|share| (stats::quantile(&mut counted, share), row + DROP));
    marks.push(Mark::Line(vec![lower, upper], colour.to_rgba(), 3.0));
    marks.push(Mark::Symbol((stats::mean(&counted), row + DROP), Shape::Tick, INK.to_rgba()));
    marks.push(Mark::Symbol(median, Shape::Ring, colour.to_rgba()));
    marks.extend(
        published(arm, measure).into_iter().map(|x| Mark::Symbol((x, row - 0.08), Shape::Diamond, INK.to_rgba())),
    );
    marks
}
