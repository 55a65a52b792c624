//! The files with a row per episode. They hold one run in memory at a time.

use std::io::{self, Write};

use qsweep_analysis::CellDesign;
use qsweep_core::RunRecord;

use super::rows::{Number, Rows};

/// Runs with their cells and seeds, read one by one.
pub type Records<'a, 'cell> = &'a mut dyn Iterator<Item = io::Result<(&'cell CellDesign, u64, RunRecord)>>;

/// Writes `episodes.csv`.
pub fn write_episodes(runs: Records, out: &mut dyn Write) -> io::Result<()> {
    let mut rows = Rows::new(out, ["env", "arm", "seed", "episode", "length", "return", "cut_off"])?;
    for run in runs {
        let (design, seed, record) = run?;
        for (episode, number) in record.episodes.iter().chain(&record.unfinished).zip(1..) {
            rows.cell(design).value(seed).value(number).value(episode.length).value(Number(episode.total_reward));
            rows.value(number > record.episodes.len()).end()?;
        }
    }
    rows.finish()
}

/// Writes `run-curves.csv`, with a row for each finished episode and for each evaluation. `recorded` names the
/// further columns.
pub fn write_run_curves(runs: Records, recorded: &[String], out: &mut dyn Write) -> io::Result<()> {
    let header = ["env", "arm", "seed", "kind", "episode", "step", "return", "length", "td_loss", "largest_value"];
    let mut rows = Rows::new(out, header.into_iter().chain(recorded.iter().map(String::as_str)))?;
    for run in runs {
        let (design, seed, record) = run?;
        let columns: Vec<_> = recorded.iter().map(|name| design.recorded.iter().position(|own| own == name)).collect();
        for (place, (episode, step)) in record.episodes.iter().zip(record.end_steps()).enumerate() {
            rows.cell(design).value(seed).value("training").value(place + 1).value(step);
            rows.value(Number(episode.total_reward)).value(episode.length);
            rows.optional(episode.td_loss).optional(episode.largest_value);
            for column in &columns {
                let value = column.and_then(|column| record.recorded.get(place * design.recorded.len() + column));
                rows.optional(value.filter(|value| !value.is_nan()).copied().map(Number));
            }
            rows.end()?;
        }
        for evaluation in &record.evaluations {
            rows.cell(design).value(seed).value("evaluation").value(evaluation.at.episodes).value(evaluation.at.steps);
            rows.value(Number(evaluation.mean_return)).value(Number(evaluation.mean_length));
            rows.texts(std::iter::repeat_n("", 2 + recorded.len())).end()?;
        }
    }
    rows.finish()
}
