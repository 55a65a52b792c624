//! How the main measure depends on each key of a grid or of a tuning, with the arms overlaid.

use qsweep_analysis::{Analysis, Described, Estimate, Scale, TunedKey, Tuning};
use qsweep_chart::{Axis, Block, Color, Entry, Figure, GREY, Mark, Panel, RGBColor, Shape};
use qsweep_core::text::{capitalised, distinct};

use super::cast::{Cast, MOST_PANELS, PALETTE};
use super::grids::{self, Grid, in_order, mean, place, rest, value};
use crate::text::names;

/// A panel has at most this many lines.
const MOST_LINES: usize = 7;
const MOST_KEYS: usize = 12;

pub(super) fn figure(analysis: &Analysis, cast: &Cast) -> Option<Figure> {
    let study = analysis.study;
    let all = grids::all(analysis);
    let grid_keys = distinct(all.iter().flat_map(Grid::keys));
    let tuned_keys = distinct(study.tunings.iter().flat_map(|tuning| &tuning.keys).map(|key| key.name.as_str()));
    let mut blocks: Vec<_> = tuned_keys.iter().flat_map(|key| of_tunings(analysis, cast, key)).collect();
    blocks.extend(grid_keys.iter().map(|key| of_grids(analysis, cast, &all, key)));
    blocks.truncate(MOST_KEYS.min(MOST_PANELS / cast.environments.len().max(1)));

    let sentences = [
        (!tuned_keys.is_empty()).then_some(
            "A dot is the first run of one candidate of the tuning, whose other keys vary too. A line joins their means in \
             each quarter of the range, and a diamond marks the winner at the mean of its tuning runs.",
        ),
        (!grid_keys.is_empty()).then_some(
            "A grid's cells are shown with their 95% intervals, and its values are evenly spaced, whatever their size. Keys \
             that are not named are held at the best cell, and a level line is an arm without that key.",
        ),
        study.measure().is_time().then_some("An unsolved run counts as the full budget."),
    ];
    let caption = Vec::from_iter(sentences.into_iter().flatten()).join(" ");
    Some(Figure {
        name: "sensitivity",
        title: format!("Sensitivity of the {}", study.measure().words()),
        caption,
        blocks,
    })
}

/// An arm's colour in the other figures, unless that would not tell the `lines` apart.
fn colours(cast: &Cast, lines: &[&str]) -> Vec<RGBColor> {
    let own: Option<Vec<_>> = lines.iter().map(|id| Some(cast.member(id)?.colour)).collect();
    own.filter(|own| distinct(own).len() == own.len()).unwrap_or_else(|| PALETTE[..lines.len()].into())
}

/// A line through means, with their intervals. It gives the heights that must be in view.
fn line(points: &[(f64, Estimate)], colour: RGBColor, marks: &mut Vec<Mark>) -> Vec<f64> {
    let colour = colour.to_rgba();
    marks.push(Mark::Line(points.iter().map(|(x, mean)| (*x, mean.value)).collect(), colour, 1.6));
    for &(x, mean) in points {
        marks.extend(mean.interval.map(|interval| Mark::Line(interval.map(|y| (x, y)).into(), colour, 1.6)));
        marks.push(Mark::Symbol((x, mean.value), Shape::Dot, colour));
    }
    points.iter().flat_map(|(_, mean)| mean.interval.unwrap_or([mean.value; 2])).collect()
}

fn of_grids(analysis: &Analysis, cast: &Cast, all: &[Grid], key: &str) -> Block {
    let study = analysis.study;
    let varied: Vec<_> = all.iter().filter(|grid| grid.keys().contains(&key)).collect();
    let mut arms = distinct(all.iter().map(Grid::arm));
    arms.sort_by_key(|arm| varied.iter().all(|grid| grid.arm() != *arm));
    arms.truncate(MOST_LINES);
    // A study of one arm has room for a line at each setting of the other keys.
    let settings = distinct(varied[0].cells.iter().map(|cell| rest(cell, &[key])));
    let by_setting = !study.has_several_arms() && (2..=MOST_LINES).contains(&settings.len());
    let lines: Vec<(&str, Option<&str>)> = match by_setting {
        true => settings.iter().map(|setting| (arms[0], Some(setting.as_str()))).collect(),
        false => arms.iter().map(|&arm| (arm, None)).collect(),
    };
    let colours = colours(cast, &Vec::from_iter(lines.iter().map(|line| line.0)));

    let panel = |arms: &&[Described]| {
        let env = arms[0].env();
        let values = in_order(varied.iter().filter(|grid| grid.best.env() == env).flat_map(|grid| grid.values(key)));
        let x = Axis::names(key, values.iter().map(|&value| value.into()));
        let mut marks = Vec::new();
        let mut heights = Vec::new();
        for (index, (&(arm, setting), &colour)) in lines.iter().zip(&colours).enumerate() {
            let Some(grid) = all.iter().find(|grid| grid.arm() == arm && grid.best.env() == env) else { continue };
            if grid.keys().contains(&key) {
                let held = setting.map_or_else(|| rest(grid.best, &[key]), String::from);
                // Lines stand slightly apart, so that their intervals do not hide each other.
                let shift = 0.045 * (index as f64 - (lines.len() - 1) as f64 / 2.0);
                let cells = grid.cells.iter().filter(|cell| rest(cell, &[key]) == held);
                let mut points: Vec<_> = cells
                    .filter_map(|cell| Some((place(&values, value(cell, key)) + shift, mean(analysis, cell)?)))
                    .collect();
                points.sort_by(|a, b| a.0.total_cmp(&b.0));
                heights.extend(line(&points, colour, &mut marks));
            } else if let Some(level) = mean(analysis, grid.best) {
                let band = level.interval.map(|interval| Mark::rectangle(x.range, interval, colour.mix(0.15)));
                marks.splice(
                    ..0,
                    band.into_iter().chain([Mark::Line(
                        x.range.map(|x| (x, level.value)).into(),
                        colour.to_rgba(),
                        1.4,
                    )]),
                );
                heights.extend(level.interval.unwrap_or([level.value; 2]));
            }
        }
        let y = Axis::linear(&capitalised(&study.measure().words()), heights);
        (!values.is_empty()).then_some(Panel { title: env.into(), x, y, height: None, marks })
    };
    let entry = |(&(arm, setting), colour): (&(&str, Option<&str>), &RGBColor)| {
        Entry(Shape::Stroke, colour.to_rgba(), setting.unwrap_or(names::of_arm(study, arm)).into())
    };
    Block {
        panels: cast.environments.iter().filter_map(panel).collect(),
        legend: lines.iter().zip(&colours).map(entry).collect(),
    }
}

