//! The settings that tell arms apart.

use super::table::{Section, Table};
use super::{count, list};
use crate::study::{Cell, distinct};
use crate::{CellDesign, Study};

/// A sentence names at most this many differences.
const MOST_NAMED: usize = 5;

fn value<'a>(design: &'a CellDesign, key: &str) -> Option<&'a str> {
    design.settings.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
}

/// The keys that do not have one value in all `cells`.
pub(crate) fn differing<'a>(cells: &[&'a Cell]) -> Vec<&'a str> {
    let mut keys = distinct(cells.iter().flat_map(|cell| &cell.design.settings).map(|(key, _)| key.as_str()));
    keys.retain(|key| cells.iter().any(|cell| value(&cell.design, key) != value(&cells[0].design, key)));
    keys
}

/// What `arm` does differently from `baseline`, if their settings are known.
pub(crate) fn sentence(arm: &Cell, baseline: &Cell) -> Option<String> {
    let mut keys = differing(&[arm, baseline]);
    // An option that is off in one arm, and that the other lacks, makes no difference.
    keys.retain(|key| {
        [arm, baseline].iter().any(|cell| value(&cell.design, key).is_some_and(|value| value != "false"))
    });
    let describe = |key: &&str| match (value(&arm.design, key), value(&baseline.design, key)) {
        (Some(ours), Some(theirs)) => format!("{key} = {ours} (against {theirs})"),
        (Some(ours), None) => format!("{key} = {ours}"),
        (None, _) => format!("no {key}"),
    };
    match keys.len() {
        _ if arm.design.settings.is_empty() || baseline.design.settings.is_empty() => None,
        0 => Some("Their settings are the same.".into()),
        1..=MOST_NAMED => Some(format!("What differs: {}.", list(keys.iter().map(describe), MOST_NAMED))),
        all => Some(format!("What differs: {} and {}.", describe(&keys[0]), count(all - 1, "other setting"))),
    }
}

/// For each environment where some do, the settings that differ between its arms.
pub(crate) fn tables(study: &Study) -> Vec<Table> {
    let table = |cells: &[Cell]| {
        let keys = differing(&cells.iter().collect::<Vec<_>>());
        let column = |cell: &Cell| -> Vec<String> {
            let values = keys.iter().map(|key| value(&cell.design, key).unwrap_or("–"));
            [cell.name.as_str()].into_iter().chain(values).map(String::from).collect()
        };
        let mut rows: Vec<Vec<String>> = vec![["arm"].iter().chain(&keys).map(|&key| key.into()).collect()];
        rows.extend(cells.iter().map(column));
        // The longer side runs down the page.
        if keys.len() > cells.len() {
            rows = (0..=keys.len()).map(|index| rows.iter().map(|row| row[index].clone()).collect()).collect();
            rows[0][0] = "setting".into();
        }
        let header = rows.remove(0);
        let sections = vec![Section { heading: cells[0].design.env.clone(), rows }];
        (!keys.is_empty()).then_some(Table { header, sections, note: String::new() })
    };
    study.environments().filter_map(table).collect()
}
