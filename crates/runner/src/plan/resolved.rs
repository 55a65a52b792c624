//! Writes a plan back as an experiment file with every setting spelt out.

use std::path::{Path, PathBuf};

use qsweep_analysis::Published;
use qsweep_core::settings::{Settings, Table, Value};

use super::entries::{ENV_ARGUMENTS, Mode, argument_of};
use super::group::Group;
use super::learner::PYTHON_PREFIX;
use super::{Cell, folders};
use crate::Registry;
use crate::experiment::settings::{PublishedSettings, TopSettings, TuningSettings};

/// An experiment with its defaults filled in. Planning its text gives the same cells.
pub(crate) struct Resolved {
    top: Table,
    tuning: Table,
    /// Where the modules of its Python agents and TD targets are.
    module_folder: Option<PathBuf>,
    arms: Vec<Vec<Part>>,
}

/// One arm in one environment.
#[derive(Clone)]
struct Part {
    arm: String,
    label: Option<String>,
    env: String,
    algorithm: Value,
    /// By dotted key, with the tables `grid` and `tune`.
    settings: Table,
    module_folder: Option<PathBuf>,
    published: Vec<Published>,
}

impl Resolved {
    pub(super) fn new(top: &TopSettings, tuning: &TuningSettings, arms: &[Vec<Group>], registry: &Registry) -> Self {
        let settings = arms.iter().flatten().flat_map(Group::examples).map(|cell| &cell.settings);
        let mut names =
            settings.flat_map(|settings| ["algorithm", "td_target"].map(|key| settings.get(key)?.as_str())).flatten();
        Self {
            top: top.write(),
            tuning: tuning.write(),
            module_folder: names
                .find_map(|name| folders::holding(name.trim_start_matches(PYTHON_PREFIX), &registry.folders)),
            arms: arms.iter().map(|groups| groups.iter().map(Part::new).collect()).collect(),
        }
    }

    /// The text of a file that lies in `folder`. An arm that has a cell among the `winners` is no longer tuned.
    pub fn text(&self, folder: &Path, winners: &[&Cell]) -> String {
        self.write(winners, |modules| folders::relative(modules, folder))
    }

    /// The text of a file that is not for sharing, and so may name the folders of modules in full.
    pub fn text_for_this_machine(&self) -> String {
        self.write(&[], |modules| Some(modules.to_string_lossy().into()))
    }

    fn write(&self, winners: &[&Cell], name: impl Fn(&Path) -> Option<String>) -> String {
        let settle = |part: &Part| {
            let winner = winners.iter().find(|cell| cell.design.arm == part.arm && cell.design.env == part.env);
            let mut part = part.clone();
            if let Some(winner) = winner {
                part.settings = winner.settings.clone();
                part.settings.remove("env.name");
            }
            part.settings.extend(
                part.module_folder.as_deref().and_then(&name).map(|path| ("env.module_folder".into(), path.into())),
            );
            part
        };
        let arms: Vec<Vec<Part>> = self.arms.iter().map(|parts| parts.iter().map(settle).collect()).collect();
        let mut tables: Vec<Table> = arms.iter().map(|parts| arm_table(parts)).collect();

        let mut file = self.top.clone();
        file.extend(self.module_folder.as_deref().and_then(&name).map(|path| ("module_folder".into(), path.into())));
        let is_tuned = arms.iter().flatten().any(|part| part.settings.contains_key("tune"));
        file.extend(is_tuned.then(|| ("tuning".into(), self.tuning.clone().into())));
        file.extend(take_common(&mut tables, |key| key.starts_with("env.") || key.starts_with("run.")));
        file.insert(
            "arm".into(),
            Value::Table(
                arms.iter().zip(tables).map(|(parts, table)| (parts[0].arm.clone(), nested(table).into())).collect(),
            ),
        );
        let chosen = if winners.is_empty() { "" } else { " and each tuned arm at its winner" };
        format!(
            "# Written by qsweep, with every setting resolved{chosen}. Sweeping this file gives the same results.\n{}",
            nested(file)
        )
    }
}

impl Part {
    /// A default that differs across a grid or a tuning is left to be worked out again.
    fn new(group: &Group) -> Self {
        let mut varying: Vec<Table> = group.examples().map(|cell| cell.settings.clone()).collect();
        let mut settings = take_common(&mut varying, |key| key != "env.name");
        let mut grid = Table::new();
        for setting in group.given.iter().filter(|setting| setting.key != "env.module_folder") {
            let mut values = setting.values.iter().map(|(value, _)| value.clone());
            let is_used = varying.iter().any(|rest| rest.contains_key(&setting.key))
                || argument_of(ENV_ARGUMENTS, &setting.key).is_some();
            match setting.mode {
                Mode::Plain if is_used => settings.extend(values.next().map(|value| (setting.key.clone(), value))),
                Mode::Plain => {}
                Mode::Grid | Mode::Tune => drop(settings.remove(&setting.key)),
            }
            grid.extend((setting.mode == Mode::Grid).then(|| (setting.key.clone(), Value::Array(values.collect()))));
        }
        let tune: Table =
            group.dimensions.iter().map(|dimension| (dimension.key.name.clone(), dimension.written())).collect();
        settings.extend(
            [("grid", grid), ("tune", tune)]
                .into_iter()
                .filter(|(_, table)| !table.is_empty())
                .map(|(key, table)| (key.into(), table.into())),
        );

        let first = &group.cells[0];
        let fullest = group.cells.iter().map(|cell| &cell.design.published).max_by_key(|published| published.len());
        Self {
            arm: first.design.arm.clone(),
            label: first.design.arm_label.clone(),
            env: first.design.env.clone(),
            algorithm: first.settings["algorithm"].clone(),
            settings,
            module_folder: first.env.module_folder(),
            published: fullest.cloned().unwrap_or_default(),
        }
    }
}

fn arm_table(parts: &[Part]) -> Table {
    let envs: Vec<&str> = parts.iter().map(|part| part.env.as_str()).collect();
    let mut tables: Vec<Table> = parts.iter().map(|part| part.settings.clone()).collect();
    let mut table = Table::from_iter(parts[0].label.clone().map(|label| ("label".into(), label.into())));
    // An arm needs an algorithm of its own even where each environment overrides it.
    table.insert("algorithm".into(), parts[0].algorithm.clone());
    // The order of a grid's keys shows in labels, so a grid is never split between two tables.
    let grid = |table: &Table| table.get("grid").map(ToString::to_string);
    let has_one_grid = tables.iter().all(|table| grid(table) == grid(&tables[0]));
    table.extend(take_common(&mut tables, |key| key != "grid" || has_one_grid));
    if table.get("grid").is_some_and(|grid| grid.get("algorithm").is_some()) {
        table.remove("algorithm");
    }
    table.insert("env.name".into(), if let [only] = envs[..] { only.into() } else { envs.clone().into() });

    let rest = envs.iter().zip(tables).filter(|(_, table)| !table.is_empty());
    let on: Table = rest.map(|(env, table)| ((*env).to_owned(), nested(table).into())).collect();
    let published: Vec<_> = parts
        .iter()
        .flat_map(|part| part.published.iter().map(|published| published_table(&part.env, published)))
        .collect();
    table.extend((!on.is_empty()).then(|| ("on".into(), on.into())));
    table.extend((!published.is_empty()).then(|| ("published".into(), published.into())));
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

/// Turns keys such as `env.x` and `run.x` into tables.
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
