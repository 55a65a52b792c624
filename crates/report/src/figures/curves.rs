//! Lines with bands: everything along the budget's axis, and performance profiles.

use qsweep_core::Level;

use super::cast::{Cast, Member};
use crate::analysis::{Analysis, Arm, CurveKind, Point};
use crate::chart::{Axis, Block, Color, Entry, Figure, GREY, Mark, Panel, RGBColor, Shape};
use crate::study::distinct;
use crate::text::capitalised;

const BAND_OPACITY: f64 = 0.18;

/// The file, the title and the band's name.
fn names(kind: CurveKind) -> [&'static str; 3] {
    match kind {
        CurveKind::Learning => ["learning-curves", "Learning curves", "95% interval of the mean"],
        CurveKind::Spread => ["learning-spread", "Learning curves: how runs differ", "middle half of the runs"],
        CurveKind::Solved => ["solved", "Share of runs solved", "95% interval"],
        CurveKind::Success => ["success-rate", "Share of episodes that succeed", "95% interval of the mean"],
        CurveKind::Evaluation => ["evaluation", "Greedy evaluation", "95% interval of the mean"],
        CurveKind::TdLoss => ["td-loss", "TD loss", "middle 90% of the runs"],
        CurveKind::LargestValue => ["largest-value", "Largest action value", "middle 90% of the runs"],
    }
}

pub(super) fn figure(analysis: &Analysis, cast: &Cast, kind: CurveKind) -> Option<Figure> {
    let [name, title, band] = names(kind);
    let drawn = || analysis.arms.iter().filter(|arm| arm.curve(kind).is_some());
    let runs = drawn().map(|arm| arm.cell.runs.len());
    let (fewest, most) = (runs.clone().min()?, runs.max()?);
    if most == 1 && kind == CurveKind::Spread {
        return None;
    }
    // Budgets in different units cannot share an axis.
    let mut facets: Vec<Vec<&Arm>> = Vec::new();
    for arms in &cast.environments {
        let arms = || arms.iter().filter(|arm| arm.curve(kind).is_some() && cast.member(arm.label()).is_some());
        let unit = |arm: &Arm| arm.cell.design.budget.unit();
        facets
            .extend(distinct(arms().map(unit)).into_iter().map(|one| arms().filter(|arm| unit(arm) == one).collect()));
    }
    let block = |mut members: Vec<&Member>| {
        members.retain(|member| facets.iter().flatten().any(|arm| arm.label() == member.label));
        let panels: Vec<_> = facets.iter().filter_map(|arms| panel(arms, &members, kind)).collect();
        (!panels.is_empty()).then(|| Block { panels, legend: legend(&members, (most > 1).then_some(band)) })
    };
    let runs = if fewest == most { most.to_string() } else { format!("{fewest} to {most}") };
    let mut caption = match kind {
        CurveKind::Solved => {
            format!("The share of {runs} runs an arm that had solved the task by then, with Wilson intervals.")
        }
        CurveKind::Success => {
            format!("The mean of {runs} runs an arm, solved or not. A fall shows that runs lose what they had learnt.")
        }
        CurveKind::Learning => format!("The mean of {runs} runs an arm, exploration included."),
        CurveKind::Evaluation => format!("The mean of {runs} runs an arm, played without exploration."),
        CurveKind::Spread | CurveKind::TdLoss | CurveKind::LargestValue => format!("The median of {runs} runs an arm."),
    };
    let stops = drawn().any(|arm| arm.cell.design.stop_when_solved && arm.cell.solved() > 0);
    caption += match kind {
        CurveKind::Learning | CurveKind::Spread if stops => {
            " A run that stopped on solving is held at its last level, the mean of its last ten episodes."
        }
        CurveKind::Evaluation | CurveKind::TdLoss | CurveKind::LargestValue if stops => {
            " A run that stopped on solving is held at its last value."
        }
        _ => "",
    };
    if matches!(kind, CurveKind::TdLoss | CurveKind::LargestValue) && drawn().any(|arm| arm.cell.diverged() > 0) {
        caption += " A diverged run counts as infinite.";
    }
    let blocks = cast.groups().filter_map(block).collect();
    Some(Figure { name, title: title.into(), caption: caption + &cast.note, blocks })
}

fn legend(members: &[&Member], band: Option<&str>) -> Vec<Entry> {
    let lines = members.iter().map(|member| Entry(Shape::Stroke, member.colour.to_rgba(), member.name.clone()));
    lines.chain(band.map(|band| Entry(Shape::Patch, GREY.mix(0.25), band.into()))).collect()
}

/// `members` among `arms`, on axes that fit all the `arms`, so that groups can be compared.
fn panel(arms: &[&Arm], members: &[&Member], kind: CurveKind) -> Option<Panel> {
    let curve_of = |member: &&Member| {
        let arm = arms.iter().find(|arm| arm.label() == member.label)?;
        Some((arm.curve(kind)?.points.as_slice(), member.colour))
    };
    let curves: Vec<_> = members.iter().filter_map(curve_of).collect();
    let design = &arms[0].cell.design;
    let budgets = arms.iter().map(|arm| arm.cell.design.budget.amount() as f64);
    let all: Vec<_> = arms.iter().filter_map(|arm| Some(arm.curve(kind)?.points.as_slice())).collect();
    (!curves.is_empty()).then(|| Panel {
        title: design.env.clone(),
        x: Axis::spanning(&capitalised(design.budget.unit()), budgets.chain([0.0])),
        y: vertical_axis(kind, design.level, &all),
        height: None,
        marks: banded_lines(&curves),
    })
}