/// A block for each group of arms that tuned this key.
fn of_tunings(analysis: &Analysis, cast: &Cast, key: &str) -> Vec<Block> {
    let study = analysis.study;
    let place_in = |tuning: &Tuning| tuning.keys.iter().position(|own| own.name == key);
    let tunings: Vec<_> = study.tunings.iter().filter_map(|tuning| Some((tuning, place_in(tuning)?))).collect();
    let arms = distinct(tunings.iter().map(|(tuning, _)| tuning.arm.as_str()));
    let block = |arms: &[&str]| {
        let colours = colours(cast, arms);
        let panel = |env: &Option<String>| {
            let here = |(arm, &colour): (&&str, &RGBColor)| {
                tunings
                    .iter()
                    .find(|(tuning, _)| tuning.arm == *arm && tuning.env == *env)
                    .map(|&(tuning, key)| (tuning, key, colour))
            };
            let label = if env.is_some() { capitalised(&study.measure().words()) } else { "Normalised score".into() };
            tuning_panel(
                &Vec::from_iter(arms.iter().zip(&colours).filter_map(here)),
                env.as_deref().unwrap_or("All environments"),
                &label,
            )
        };
        let entries = arms
            .iter()
            .zip(&colours)
            .map(|(arm, colour)| Entry(Shape::Stroke, colour.to_rgba(), names::of_arm(study, arm).into()));
        let legend = entries.chain([Entry(Shape::Diamond, GREY.to_rgba(), "chosen".into())]).collect();
        Block {
            panels: distinct(tunings.iter().map(|(tuning, _)| &tuning.env)).into_iter().filter_map(panel).collect(),
            legend,
        }
    };
    arms.chunks(arms.len().div_ceil(arms.len().div_ceil(MOST_LINES - 2))).map(block).collect()
}

fn tuning_panel(tunings: &[(&Tuning, usize, RGBColor)], title: &str, label: &str) -> Option<Panel> {
    let keys: Vec<&TunedKey> = tunings.iter().map(|&(tuning, key, _)| &tuning.keys[key]).collect();
    let texts = |key: &&TunedKey| match &key.scale {
        Scale::Choices(choices) => choices.clone(),
        Scale::Log(ends) | Scale::Linear(ends) => ends.map(|end| end.to_string()).into(),
    };
    let texts: Vec<_> = keys.iter().flat_map(texts).collect();
    let choices = in_order(texts.iter().map(String::as_str));
    let ends: Vec<f64> = texts.iter().filter_map(|text| text.parse().ok()).collect();
    let name = &keys.first()?.name;
    let x = match keys.iter().map(|key| &key.scale).find(|scale| !matches!(scale, Scale::Choices(_))) {
        Some(Scale::Log(_)) => Axis::logarithmic(name, &ends, 0.0),
        Some(_) => Axis::linear(name, ends),
        None => Axis::names(name, choices.iter().map(|&choice| choice.into())),
    };

    let mut marks = Vec::new();
    let mut on_top = Vec::new();
    let mut heights = Vec::new();
    for (index, &(tuning, key, colour)) in tunings.iter().enumerate() {
        let own = &tuning.keys[key];
        let shift = 0.08 * (index as f64 - (tunings.len() - 1) as f64 / 2.0);
        let across = |at: f64| match &own.scale {
            Scale::Choices(own) if x.named => place(&choices, &own[at as usize]) + shift,
            Scale::Choices(own) => own[at as usize].parse().unwrap_or(0.0),
            _ => own.number_at(at),
        };
        for (at, score) in tuning.first_scores(key) {
            marks.push(Mark::Symbol((across(at), score), Shape::Speck, colour.mix(0.4)));
            heights.push(score);
        }
        let mut means: Vec<_> = tuning.profile(key).into_iter().map(|(at, mean)| (across(at), mean.value)).collect();
        means.sort_by(|a, b| a.0.total_cmp(&b.0));
        let winner = &tuning.candidates[tuning.chosen];
        on_top.insert(0, Mark::Line(means, colour.to_rgba(), 2.0));
        on_top.push(Mark::Symbol(
            (across(own.place(&winner.values[key])), winner.mean),
            Shape::Diamond,
            colour.to_rgba(),
        ));
        heights.push(winner.mean);
    }
    marks.extend(on_top);
    Some(Panel { title: title.into(), x, y: Axis::linear(label, heights), height: None, marks })
}
