//! How the input was read, in words.

use std::collections::BTreeMap;
use std::path::PathBuf;

use qsweep_analysis::Measure;
use qsweep_core::text::{count, distinct, grouped, list, printable};

use crate::Found;

const MOST_ARMS_SHOWN: usize = 12;
const MOST_FILES_SHOWN: usize = 3;

/// The arms, their environments and runs, the files behind them, the measure and the budgets.
#[derive(Clone, Debug)]
pub struct Reading {
    /// With only the first arms and files.
    pub short: String,
    /// With all of them.
    pub full: String,
}

impl Reading {
    pub(crate) fn new(found: &[Found], measure: &str, skipped: &[(PathBuf, String)]) -> Self {
        Self {
            short: describe(found, measure, skipped, MOST_ARMS_SHOWN, MOST_FILES_SHOWN),
            full: describe(found, measure, skipped, usize::MAX, usize::MAX),
        }
    }
}

fn describe(
    found: &[Found],
    measure: &str,
    skipped: &[(PathBuf, String)],
    most_arms: usize,
    most_files: usize,
) -> String {
    let files = |files: &[&PathBuf]| list(files.iter().map(|path| path.display().to_string()), most_files);
    let runs = found.iter().map(|found| found.cell.runs.len()).sum();
    let arms = distinct(found.iter().map(|found| &found.cell.design.arm)).len();
    let mut lines = vec![format!("Read {} of {}:", count(runs, "run"), count(arms, "arm"))];
    for Found { cell, files: own, content, .. } in found.iter().take(most_arms) {
        let design = &cell.design;
        let place = if design.env.is_empty() { String::new() } else { format!(" on {}", design.env) };
        let spans = || cell.runs.iter().map(|run| run.span);
        let [least, most] = [spans().min(), spans().max()].map(|span| grouped(span.unwrap_or(0) as f64, 0));
        let budget = match design.budget.unit() {
            _ if design.budget.amount() == 0 => String::new(),
            unit if least == most => format!(" of {most} {unit}"),
            unit => format!(" of {least} to {most} {unit}"),
        };
        lines.push(format!("  {}{place}: {}{budget}; {content}", design.label, count(cell.runs.len(), "run")));
        lines.push(format!("    from {}", files(&Vec::from_iter(own))));
    }
    if found.len() > most_arms {
        lines.push(format!("  and {} more, which reading.txt lists", found.len() - most_arms));
    }
    let mut by_reason: BTreeMap<&str, Vec<&PathBuf>> = BTreeMap::new();
    skipped.iter().for_each(|(path, reason)| by_reason.entry(reason).or_default().push(path));
    for (reason, mut paths) in by_reason {
        paths.dedup();
        lines.push(format!("Not read ({reason}): {}", files(&paths)));
    }
    let definition = Measure::named(measure).and_then(Measure::definition).unwrap_or_default();
    lines.push(format!("The measure is `{measure}`. {definition}").trim_end().into());
    lines.iter().map(|line| printable(line) + "\n").collect()
}
