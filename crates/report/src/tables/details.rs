//! The tables that only the page has.

use qsweep_analysis::{Analysis, Comparison, Contrast, Described, Study, Tuning};
use qsweep_core::text::{grouped, list};

use super::{NOTHING, Section, Table, heading, of_measure};
use crate::text::numbers::Format;
use crate::text::{self, verdict};

fn header<const N: usize>(names: [&str; N]) -> Vec<String> {
    names.map(String::from).into()
}

/// A row per test.
pub(crate) fn comparisons(analysis: &Analysis) -> Option<Table> {
    let section = |comparisons: &[Comparison]| {
        let row = |found: &Comparison, contrast: &Contrast| {
            let is_main = std::ptr::eq(contrast, found.main());
            let alike =
                comparisons.iter().flat_map(|other| &other.contrasts).filter(|other| other.measure == contrast.measure);
            let format = Format::of(contrast.measure, alike.map(|other| other.difference));
            let [arm, baseline] = analysis.sides(found).map(|side| &side.name);
            let measure = if is_main { String::new() } else { format!(", in {}", contrast.measure.words()) };
            let single = if found.samples.iter().any(|sample| sample.size() == 1) { " (one run)" } else { "" };
            let unfair = if found.inequalities.is_empty() {
                String::new()
            } else {
                format!(", but {}", text::settings::conditions(found))
            };
            vec![
                format!("{arm} − {baseline}{measure}"),
                format.difference(contrast.difference),
                contrast.improvement.map_or_else(|| NOTHING.into(), |chance| Format::PERCENT.estimate(chance) + single),
                format!("{}{unfair}", contrast.outcome().word()),
                verdict::seeds_to_settle(found)
                    .filter(|_| is_main)
                    .map_or_else(|| NOTHING.into(), |seeds| grouped(seeds, 0)),
            ]
        };
        let mains = comparisons.iter().map(|found| row(found, found.main()));
        let endings = comparisons.iter().filter_map(|found| Some(row(found, found.ending()?)));
        let heading = heading(analysis, analysis.sides(&comparisons[0])[0], analysis.study.measure());
        Section { heading: heading + ", arm against arm", rows: mains.chain(endings).collect() }
    };
    let columns = ["comparison", "difference of means", "probability of improvement", "verdict", "seeds to settle"];
    let note = "Brackets hold 95% intervals; the verdict also corrects for the number of comparisons. The probability of \
                improvement is the chance that a run of the first arm beats one of the second. \"Seeds to settle\" would \
                show a true difference of the observed size four times in five, with `until_settled`.";
    let sections = analysis.comparisons.chunk_by(|a, b| a.env() == b.env()).map(section);
    (!analysis.comparisons.is_empty()).then(|| Table::new(header(columns), sections, note.into()))
}

/// A row per arm, across environments.
pub(crate) fn pooled(analysis: &Analysis) -> Option<Table> {
    let pooled = analysis.pooled.as_ref()?;
    let format = Format::fitting(pooled.arms.iter().map(|arm| arm.interquartile_mean));
    let rows = pooled
        .arms
        .iter()
        .map(|arm| vec![arm.name.clone(), grouped(arm.runs as f64, 0), format.estimate(arm.interquartile_mean)]);
    let bounds = pooled.environments.iter().filter_map(|&env| {
        let [poor, ideal] =
            analysis.arms.iter().filter(|arm| arm.env() == env).find_map(|arm| arm.sample.design().score_bounds)?;
        Some(format!("{poor} to {ideal} on {env}"))
    });
    let heading = format!("Across environments: normalised {} (higher is better)", pooled.measure.words());
    let note = format!("0 to 1 stands for {}.", list(bounds, 8));
    Some(Table::new(header(["arm", "runs", "interquartile mean"]), [Section { heading, rows: rows.collect() }], note))
}

/// A row per cell, where the main table has one per arm.
pub(crate) fn cells(analysis: &Analysis) -> Option<Table> {
    (analysis.cells.len() > analysis.arms.len())
        .then(|| of_measure(analysis, &analysis.cells, analysis.study.measure(), false))
}

/// A row for each setting that tuning or a grid chose.
pub(crate) fn choices(analysis: &Analysis) -> Option<Table> {
    let study = analysis.study;
    let tuned = |tuning: &Tuning| {
        let edges = list(tuning.edges().map(|(key, _)| &key.name), 8);
        let edges = if edges.is_empty() { edges } else { format!(" (at the edge: {edges})") };
        vec![
            text::choices::tuned_name(study, tuning),
            text::choices::setting(tuning) + &edges,
            text::choices::dependence(tuning),
        ]
    };
    let best = |arm: &Described| {
        let values: Vec<_> = arm.sample.design().grid.iter().map(|(key, value)| format!("{key} = {value}")).collect();
        arm.sample.is_held_out.then(|| vec![text::names::in_place(study, arm), values.join(", "), NOTHING.into()])
    };
    let rows: Vec<_> = study.tunings.iter().map(tuned).chain(analysis.arms.iter().filter_map(best)).collect();
    let is_empty = rows.is_empty();
    let section = Section { heading: "The chosen settings".into(), rows };
    let mut table = Table::new(header(["arm", "setting", "depends on"]), [section], String::new());
    let meaning =
        "\"Depends on\" says how far the measure moves between the best and the worst quarter of each key's range.";
    table.explain("depends on", meaning.into());
    table.is_of_words = true;
    if study.tunings.is_empty() {
        table.drop_column("depends on");
    }
    (!is_empty).then_some(table)
}

/// A row per published figure.
pub(crate) fn published(analysis: &Analysis) -> Option<Table> {
    let mut rows = Vec::new();
    for cell in &analysis.cells {
        for check in &cell.checks {
            let [theirs, low, high] = text::published::numbers(check);
            let answer = check.placement.is_consistent.map_or("too few runs", |is_so| if is_so { "yes" } else { "no" });
            let name = text::names::in_place(analysis.study, cell);
            rows.push(vec![name, check.published.source.clone(), theirs, format!("{low} to {high}"), answer.into()]);
        }
    }
    let columns = header(["arm", "source", "published", "our means of as many runs", "consistent"]);
    (!rows.is_empty())
        .then(|| Table::new(columns, [Section { heading: "Published figures".into(), rows }], String::new()))
}

/// For each environment where some do, the settings that differ between its arms.
pub(crate) fn settings(study: &Study, arms: &[Described]) -> Option<Table> {
    let section = |arms: &[Described]| {
        let keys = text::settings::differing(&Vec::from_iter(arms.iter().map(|arm| arm.sample.design())));
        let row = |arm: &Described| {
            let values = keys.iter().filter_map(|key| Some(format!("{key} = {}", arm.sample.design().setting(key)?)));
            vec![arm.name.clone(), Vec::from_iter(values).join(", ")]
        };
        (!keys.is_empty()).then(|| Section { heading: arms[0].env().into(), rows: arms.iter().map(row).collect() })
    };
    let sections = arms.chunk_by(|a, b| a.env() == b.env()).filter_map(section);
    let note = if study.seeds.is_some() { "experiment.toml has all the settings." } else { "" };
    let mut table = Table::new(header(["arm", "settings that differ"]), sections, note.into());
    table.is_of_words = true;
    (!table.sections.is_empty()).then_some(table)
}
