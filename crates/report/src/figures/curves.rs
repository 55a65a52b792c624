//! Lines with bands: everything along the budget's axis, and performance profiles.

use qsweep_analysis::{Analysis, CurveKind, Described, Estimate, Point};
use qsweep_chart::{Axis, Block, Color, Entry, Figure, GREY, Mark, Panel, RGBColor, Shape};
use qsweep_core::Level;
use qsweep_core::text::{capitalised, distinct};

use super::axes::{level_axis, loss_axis, value_axis};
use super::cast::{Cast, Member};
use crate::text::method::runs_an_arm;

const BAND_OPACITY: f64 = 0.18;

/// The file, the title and the band's name.
fn names(kind: &CurveKind) -> [&'static str; 3] {
    match kind {
        CurveKind::Learning => ["learning-curves", "Learning curves", "95% interval of the mean"],
        CurveKind::Spread => ["learning-spread", "Learning curves: how runs differ", "middle half of the runs"],
        CurveKind::Solved => ["solved", "Share of runs solved", "95% interval"],
        CurveKind::Success => ["success-rate", "Share of episodes that succeed", "95% interval of the mean"],
        CurveKind::Evaluation => ["evaluation", "Greedy evaluation", "95% interval of the mean"],
        CurveKind::TdLoss => ["td-loss", "TD loss", "middle 90% of the runs"],
        CurveKind::LargestValue => ["largest-value", "Largest action value", "middle 90% of the runs"],
        CurveKind::Recorded(_) => ["recorded", "Recorded numbers", "95% interval of the mean"],
    }
}

pub(super) fn figure(analysis: &Analysis, cast: &Cast, kind: &CurveKind) -> Option<Figure> {
    let [name, title, band] = names(kind);
    let drawn = || analysis.arms.iter().filter(|arm| arm.curve(kind).is_some());
    let sizes = Vec::from_iter(drawn().map(|arm| arm.sample.size()));
    let runs = runs_an_arm(sizes.iter().copied())?;
    let has_bands = sizes.iter().any(|&size| size > 1);
    if !has_bands && *kind == CurveKind::Spread {
        return None;
    }
    // Budgets in different units cannot share an axis.
    let mut facets: Vec<Vec<&Described>> = Vec::new();
    for arms in &cast.environments {
        let arms = || arms.iter().filter(|arm| arm.curve(kind).is_some() && cast.member(arm.id).is_some());
        let unit = |arm: &Described| arm.sample.design().budget.unit();
        facets
            .extend(distinct(arms().map(unit)).into_iter().map(|one| arms().filter(|arm| unit(arm) == one).collect()));
    }
    let block = |mut members: Vec<&Member>| {
        members.retain(|member| facets.iter().flatten().any(|arm| arm.id == member.id));
        let panels: Vec<_> = facets.iter().filter_map(|arms| panel(arms, &members, kind)).collect();
        (!panels.is_empty()).then(|| Block { panels, legend: legend(&members, has_bands.then_some(band)) })
    };
    let mut caption = match kind {
        CurveKind::Solved => {
            format!("The share of {runs} runs an arm that had solved the task by then, with Wilson intervals.")
        }
        CurveKind::Success => {
            format!("The mean of {runs} runs an arm, solved or not. A fall shows that runs lose what they had learnt.")
        }
        CurveKind::Learning | CurveKind::Recorded(_) => {
            format!("The mean of {runs} runs an arm, exploration included.")
        }
        CurveKind::Evaluation => format!("The mean of {runs} runs an arm, played without exploration."),
        CurveKind::Spread | CurveKind::TdLoss | CurveKind::LargestValue => format!("The median of {runs} runs an arm."),
    };
    if *kind == CurveKind::Learning && drawn().any(|arm| arm.sample.design().budget.unit() == "steps") {
        caption += " Each run counts with the episodes that end there, or else with its last one.";
    }
    if *kind != CurveKind::Solved && drawn().any(|arm| arm.sample.design().stop_when_solved && arm.sample.solved() > 0)
    {
        caption += " A curve ends where the arm's first run stopped on solving.";
    }
    if matches!(kind, CurveKind::TdLoss | CurveKind::LargestValue) && drawn().any(|arm| arm.sample.diverged() > 0) {
        caption += " A diverged run counts as infinite.";
    }
    if analysis.arms.iter().any(|arm| arm.sample.is_held_out && !arm.sample.cell.curves.is_empty()) {
        caption += " A grid that was read from runs.csv has no curve here; compare its sweep's folder to get one.";
    }
    let blocks = cast.groups().filter_map(block).collect();
    Some(Figure { name, title: title.into(), caption: caption + &cast.note, blocks })
}

