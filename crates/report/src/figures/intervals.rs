//! Figures with a row per arm that show an estimate with its interval.

use qsweep_analysis::{Analysis, Comparison, Contrast, Described, Estimate, Outcome};
use qsweep_chart::{Axis, Block, Color, Entry, Figure, GREY, INK, Mark, Panel, RGBColor, Shape};
use qsweep_core::text::{capitalised, distinct};

use super::cast::{Cast, Member};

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

/// A comparison with the members that it is between.
type Shown<'a> = (&'a Comparison<'a>, [&'a Member<'a>; 2]);

pub(super) fn differences(analysis: &Analysis, cast: &Cast) -> Option<Figure> {
    let with_members = |found| {
        let [arm, baseline] = analysis.sides(found).map(|side| cast.member(side.id));
        Some((found, [arm?, baseline?]))
    };
    let shown: Vec<Shown> = analysis.comparisons.iter().filter_map(with_members).collect();
    let baseline = shown.first()?.1[1];
    let has_one_baseline = shown.iter().all(|(_, [_, other])| other.id == baseline.id);
    let name = |[arm, other]: [&Member; 2]| {
        if has_one_baseline { arm.name.clone() } else { format!("{} − {}", arm.name, other.name) }
    };
    let names = distinct(shown.iter().map(|(_, members)| name(*members)));
    let margin = analysis.study.question.margin;

    let panel = |arms: &[Described], is_main: bool| {
        let here = shown.iter().filter(|(found, _)| found.env() == arms[0].env());
        let here: Vec<(&Contrast, _)> = here
            .filter_map(|(found, members)| Some((if is_main { found.main() } else { found.ending()? }, *members)))
            .collect();
        let row = |&(contrast, members): &(&Contrast, [&Member; 2])| {
            Some((
                names.iter().position(|row| *row == name(members))?,
                contrast.difference,
                shape(contrast.outcome()),
                members[0].colour,
            ))
        };
        let rows: Vec<_> = here.iter().filter_map(row).collect();
        let first = here.first()?.0;
        let direction = first.prefers_less.map_or("", |less| if less { " (← better)" } else { " (better →)" });
        let band = margin.filter(|_| is_main).map(|margin| [-margin, margin]);
        let x = Axis::linear(
            &format!("{}{direction}", capitalised(&first.measure.words())),
            reach(&rows).chain([0.0]).chain(band.into_iter().flatten()),
        );
        let mut panel = interval_panel(arms[0].env(), x, &names, &rows);
        panel.marks.insert(0, Mark::Line(panel.y.range.map(|y| (0.0, y)).into(), INK.to_rgba(), 1.0));
        panel.marks.splice(..0, band.map(|band| Mark::rectangle(band, panel.y.range, GREY.mix(0.15))));
        Some(panel)
    };
    let block = |is_main| Block {
        panels: cast.environments.iter().filter_map(|arms| panel(arms, is_main)).collect(),
        legend: Vec::new(),
    };
    let mut blocks: Vec<_> = [true, false].into_iter().map(block).filter(|block| !block.panels.is_empty()).collect();
    let mut legend =
        vec![(shape(Outcome::Better), "clear difference"), (shape(Outcome::Unclear), "no clear difference")];
    legend.extend(margin.iter().flat_map(|_| [(shape(Outcome::Equivalent), "equivalent"), (Shape::Patch, "margin")]));
    legend.push((Shape::Stroke, "95% interval"));
    let colour = |shape| if shape == Shape::Patch { GREY.mix(0.15) } else { GREY.to_rgba() };
    blocks.last_mut()?.legend =
        legend.into_iter().map(|(shape, text)| Entry(shape, colour(shape), text.into())).collect();

    let subject = if has_one_baseline {
        format!("Each arm's mean minus that of {}", baseline.name)
    } else {
        "Differences of means".into()
    };
    let unfair = shown.iter().any(|(found, _)| !found.inequalities.is_empty());
    let unfair = if unfair { " Some arms had unequal conditions; see the verdict." } else { "" };
    let caption = format!("{subject}. \"Clear\" also allows for the number of comparisons.{unfair}{}", cast.note);
    Some(Figure { name: "differences", title: "Differences between arms".into(), caption, blocks })
}

fn shape(outcome: Outcome) -> Shape {
    match outcome {
        Outcome::Better | Outcome::Worse => Shape::Dot,
        Outcome::Equivalent => Shape::Diamond,
        Outcome::Unclear => Shape::Ring,
    }
}

pub(super) fn pooled_scores(analysis: &Analysis, cast: &Cast) -> Option<Figure> {
    let pooled = analysis.pooled.as_ref()?;
    let mut names = Vec::new();
    let mut rows = Vec::new();
    for (arm, member) in pooled.arms.iter().filter_map(|arm| Some((arm, cast.member(arm.id)?))) {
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