fn vertical_axis(kind: CurveKind, level: Level, curves: &[&[Point]]) -> Axis {
    let levels = || curves.iter().copied().flatten().map(|point| point.level);
    let centres: Vec<_> = levels().map(|level| level.value).collect();
    let all: Vec<_> =
        levels().flat_map(|level| level.interval.unwrap_or([level.value; 2])).chain(centres.clone()).collect();
    let axis = match kind {
        CurveKind::Solved => Axis::share("Runs solved"),
        CurveKind::Success => Axis::share("Episodes that succeed"),
        CurveKind::TdLoss => loss_axis(&all),
        CurveKind::LargestValue => value_axis(&all),
        CurveKind::Learning | CurveKind::Spread | CurveKind::Evaluation => {
            let starts = curves.iter().filter_map(|points| Some(points.first()?.level.value));
            level_axis(level, starts.fold(0.0, |most, start| start.abs().max(most)), &centres, &all)
        }
    };
    if all.contains(&f64::INFINITY) { axis.with_infinity() } else { axis }
}

fn typical_size(values: &[f64]) -> f64 {
    let mut sizes: Vec<_> = values.iter().map(|value| value.abs()).filter(|size| size.is_finite()).collect();
    if sizes.is_empty() { 0.0 } else { qsweep_stats::quantile(&mut sizes, 0.5) }
}

/// Logarithmic where the `start` of training dwarfs the rest, as in a maze or on a cliff.
pub(super) fn level_axis(level: Level, start: f64, centres: &[f64], all: &[f64]) -> Axis {
    let (label, typical) = (if level == Level::Length { "Episode length" } else { "Return" }, typical_size(centres));
    let [low, high] = centres.iter().fold([f64::MAX, f64::MIN], |[low, high], &at| [low.min(at), high.max(at)]);
    // The wide interval of a few runs must not squeeze the curves themselves.
    let near = all.iter().map(|value| value.max(low - 0.25 * (high - low)).min(high + 0.25 * (high - low)));
    if typical > 0.0 && start > 6.0 * typical {
        let smallest = low.abs().min(high.abs()) / 2.0;
        let same_side = |value: &f64| low * high <= 0.0 || value * low.signum() >= smallest;
        return Axis::logarithmic(label, &near.filter(same_side).collect::<Vec<_>>(), 0.5);
    }
    Axis::linear(label, near)
}

pub(super) fn loss_axis(values: &[f64]) -> Axis {
    Axis::logarithmic("TD loss", values, 0.1)
}

/// Logarithmic where some values blow up.
pub(super) fn value_axis(values: &[f64]) -> Axis {
    let (label, typical) = ("Largest action value", typical_size(values));
    let finite = || values.iter().map(|value| value.abs()).filter(|size| size.is_finite());
    let blows_up = finite().any(|size| size > 30.0 * typical || size > 1e5);
    if blows_up { Axis::logarithmic(label, values, 0.75) } else { Axis::linear(label, values.iter().copied()) }
}

/// All the bands, then all the lines over them.
fn banded_lines(curves: &[(&[Point], RGBColor)]) -> Vec<Mark> {
    let bands = curves.iter().map(|&(points, colour)| {
        let edge =
            |side: usize| points.iter().filter_map(move |point| Some((point.position, point.level.interval?[side])));
        Mark::Area(edge(0).chain(edge(1).rev()).collect(), colour.mix(BAND_OPACITY))
    });
    let lines = curves.iter().map(|&(points, colour)| match points {
        [only] => Mark::Symbol((only.position, only.level.value), Shape::Dot, colour.to_rgba()),
        _ => {
            Mark::Line(points.iter().map(|point| (point.position, point.level.value)).collect(), colour.to_rgba(), 1.8)
        }
    });
    bands.chain(lines).collect()
}

pub(super) fn profiles(analysis: &Analysis, cast: &Cast) -> Option<Figure> {
    let pooled = analysis.pooled.as_ref()?;
    let block = |mut members: Vec<&Member>| {
        let profile =
            |member: &Member| pooled.arms.iter().find(|arm| arm.label == member.label).map(|arm| &arm.profile[..]);
        members.retain(|member| profile(member).is_some());
        let curves: Vec<_> = members.iter().filter_map(|member| Some((profile(member)?, member.colour))).collect();
        let panel = Panel {
            title: String::new(),
            x: Axis::spanning("Normalised score", curves.first()?.0.iter().map(|point| point.position)),
            y: Axis::share("Runs above that score"),
            height: None,
            marks: banded_lines(&curves),
        };
        Some(Block { panels: vec![panel], legend: legend(&members, Some("95% interval")) })
    };
    let caption = format!(
        "The share of runs whose normalised {} exceeds each score, averaged over {} environments, with stratified \
         bootstrap intervals. A curve that lies above another throughout is better by any standard.{}",
        pooled.measure.words(),
        pooled.environments.len(),
        cast.note,
    );
    let blocks = cast.groups().filter_map(block).collect();
    Some(Figure { name: "performance-profiles", title: "Performance profiles".into(), caption, blocks })
}