/// A block for each recorded number.
pub(super) fn recorded(analysis: &Analysis, cast: &Cast) -> Option<Figure> {
    let figures = analysis
        .study
        .recorded()
        .into_iter()
        .filter_map(|name| figure(analysis, cast, &CurveKind::Recorded(name.clone())));
    figures.reduce(|mut all, figure| {
        all.blocks.extend(figure.blocks);
        all
    })
}

fn legend(members: &[&Member], band: Option<&str>) -> Vec<Entry> {
    let lines = members.iter().map(|member| Entry(Shape::Stroke, member.colour.to_rgba(), member.name.clone()));
    lines.chain(band.map(|band| Entry(Shape::Patch, GREY.mix(0.25), band.into()))).collect()
}

/// `members` among `arms`, on axes that fit all the `arms`, so that groups can be compared.
fn panel(arms: &[&Described], members: &[&Member], kind: &CurveKind) -> Option<Panel> {
    let curve_of = |member: &&Member| {
        let arm = arms.iter().find(|arm| arm.id == member.id)?;
        Some((arm.curve(kind)?.points.as_slice(), member.colour))
    };
    let curves: Vec<_> = members.iter().filter_map(curve_of).collect();
    let design = arms[0].sample.design();
    let budgets = arms.iter().map(|arm| arm.sample.design().budget.amount() as f64);
    let all: Vec<_> = arms.iter().filter_map(|arm| Some(arm.curve(kind)?.points.as_slice())).collect();
    (!curves.is_empty()).then(|| Panel {
        title: design.env.clone(),
        x: Axis::spanning(&capitalised(design.budget.unit()), budgets.chain([0.0])),
        y: vertical_axis(kind, design.level, &all),
        height: None,
        marks: banded_lines(&curves),
    })
}

fn vertical_axis(kind: &CurveKind, level: Level, curves: &[&[Point]]) -> Axis {
    let levels = || curves.iter().copied().flatten().map(|point| point.level);
    let centres: Vec<_> = levels().map(|level| level.value).collect();
    let all: Vec<_> =
        levels().flat_map(|level| level.interval.unwrap_or([level.value; 2])).chain(centres.clone()).collect();
    let axis = match kind {
        CurveKind::Solved => Axis::share("Runs solved"),
        CurveKind::Success => Axis::share("Episodes that succeed"),
        CurveKind::Recorded(name) => Axis::linear(name, all.iter().copied()),
        CurveKind::TdLoss => loss_axis(&all),
        CurveKind::LargestValue => value_axis(&all),
        CurveKind::Learning | CurveKind::Spread | CurveKind::Evaluation => {
            let starts = curves.iter().filter_map(|points| Some(points.first()?.level.value));
            level_axis(level, starts.fold(0.0, |most, start| start.abs().max(most)), &centres, &all)
        }
    };
    if all.contains(&f64::INFINITY) { axis.with_infinity() } else { axis }
}

/// All the bands, then all the lines over them.
fn banded_lines(curves: &[(&[Point], RGBColor)]) -> Vec<Mark> {
    let bands = curves.iter().map(|&(points, colour)| {
        let end = |level: Estimate, side: usize| level.interval.map_or(level.value, |ends| ends[side]);
        let edge = |side| points.iter().map(move |point| (point.position, end(point.level, side)));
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
        let profile = |member: &Member| pooled.arms.iter().find(|arm| arm.id == member.id).map(|arm| &arm.profile[..]);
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
