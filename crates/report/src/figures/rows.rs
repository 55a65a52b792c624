//! Figures with a row per arm: how runs spread, and estimates with their intervals.

use qsweep_stats::{self as stats, Estimate};

use super::cast::{Cast, Member};
use crate::analysis::{Analysis, Arm, Comparison};
use crate::chart::{Axis, Block, Color, Entry, Figure, GREY, INK, Mark, Panel, RGBColor, Shape};
use crate::measure::Measure;
use crate::study::distinct;
use crate::text::capitalised;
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

/// The main measure and those with published results, where no other figure shows them.
pub(super) fn scores(analysis: &Analysis, cast: &Cast) -> Option<Figure> {
    let published = analysis.arms.iter().flat_map(|arm| &arm.checks).map(|check| check.measure);
    let mut measures = distinct([analysis.study.measure].into_iter().chain(published));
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
        let members: Vec<_> =
            cast.members.iter().filter(|member| having().any(|arm| arm.label() == member.label)).collect();
        let panels: Vec<_> =
            cast.environments.iter().filter_map(|arms| spread_panel(arms, &members, measure)).collect();
        let mut legend = vec![
            Entry(Shape::Stroke, GREY.to_rgba(), "middle half of the runs".into()),
            Entry(Shape::Ring, GREY.to_rgba(), "median".into()),
            Entry(Shape::Tick, INK.to_rgba(), "mean".into()),
        ];
        if measure.is_time() && having().any(|arm| arm.cell.solved() < arm.cell.runs.len()) {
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

fn published(arm: &Arm, measure: Measure) -> Vec<f64> {
    let sources = arm.checks.iter().filter(|check| check.measure == measure).map(|check| check.published);
    sources
        .flat_map(|source| if source.values.is_empty() { vec![source.mean] } else { source.values.clone() })
        .collect()
}

fn spread_panel(arms: &[Arm], members: &[&Member], measure: Measure) -> Option<Panel> {
    let row_of = |(row, member): (usize, &&Member)| {
        let arm = arms.iter().find(|arm| arm.label() == member.label && arm.summary(measure).is_some())?;
        Some((row as f64, arm, member.colour))
    };
    let rows: Vec<_> = members.iter().enumerate().filter_map(row_of).collect();
    let env = rows.first()?.1.env();
    let values =
        rows.iter().flat_map(|(_, arm, _)| arm.cell.values(measure).into_iter().chain(published(arm, measure)));
    let label = capitalised(measure.words());
    let (x, span) = if measure.is_time() {
        let budget = rows.iter().map(|(_, arm, _)| arm.cell.design.budget.amount() as f64).fold(1.0, f64::max);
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

fn spread_marks(arm: &Arm, measure: Measure, row: f64, [start, end]: [f64; 2], colour: RGBColor) -> Vec<Mark> {
    let mut counted = arm.cell.values(measure);
    let observed: Vec<_> = arm.cell.runs.iter().filter_map(|run| run.get(measure)).collect();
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

/// A dot with its interval in each of the rows called `names` that has an estimate.
fn interval_panel(title: &str, x: Axis, names: &[String], rows: &[(usize, Estimate, Shape, RGBColor)]) -> Panel {
    let mut marks = Vec::new();
    for &(row, estimate, shape, colour) in rows {
        let ends = estimate.interval.map(|ends| ends.map(|x| (x, row as f64)));
        marks.extend(ends.map(|ends| Mark::Line(ends.into(), colour.to_rgba(), 2.2)));
        marks.push(Mark::Symbol((estimate.value, row as f64), shape, colour.to_rgba()));
    }
    let height = (160.0 / names.len() as f64).clamp(19.0, 40.0) * names.len() as f64;
    Panel { title: title.into(), x, y: Axis::names("", names.iter().cloned()).reversed(), height: Some(height), marks }
}

fn reach(rows: &[(usize, Estimate, Shape, RGBColor)]) -> impl Iterator<Item = f64> {
    rows.iter().flat_map(|(_, estimate, ..)| estimate.interval.unwrap_or([estimate.value; 2]))
}

pub(super) fn differences(analysis: &Analysis, cast: &Cast) -> Option<Figure> {
    let shown = analysis.comparisons.iter().filter(|found| !found.held_out).filter_map(|found| {
        Some((found, cast.member(&found.arm.design.label)?, cast.member(&found.baseline.design.label)?))
    });
    let shown: Vec<(&Comparison, _, _)> = shown.collect();
    let (measure, baseline) = (analysis.study.measure, shown.first()?.2);
    let one_baseline = shown.iter().all(|(.., other)| other.label == baseline.label);
    let name = |arm: &Member, other: &Member| {
        if one_baseline { arm.name.clone() } else { format!("{} − {}", arm.name, other.name) }
    };
    let names = distinct(shown.iter().map(|(_, arm, other)| name(arm, other)));
    let panel = |arms: &&[Arm]| {
        let here = shown.iter().filter(|(found, ..)| found.arm.design.env == arms[0].env());
        let row = |(found, arm, other): &(&Comparison, &Member, &Member)| {
            let shape = if found.is_better().is_some() { Shape::Dot } else { Shape::Ring };
            Some((names.iter().position(|row| *row == name(arm, other))?, found.main().difference, shape, arm.colour))
        };
        let rows: Vec<_> = here.filter_map(row).collect();
        let less = analysis.study.prefers_less(measure, arms[0].env());
        let x = Axis::linear(
            if less { "Difference (← better)" } else { "Difference (better →)" },
            reach(&rows).chain([0.0]),
        );
        let mut panel = interval_panel(arms[0].env(), x, &names, &rows);
        panel.marks.insert(0, Mark::Line(panel.y.range.map(|y| (0.0, y)).into(), INK.to_rgba(), 1.0));
        (!rows.is_empty()).then_some(panel)
    };
    let legend =
        [(Shape::Dot, "clear difference"), (Shape::Ring, "no clear difference"), (Shape::Stroke, "95% interval")];
    let legend = legend.map(|(shape, text)| Entry(shape, GREY.to_rgba(), text.into())).into();
    let subject = if one_baseline {
        format!("Each arm's mean minus that of {}", baseline.name)
    } else {
        "Differences of means".into()
    };
    Some(Figure {
        name: "differences",
        title: format!("Differences in {}", measure.words()),
        caption: format!(
            "{subject}. The intervals are plain; \"clear\" also allows for the number of comparisons.{}",
            cast.note
        ),
        blocks: vec![Block { panels: cast.environments.iter().filter_map(panel).collect(), legend }],
    })
}

pub(super) fn pooled_scores(analysis: &Analysis, cast: &Cast) -> Option<Figure> {
    let pooled = analysis.pooled.as_ref()?;
    let (mut names, mut rows) = (Vec::new(), Vec::new());
    for (arm, member) in pooled.arms.iter().filter_map(|arm| Some((arm, cast.member(arm.label)?))) {
        rows.push((names.len(), arm.interquartile_mean, Shape::Dot, member.colour));
        names.push(member.name.clone());
    }
    let x = Axis::linear("Interquartile mean of normalised scores", reach(&rows));
    let caption = format!(
        "The {} on {} environments, scaled so that 0 is poor and 1 is ideal, with 95% stratified bootstrap \
         intervals.{}",
        pooled.measure.words(),
        pooled.environments.len(),
        cast.note,
    );
    let blocks = vec![Block { panels: vec![interval_panel("", x, &names, &rows)], legend: Vec::new() }];
    (!rows.is_empty()).then(|| Figure { name: "pooled-scores", title: "Across environments".into(), caption, blocks })
}
