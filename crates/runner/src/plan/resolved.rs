//! Writes a plan back as an experiment file with every setting spelt out.

use qsweep_core::settings::{Settings, Table, Value};
use qsweep_report::Published;

use super::expand::Group;
use crate::experiment::settings::{PublishedSettings, TopSettings};

/// The file for these arms, each with a group per environment. Planning it gives the same cells.
pub(super) fn write(top: &TopSettings, arms: &[(&str, Vec<Group>)]) -> String {
    let mut tables: Vec<Table> = arms.iter().map(|(_, groups)| arm_table(groups)).collect();
    let mut file = top.write();
    file.extend(take_common(&mut tables, |key| key.starts_with("env.") || key.starts_with("run.")));
    let arms = arms.iter().zip(tables).map(|((name, _), table)| ((*name).to_owned(), nested(table).into()));
    file.insert("arm".into(), Value::Table(arms.collect()));
    format!(
        "# Written by qsweep, with every setting resolved. Sweeping this file gives the same results.\n{}",
        nested(file)
    )
}

fn arm_table(groups: &[Group]) -> Table {
    let envs: Vec<&str> = groups.iter().map(|group| group.cells[0].design.env.as_str()).collect();
    let mut tables: Vec<Table> = groups.iter().map(group_table).collect();
    // An arm needs an algorithm of its own even where each environment overrides it.
    let mut table = Table::from_iter([("algorithm".into(), groups[0].cells[0].settings["algorithm"].clone())]);
    // The order of a grid's keys shows in labels, so a grid is never split between two tables.
    let grid = |table: &Table| table.get("grid").map(ToString::to_string);
    let same_grid = tables.iter().all(|table| grid(table) == grid(&tables[0]));
    table.extend(take_common(&mut tables, |key| key != "grid" || same_grid));
    if table.get("grid").is_some_and(|grid| grid.get("algorithm").is_some()) {
        table.remove("algorithm");
    }
    table.insert("env.name".into(), if let [only] = envs[..] { only.into() } else { envs.clone().into() });

    let rest = envs.iter().zip(tables).filter(|(_, table)| !table.is_empty());
    let on: Table = rest.map(|(env, table)| ((*env).to_owned(), nested(table).into())).collect();
    let published = groups.iter().zip(envs).flat_map(|(group, env)| {
        let fullest = group.cells.iter().map(|cell| &cell.design.published).max_by_key(|published| published.len());
        fullest.into_iter().flatten().map(move |published| published_table(env, published))
    });
    let published: Vec<_> = published.collect();
    table.extend((!on.is_empty()).then(|| ("on".into(), on.into())));
    table.extend((!published.is_empty()).then(|| ("published".into(), published.into())));
    table
}

/// The settings of one arm in one environment. A default that differs across the grid is left to be
/// worked out again.
fn group_table(Group { given, cells }: &Group) -> Table {
    let mut shared: Vec<Table> = cells.iter().map(|cell| cell.settings.clone()).collect();
    let mut table = take_common(&mut shared, |key| key != "env.name");
    let mut grid = Table::new();
    for setting in given {
        let mut values = setting.values.iter().map(|(value, _)| value.clone());
        if setting.is_grid {
            table.remove(&setting.key);
            grid.insert(setting.key.clone(), Value::Array(values.collect()));
        } else if shared.iter().any(|rest| rest.contains_key(&setting.key)) {
            table.extend(values.next().map(|value| (setting.key.clone(), value)));
        }
    }
    table.extend((!grid.is_empty()).then(|| ("grid".into(), grid.into())));
    table
}

fn published_table(env: &str, Published { source, measure, mean, runs, values }: &Published) -> Table {
    let listed = !values.is_empty();
    PublishedSettings {
        source: Some(source.clone()),
        env: Some(env.into()),
        measure: Some(measure.clone()),
        values: listed.then(|| values.clone()),
        mean: (!listed).then_some(*mean),
        runs: (!listed).then_some(*runs),
    }
    .write()
}

/// Moves the entries that all `tables` agree on, of those keys that are `wanted`, into a new table.
fn take_common(tables: &mut [Table], wanted: impl Fn(&str) -> bool) -> Table {
    let mut common = tables[0].clone();
    common.retain(|key, value| wanted(key) && tables.iter().all(|table| table.get(key) == Some(value)));
    tables.iter_mut().for_each(|table| table.retain(|key, _| !common.contains_key(key)));
    common
}

/// Turns the keys `env.x` and `run.x` into tables.
fn nested(flat: Table) -> Table {
    let mut table = Table::new();
    for (key, value) in flat {
        let (outer, inner) = key.split_once('.').unwrap_or((&key, ""));
        match table.entry(outer).or_insert_with(|| Table::new().into()) {
            Value::Table(section) if !inner.is_empty() => drop(section.insert(inner.into(), value)),
            entry => *entry = value,
        }
    }
    table
}
